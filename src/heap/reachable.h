#pragma once

#include "heap/heap.h"

namespace clrscope::heap {

class ObjectSet {
public:
    explicit ObjectSet(ObjectId count) : words_(size_t{count} / 64 + 1) {}

    bool has(ObjectId object) const { return ((words_[object / 64] >> (object % 64)) & 1U) != 0; }

    // False if it was there.
    bool add(ObjectId object) {
        const bool is_new = !has(object);
        words_[object / 64] |= uint64_t{1} << (object % 64);
        return is_new;
    }
    void share_with_forks() { words_.share_with_forks(); }

private:
    os::Column<uint64_t> words_;
};

// The objects that a full collection would keep. With `cut`: if those referred to nothing, and
// those too.
ObjectSet find_reachable(const Heap& heap, const std::vector<ObjectId>& cut = {});

} // namespace clrscope::heap
