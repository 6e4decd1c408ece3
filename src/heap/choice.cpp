#include "heap/choice.h"

#include "heap/totals.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::heap {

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

} // namespace clrscope::heap
