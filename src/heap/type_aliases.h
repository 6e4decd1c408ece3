#pragma once

#include "heap/heap.h"

namespace clrscope::heap::sql {

// The texts of a query that are short for the name of a type.
class TypeAliases {
public:
    TypeAliases(const Heap& heap, std::string_view query);

    // Any other text stays as it is. Fails if it is short for several types.
    std::string_view whole_name(std::string_view text) const;

private:
    std::vector<std::pair<std::string, std::vector<std::string>>> aliases_;
};

} // namespace clrscope::heap::sql
