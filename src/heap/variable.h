#pragma once

// Values as a debugger shows them.

#include "heap/place.h"

namespace clrscope::heap {

struct Variable {
    enum class Form : uint8_t { Unknown, Null, Scalar, Struct, Object };

    std::string name;
    std::string type = {}; // empty if it is not known
    Form form = Form::Unknown;
    Value value = {};            // of a scalar
    std::string text = {};       // empty for an object of which only the fields tell
    Address address = 0;         // of an object
    bool is_told_in_full = true; // by its text
    // A struct always has its fields, and an object if it was opened.
    std::vector<Variable> fields = {};
    bool is_collection = false;
    std::optional<uint64_t> count = {};
    std::vector<Variable> items = {}; // the first ones, if it was opened
    bool has_more = false;
    std::vector<Variable> key = {}; // one, for an entry of a dictionary
};

struct Extent {
    // How many references deep objects are opened. With one, an object has its own fields.
    uint32_t depth = 0;
    size_t most_items = 0;
};

// Without a name it is the one thing that was asked for, and shows its private fields too.
Variable describe(std::string name, const Place& place, Extent extent);

// In one line. For an object without a text of its own, that is its type in braces.
std::string brief_text(const Place& place);

// Where a path such as `Customer.Address`, `Lines[2].Price` or `Orders["a7"]` leads.
struct PathEnd {
    Place place;
    // The `Count` of a collection and the `Length` of an array or a string have no place.
    std::optional<uint64_t> count = {};
    // If it does not lead to its end: how much of it leads to `place`, and the step that fails.
    size_t followed = 0;
    std::string_view failed = {};
};
PathEnd follow_path(Place start, std::string_view path);
// A sentence with those that are most like the name of a step that failed.
std::string nearest_fields(std::vector<std::string> names, std::string_view wanted);

} // namespace clrscope::heap
