#pragma once

// An object's address is that of its method table pointer. Its header is the word before, and its
// size counts that word. So [object, object + size) ends with the header of the next one.

#include "clr/managed_layout.h"
#include "gc/memory.h"

#include <array>
#include <atomic>

namespace clrscope::gc {

using clr::layout::MethodTable;

constexpr size_t kHeader = kWord;

inline const MethodTable& type_of(Address object) {
    return at<MethodTable>(at(object));
}

inline bool has_items(const MethodTable& type) {
    return (type.flags & MethodTable::kHasItems) != 0;
}

inline size_t item_size(const MethodTable& type) {
    return type.flags & 0xFFFFU;
}

inline bool has_references(const MethodTable& type) {
    return (type.flags & MethodTable::kHasReferences) != 0;
}

// To the byte.
inline size_t exact_size_of(Address object) {
    const MethodTable& type = type_of(object);
    return type.base_size +
           (has_items(type) ? item_size(type) * at<uint32_t>(object + clr::layout::kLength) : 0);
}

inline size_t size_of(Address object) {
    return round_up(exact_size_of(object), kWord);
}

inline std::atomic_ref<uint32_t> header_bits(Address object) {
    return std::atomic_ref(at<uint32_t>(object - sizeof(uint32_t)));
}

// The words below a method table describe the references: first a count. If it is positive, that
// many runs follow, each an offset and a length less the object's size. If it is negative the
// object is an array of structs: an offset follows, then pairs of references and bytes to skip,
// which repeat for each item.
template <class Visit>
void for_each_reference_in(Address object, size_t size, Range part, const Visit& visit) {
    const auto visit_run = [&](Address start, Address end) {
        for (Address slot = std::max(start, part.start); slot < std::min(end, part.end);
             slot += kWord) {
            visit(at(slot));
        }
    };
    const Address table = at(object);
    const auto count = at<int64_t>(table - kWord);
    for (int64_t run = 0; run < count; ++run) {
        const Address entry = table - 3 * kWord - 2 * kWord * static_cast<size_t>(run);
        const Address start = object + at(entry + kWord);
        visit_run(start, start + at(entry) + size);
    }
    if (count >= 0) {
        return;
    }
    const size_t stride = item_size(type_of(object));
    const Address end = std::min(object + size - kHeader, part.end);
    Address slot = object + at(table - 2 * kWord);
    slot += slot < part.start ? round_down(part.start - slot, stride) : 0;
    while (slot < end) {
        for (size_t run = 0; run < static_cast<size_t>(-count); ++run) {
            const auto [references, skipped] =
                at<std::array<uint32_t, 2>>(table - 3 * kWord - kWord * run);
            visit_run(slot, slot + references * kWord);
            slot += references * kWord + skipped;
        }
    }
}

// `visit` gets each field that is a reference, null or not.
template <class Visit> void for_each_reference(Address object, size_t size, const Visit& visit) {
    if (has_references(type_of(object))) {
        for_each_reference_in(object, size, {0, UINT64_MAX}, visit);
    }
}

} // namespace clrscope::gc
