#include "heap/choice.h"

#include "heap/totals.h"
#include "support/error.h"
#include "support/text.h"
#include <map>
#include <ranges>

namespace clrscope::heap {
namespace {

bool names_a_type(const Heap& heap, const std::string& pattern) {
    return std::ranges::count(types_named(heap.types, pattern), true) != 0;
}

std::vector<Statics> statics_among_roots(const Heap& heap) {
    std::map<std::pair<std::string, uint32_t>, Statics> found;
    const auto add = [&](const std::string& name, uint32_t thread, ObjectId object) {
        const size_t dot = name.rfind('.');
        if (dot != std::string::npos && object != kNoObject && !name.ends_with(')')) {
            const std::string type = name.substr(0, dot);
            found.try_emplace({type, thread}, Statics{{type, type, ""}, thread})
                .first->second.fields.push_back(
                    {name.substr(dot + 1), FieldKind::Reference, heap.address(object)});
        }
    };
    for (const Root& root : heap.roots) {
        if (root.kind <= RootKind::ThreadStatic) {
            add(heap.texts[root.name], root.thread, root.object);
        }
    }
    for (const NamedEdge& named : heap.named_edges) {
        add(heap.texts[named.name], 0,
            named.edge < heap.targets.size() ? heap.targets[named.edge] : kNoObject);
    }
    const auto all = std::views::values(found);
    return {all.begin(), all.end()};
}

std::vector<Statics> statics_named(const Heap& heap, const std::string& pattern) {
    const std::vector<Statics> all =
        heap.statics.empty() ? statics_among_roots(heap) : heap.statics;
    std::vector<Type> types = filler_types();
    for (const Statics& statics : all) {
        types.emplace_back().spellings = statics.type;
    }
    name_types(types);
    const std::vector<bool> named = types_named(types, pattern);
    std::vector<Statics> found;
    for (TypeId id = kFirstRealType; id < types.size(); ++id) {
        if (named[id]) {
            found.push_back(all[id - kFirstRealType]);
            found.back().type.usual = types[id].name;
        }
    }
    std::ranges::stable_sort(
        found, {}, [](const Statics& each) { return std::tie(each.type.usual, each.thread); });
    return found;
}

// What `head` names, if `rest` can go on from there. It takes the name of a static field off that.
std::optional<Place> start_of_path(Analysis& analysis, HeapValues& values, const std::string& head,
                                   std::string_view& rest) {
    const std::string_view name = rest.substr(1, rest.find_first_of(".[", 1) - 1);
    for (const Statics& statics : statics_named(analysis.heap(), head)) {
        if (const auto field = std::ranges::find(statics.fields, name, &StaticField::name);
            field != statics.fields.end()) {
            rest.remove_prefix(name.size() + 1);
            return values[*field];
        }
    }
    return parse_address(head) || names_a_type(analysis.heap(), head)
               ? std::optional(values[choose_object(analysis, head)])
               : std::nullopt;
}

PathEnd follow_or_fail(const Place& start, std::string_view path) {
    const PathEnd end = follow_path(start, path);
    if (end.failed.empty()) {
        return end;
    }
    const std::string reached(trimmed(path.substr(0, end.followed), "."));
    const std::string what = reached.empty() ? end.place.type_name() : reached;
    if (!end.place) {
        fail("{} is {}, so it has no '{}'.", what.empty() ? "it" : what,
             end.place.is_null() ? "null" : "not known", end.failed);
    }
    if (end.failed.starts_with('[')) {
        fail("{} has no item {}, or is no collection that clrscope knows. Look at it without that "
             "part of the path.",
             what, end.failed);
    }
    std::vector<std::string> names;
    for (const auto& [name, field] : end.place.fields()) {
        names.emplace_back(name);
    }
    fail("{} has no field '{}'. {}", what, end.failed, nearest_fields(names, end.failed));
}

} // namespace

std::vector<bool> choose_types(const Heap& heap, const std::string& pattern) {
    std::vector<bool> types = types_named(heap.types, pattern);
    if (std::find(types.begin(), types.end(), true) != types.end()) {
        return types;
    }
    const auto similar = std::ranges::find_if(heap.types, [&](const Type& type) {
        return type.method_table != 0 && contains(to_lower(type.name), to_lower(pattern));
    });
    fail("no object has the type '{}'. {}", pattern,
         similar != heap.types.end()
             ? fmt::format("There is {}.", similar->name)
             : "`clrscope heap stats` lists the types, and * matches anything.");
}

ObjectId choose_object(Analysis& analysis, const std::string& subject) {
    const Heap& heap = analysis.heap();
    const auto address = parse_address(subject);
    if (!address) {
        const std::vector<bool> types = choose_types(heap, subject);
        const auto found = largest(
            heap.count(), 1, [&](ObjectId object) { return types[heap.type_id(object)]; },
            [&](ObjectId object) { return analysis.dominators().retained[object]; });
        if (found.empty()) {
            fail("no object has the type '{}'. `clrscope heap stats` lists the types.", subject);
        }
        return found[0];
    }
    const ObjectId object = heap.object_around(*address);
    if (object == kNoObject || heap.is_filler(object)) {
        fail("there is no object at {:#x}. Objects move while a process runs: take the address "
             "from the same snapshot or core.",
             *address);
    }
    if (heap.address(object) != *address) {
        note("{:#x} lies {} inside the object at {:#x}", *address,
             counted(*address - heap.address(object), "byte"), heap.address(object));
    }
    return object;
}

std::vector<Statics> choose_statics(const Heap& heap, const std::string& pattern) {
    std::vector<Statics> found = statics_named(heap, pattern);
    if (found.empty()) {
        fail("no type '{}' is loaded that has static fields{}. A constant is not stored, and * "
             "matches anything.",
             pattern, heap.statics.empty() ? " with references in them" : "");
    }
    return found;
}

PathEnd choose_value(Analysis& analysis, HeapValues& values, const std::string& subject,
                     const std::string& path) {
    const bool is_whole = parse_address(subject) || names_a_type(analysis.heap(), subject);
    for (size_t end = subject.size(); !is_whole && end-- > 1;) {
        std::string_view rest = std::string_view(subject).substr(end);
        if (const auto start = rest.starts_with('.') || rest.starts_with('[')
                                   ? start_of_path(analysis, values, subject.substr(0, end), rest)
                                   : std::nullopt) {
            const bool needs_dot = !path.empty() && !path.starts_with('[');
            return follow_or_fail(*start, fmt::format("{}{}{}", rest, needs_dot ? "." : "", path));
        }
    }
    return follow_or_fail(values[choose_object(analysis, subject)], path);
}

} // namespace clrscope::heap
