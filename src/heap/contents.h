#pragma once

#include "heap/values.h"

namespace clrscope::heap {

struct Member {
    std::string name; // empty for the whole of an item
    Value value;
};

// One item of an array or a collection. It has several members if it is a struct.
struct Item {
    std::vector<Member> key; // of a dictionary
    std::vector<Member> value;
};

struct Contents {
    std::vector<Member> fields;
    bool is_collection = false;
    // Without values, the count of a collection is not known, and its items are those that hold a
    // reference.
    std::optional<uint64_t> count;
    std::vector<Item> items; // the first ones
    bool has_more = false;
};

Contents contents_of(const Heap& heap, ObjectId object, size_t most_items);

// One of the class library's, by its name.
bool is_collection(const Type& type);

} // namespace clrscope::heap
