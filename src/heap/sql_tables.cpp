#include "heap/sql_tables.h"

#include "heap/values.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::heap::sql {
namespace {

// SQLite takes no longer text.
constexpr uint64_t kLongestText = 300'000'000;

Cell number(uint64_t value) {
    return static_cast<int64_t>(value);
}

Cell address_cell(const Heap& heap, ObjectId object) {
    return object == kNoObject ? Cell() : Cell(format_address(heap.address(object)));
}

ObjectId object_named(const Heap& heap, const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        return heap.object_at(parse_address(*text).value_or(0));
    }
    const auto* integer = std::get_if<int64_t>(&cell);
    return integer != nullptr ? heap.object_at(static_cast<Address>(*integer)) : kNoObject;
}

Cell text_cell(const Heap& heap, ObjectId object) {
    auto text = object == kNoObject ? std::nullopt : read_text(heap, object, kLongestText);
    return text ? Cell(std::move(*text)) : Cell();
}

struct ToCell {
    Cell operator()(Unknown) const { return {}; }
    Cell operator()(bool value) const { return number(value ? 1 : 0); }
    Cell operator()(int64_t value) const { return value; }
    Cell operator()(uint64_t value) const {
        return value <= INT64_MAX ? number(value) : Cell(std::to_string(value));
    }
    Cell operator()(double value) const { return value; }
    Cell operator()(const Digits& digits) const {
        return std::strtod(digits.text.c_str(), nullptr);
    }
    Cell operator()(const std::string& text) const { return text; }
};

// A struct has no value but its text.
Cell place_cell(const Place& place) {
    if (place.state() == Place::State::Inner) {
        return place.as_scalar() != nullptr ? std::visit(ToCell(), place.value())
                                            : brief_text(place);
    }
    if (auto text = place.text(kLongestText)) {
        return std::move(*text);
    }
    return place && !place.is_string() ? Cell(format_address(place.address())) : Cell();
}

std::vector<std::string> names_of_fields(const Heap& heap) {
    std::vector<std::string> names;
    for (const Type& type : heap.types) {
        std::ranges::transform(type.fields, std::back_inserter(names), &Field::name);
    }
    return names;
}

// The one at an address, or all.
std::pair<ObjectId, ObjectId> chosen_objects(const Heap& heap, bool by_address, const Cell& value) {
    if (!by_address) {
        return {0, heap.count()};
    }
    const ObjectId object = object_named(heap, value);
    return object == kNoObject ? std::pair(0U, 0U) : std::pair(object, object + 1);
}

Rows object_rows(Analysis& analysis, int key, const Cell& value) {
    const Heap& heap = analysis.heap();
    std::vector<bool> wanted(key == 1 ? heap.types.size() : 0);
    for (TypeId id = 0; id < wanted.size(); ++id) {
        wanted[id] = value == Cell(heap.types[id].name);
    }
    return [&heap, wanted, range = chosen_objects(heap, key == 0, value)](Row& row) mutable {
        auto& [next, end] = range;
        while (next < end &&
               (heap.is_filler(next) || !(wanted.empty() || wanted[heap.type_id(next)]))) {
            ++next;
        }
        if (next == end) {
            return false;
        }
        row.object = next++;
        return true;
    };
}

Cell object_cell(Analysis& analysis, const Row& row, int column) {
    const Heap& heap = analysis.heap();
    switch (column) {
    case 0:
        return address_cell(heap, row.object);
    case 1:
        return heap.type(row.object).name;
    case 2:
        return number(heap.size(row.object));
    case 3:
        return number(analysis.dominators().retained[row.object]);
    case 4:
        if (const auto generation = heap.generation(row.object)) {
            return number(static_cast<uint64_t>(*generation));
        }
        return {};
    case 5:
        return number(analysis.reachable().has(row.object) ? 1 : 0);
    case 6:
        return heap.type(row.object).item_size == 0 ? Cell() : number(heap.length(row.object));
    default:
        return address_cell(heap, analysis.dominators().dominator[row.object]);
    }
}

Rows reference_rows(Analysis& analysis, int key, const Cell& value) {
    const Heap& heap = analysis.heap();
    const auto [first, end] = chosen_objects(heap, key != kNoKey, value);
    if (key == 1) {
        return
            [&heap, edges = first == end ? std::span<const EdgeId>()
                                         : analysis.referrers().edges_to(first)](Row& row) mutable {
                if (edges.empty()) {
                    return false;
                }
                row = {source_of(heap, edges.front()), edges.front()};
                edges = edges.subspan(1);
                return true;
            };
    }
    return [&heap, source = first, edge = heap.first_edges[first],
            last = heap.first_edges[end]](Row& row) mutable {
        while (edge < last && heap.targets[edge] == kNoObject) {
            ++edge;
        }
        if (edge == last) {
            return false;
        }
        while (edge >= heap.first_edges[source + 1]) {
            ++source;
        }
        row = {source, edge++};
        return true;
    };
}

Cell reference_cell(Analysis& analysis, const Row& row, int column) {
    const Heap& heap = analysis.heap();
    const auto edge = static_cast<EdgeId>(row.part);
    return column == 2 ? Cell(heap.edge_name(row.object, edge))
                       : address_cell(heap, column == 0 ? row.object : heap.targets[edge]);
}

// Of an array, those of all its items.
uint64_t field_count(const Heap& heap, ObjectId object) {
    const Type& type = heap.type(object);
    return type.fields.size() * (type.shape == Shape::Array ? heap.length(object) : 1);
}

Rows field_rows(Analysis& analysis, int key, const Cell& value) {
    const Heap& heap = analysis.heap();
    const auto* name = key == 1 ? std::get_if<std::string>(&value) : nullptr;
    const bool by_name = name != nullptr && !name->starts_with('[');
    if (by_name && std::ranges::none_of(heap.types, [&](const Type& type) {
            return type.field(*name) != nullptr;
        })) {
        fail("no type has a field '{}'. {}", *name, nearest_fields(names_of_fields(heap), *name));
    }
    return [&heap, range = chosen_objects(heap, key == 0, value), part = uint64_t{0}, by_name,
            name = by_name ? *name : ""](Row& row) mutable {
        for (auto& [object, end] = range; object < end; ++object, part = 0) {
            const Type& type = heap.type(object);
            const uint64_t count =
                by_name && type.shape == Shape::Array ? 0 : field_count(heap, object);
            while (by_name && part < count && type.fields[part].name != name) {
                ++part;
            }
            if (part < count) {
                row = {object, part++};
                return true;
            }
        }
        return false;
    };
}

Cell field_cell(Analysis& analysis, const Row& row, int column) {
    const Heap& heap = analysis.heap();
    const Type& type = heap.type(row.object);
    const Field& field = type.fields[row.part % type.fields.size()];
    const uint64_t item = row.part / type.fields.size();
    if (column == 0) {
        return address_cell(heap, row.object);
    }
    if (column == 2) {
        HeapValues values(heap);
        return place_cell(values[row.object].stored_field(row.part % type.fields.size(), item));
    }
    return type.shape == Shape::Array
               ? fmt::format("[{}]{}{}", item, field.name.empty() ? "" : ".", field.name)
               : field.name;
}

template <auto List> Rows listed_rows(Analysis& analysis, int, const Cell&) {
    return [&list = analysis.heap().*List, next = size_t{0}](Row& row) mutable {
        if (next == list.size()) {
            return false;
        }
        row = {list[next].object, next};
        ++next;
        return true;
    };
}

Cell root_cell(Analysis& analysis, const Row& row, int column) {
    const Heap& heap = analysis.heap();
    const Root& root = heap.roots[row.part];
    switch (column) {
    case 0:
        return address_cell(heap, root.object);
    case 1:
        return std::string(name_of(root.kind));
    case 2:
        return heap.texts[root.name].empty() ? Cell() : Cell(heap.texts[root.name]);
    case 3:
        return root.thread == 0 ? Cell() : number(root.thread);
    default:
        return number((column == 4 ? root.is_pinned : root.is_interior) ? 1 : 0);
    }
}

Cell handle_cell(Analysis& analysis, const Row& row, int column) {
    const Heap& heap = analysis.heap();
    const Handle& handle = heap.handles[row.part];
    switch (column) {
    case 0:
        return format_address(handle.address);
    case 1:
        return std::string(name_of(handle.kind));
    default:
        return address_cell(heap, column == 2 ? handle.object : handle.dependent);
    }
}

constexpr std::array<Table, 5> kTables{{
    {"objects",
     "address TEXT, type TEXT COLLATE type_name, size INT, retained INT, generation INT, "
     "reachable INT, length INT, dominator TEXT",
     {0, kNoKey},
     1,
     object_rows,
     object_cell},
    {"refs",
     "source TEXT, target TEXT, field TEXT",
     {0, 1},
     kNoKey,
     reference_rows,
     reference_cell},
    {"fields", "address TEXT, field TEXT, value", {0, kNoKey}, 1, field_rows, field_cell},
    {"roots",
     "address TEXT, kind TEXT, name TEXT, thread INT, pinned INT, interior INT",
     {kNoKey, kNoKey},
     kNoKey,
     listed_rows<&Heap::roots>,
     root_cell},
    {"handles",
     "handle TEXT, kind TEXT, address TEXT, dependent TEXT",
     {kNoKey, kNoKey},
     kNoKey,
     listed_rows<&Heap::handles>,
     handle_cell},
}};

} // namespace

std::span<const Table> tables() {
    return kTables;
}

// An object that lacks the field is passed over, since a query may run over many types.
std::optional<PathEnd> Functions::follow(const Cell& address, const std::string& path) {
    constexpr size_t kMostOwners = 2000;
    const PathEnd end = follow_path(values_[object_named(values_.heap(), address)], path);
    Doubt& doubt = paths_[path];
    const bool was_in_doubt = !doubt.is_cleared && !doubt.owners.empty();
    doubt.is_cleared = doubt.is_cleared || end.failed.empty();
    if (!doubt.is_cleared && end.followed > doubt.followed) {
        doubt = {false, end.followed};
    }
    // A null or a missing item on the way tells nothing about the rest.
    if (!doubt.is_cleared && end.followed == doubt.followed && end.place &&
        !end.failed.starts_with('[') && doubt.owners.size() < kMostOwners) {
        doubt.step = end.failed;
        doubt.owners.try_emplace(end.place.type_name(), end.place);
    }
    doubts_ += (!doubt.is_cleared && !doubt.owners.empty() ? 1 : 0) - (was_in_doubt ? 1 : 0);
    return end.failed.empty() ? std::optional(end) : std::nullopt;
}

void Functions::check_paths() const {
    for (const auto& [path, doubt] : paths_) {
        if (doubt.is_cleared || doubt.owners.empty()) {
            continue;
        }
        std::vector<std::string> names;
        for (const auto& [type, owner] : doubt.owners) {
            for (const auto& [name, field] : owner.fields()) {
                names.emplace_back(name);
            }
        }
        fail("{} field '{}'. {}",
             doubt.owners.size() == 1 ? doubt.owners.begin()->first + " has no"
                                      : "none of the objects of the query has a",
             doubt.step, nearest_fields(names, doubt.step));
    }
}

Cell Functions::field(const Cell& address, const std::string& path) {
    const auto end = follow(address, path);
    return !end ? Cell() : end->count ? number(*end->count) : place_cell(end->place);
}

Cell Functions::display(const Cell& address, const std::string& path) {
    const auto end = follow(address, path);
    return !end         ? Cell()
           : end->count ? Cell(std::to_string(*end->count))
           : end->place ? Cell(brief_text(end->place))
                        : Cell();
}

Cell Functions::text(const Cell& address) const {
    return text_cell(values_.heap(), object_named(values_.heap(), address));
}

} // namespace clrscope::heap::sql
