#include "heap/heap.h"

#include <fmt/core.h>

namespace clrscope::heap {

const Stretch& Heap::stretch_of(ObjectId object) const {
    return std::ranges::upper_bound(stretches, object, {}, &Stretch::first)[-1];
}

Address Heap::address(ObjectId object) const {
    const Stretch& stretch = stretch_of(object);
    return stretch.start + uint64_t{positions[object] - positions[stretch.first]} * kWord;
}

std::optional<Generation> Heap::generation(ObjectId object) const {
    return is_only_graph() ? std::nullopt
                           : std::optional(regions[stretch_of(object).region].generation);
}

std::pair<ObjectId, ObjectId> Heap::objects_of(size_t stretch) const {
    return {stretches[stretch].first,
            stretch + 1 < stretches.size() ? stretches[stretch + 1].first : count()};
}

ObjectId Heap::object_around(Address address) const {
    const auto after = std::ranges::upper_bound(stretches, address, {}, &Stretch::start);
    if (after == stretches.begin()) {
        return kNoObject;
    }
    const auto [first, end] = objects_of(static_cast<size_t>(after - stretches.begin()) - 1);
    const auto own = positions.part(first, size_t{end} + 1);
    const auto next = std::ranges::upper_bound(
        own, (address - after[-1].start) / kWord, {},
        [&](uint32_t position) { return uint64_t{position - own.front()}; });
    return next == own.end() ? kNoObject : first + static_cast<ObjectId>(next - own.begin()) - 1;
}

ObjectId Heap::object_at(Address address) const {
    const ObjectId object = object_around(address);
    return object != kNoObject && !is_filler(object) && this->address(object) == address
               ? object
               : kNoObject;
}

ObjectId Heap::follow(ObjectId object, std::string_view field) const {
    if (object == kNoObject || type(object).shape != Shape::Plain) {
        return kNoObject;
    }
    const auto slot = type(object).slot_of(field);
    return slot ? edges(object)[*slot] : kNoObject;
}

const NamedEdge* Heap::named_edge(EdgeId edge) const {
    const auto named = std::ranges::lower_bound(named_edges, edge, {}, &NamedEdge::edge);
    return named != named_edges.end() && named->edge == edge ? &*named : nullptr;
}

std::string Heap::edge_name(ObjectId object, EdgeId edge, bool with_index) const {
    if (is_only_graph()) {
        return "";
    }
    const Type& own = type(object);
    const uint64_t slot = edge - first_edges[object];
    if (slot >= slot_count(object)) {
        return slot == slot_count(object) && own.is_collectible ? "[loader of its type]"
                                                                : "[dependent handle]";
    }
    if (const NamedEdge* named = named_edge(edge)) {
        return fmt::format("[static {}]", texts[named->name]);
    }
    if (own.item_size == 0) {
        return own.slot_name(slot);
    }
    const std::string inner = own.slot_name(slot % own.slots.size());
    return fmt::format("[{}]{}{}", with_index ? std::to_string(slot / own.slots.size()) : "",
                       inner.empty() ? "" : ".", inner);
}

std::string Heap::root_name(const Root& root) const {
    const std::string& name = texts[root.name];
    switch (root.kind) {
    case RootKind::Static:
        return "static " + name;
    case RootKind::ThreadStatic:
        return "thread static " + name;
    case RootKind::Handle:
        return name + " handle";
    case RootKind::Frozen:
        return "frozen, so never collected";
    case RootKind::Stack:
        return name.empty() ? "local of the runtime" : "local of " + name;
    case RootKind::Register:
        return "perhaps a register or local of a running thread";
    case RootKind::Finalizer:
        break;
    }
    return "waiting for its finalizer";
}

} // namespace clrscope::heap
