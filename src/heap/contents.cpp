#include "heap/contents.h"

#include "clr/bcl/collections.h"

namespace clrscope::heap {
namespace {

using clr::bcl::kGenericNamespace;
using clr::bcl::kStorages;
using clr::bcl::Storage;

// By its fields, so that a class derived from one is known too.
const Storage* storage_of(const Heap& heap, ObjectId object) {
    const Type& type = heap.type(object);
    const auto* found = std::ranges::find_if(kStorages, [&](const Storage& storage) {
        const bool named = type.name.starts_with(kGenericNamespace) &&
                           type.name.substr(kGenericNamespace.size()).starts_with(storage.type);
        const bool derived = !type.name.starts_with("System.") &&
                             type.field(clr::bcl::kCollectionVersion) != nullptr &&
                             (storage.array == clr::bcl::kListItems ||
                              type.field(clr::bcl::kDictionaryKeys) != nullptr) &&
                             storage.type != "HashSet<";
        return (named || derived) && type.slot_of(storage.array) &&
               type.field(storage.used) != nullptr;
    });
    return found == kStorages.end() ? nullptr : found;
}

// Those whose name is `part`, or starts with it, by the rest of their name.
std::vector<Member> members_of(const Heap& heap, ObjectId object, uint64_t item,
                               std::string_view part) {
    std::vector<Member> members;
    for (const Field& field : heap.type(object).fields) {
        const std::string_view name = field.name;
        if (part.empty()) {
            members.push_back({field.name, read_field(heap, object, field, item)});
        } else if (name.substr(0, name.find('.')) == part) {
            members.push_back({field.name.substr(std::min(part.size() + 1, name.size())),
                               read_field(heap, object, field, item)});
        }
    }
    return members;
}

bool holds_a_reference(const Heap& heap, ObjectId array, uint64_t item) {
    const size_t slots = heap.type(array).slots.size();
    return std::ranges::any_of(heap.edges(array).subspan(item * slots, slots),
                               [](ObjectId target) { return target != kNoObject; });
}

void add_items(const Heap& heap, ObjectId object, const Storage& storage, size_t most,
               Contents& contents) {
    const ObjectId array = heap.follow(object, storage.array);
    const bool has_array = array != kNoObject && heap.type(array).shape == Shape::Array;
    const uint64_t capacity = has_array ? heap.length(array) : 0;
    const auto used = read_integer(heap, object, storage.used);
    const auto head = static_cast<uint64_t>(read_integer(heap, object, storage.head).value_or(0));
    if (used) {
        contents.count = static_cast<uint64_t>(std::max<int64_t>(
            *used - read_integer(heap, object, clr::bcl::kFreeEntries).value_or(0), 0));
    }
    const uint64_t end = used ? std::min(static_cast<uint64_t>(*used), capacity) : capacity;
    for (uint64_t at = 0; capacity != 0 && at < end && !contents.has_more; ++at) {
        const uint64_t item = (head + at) % capacity;
        if (used ? !storage.chain.empty() && read_integer(heap, array, storage.chain, item) < -1
                 : !holds_a_reference(heap, array, item)) {
            continue;
        }
        contents.has_more = contents.items.size() == most;
        if (!contents.has_more) {
            contents.items.push_back({storage.key.empty()
                                          ? std::vector<Member>()
                                          : members_of(heap, array, item, storage.key),
                                      members_of(heap, array, item, storage.value)});
        }
    }
}

} // namespace

Contents contents_of(const Heap& heap, ObjectId object, size_t most_items) {
    Contents contents;
    const Shape shape = heap.type(object).shape;
    if (shape == Shape::Array) {
        contents.is_collection = true;
        contents.count = heap.length(object);
        contents.has_more = heap.length(object) > most_items;
        for (uint64_t item = 0; item < std::min<uint64_t>(heap.length(object), most_items);
             ++item) {
            contents.items.push_back({{}, members_of(heap, object, item, "")});
        }
    } else if (shape == Shape::Plain) {
        contents.fields = members_of(heap, object, 0, "");
        if (const Storage* storage = storage_of(heap, object)) {
            contents.is_collection = true;
            add_items(heap, object, *storage, most_items, contents);
        }
    }
    return contents;
}

bool is_collection(const Type& type) {
    // Its own parts are nested in it, as in "LinkedList<int>.Enumerator".
    const std::string_view outer = std::string_view(type.name).substr(0, type.name.find('<'));
    const size_t arguments_end = type.name.rfind('>');
    return type.shape == Shape::Plain && type.name.starts_with("System.Collections.") &&
           (arguments_end == std::string::npos || arguments_end + 1 == type.name.size()) &&
           !outer.ends_with("Node") && !outer.ends_with("Segment") && !outer.ends_with("Comparer");
}

} // namespace clrscope::heap
