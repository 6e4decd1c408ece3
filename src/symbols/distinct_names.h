#pragma once

#include <span>
#include <string>
#include <vector>

namespace clrscope::symbols {

// The usual name of a type or a method is short, and so may be that of another too.
struct Spellings {
    std::string usual;     // "List<Item>"
    std::string qualified; // "List<Sales.Item>"
    std::string assembly;  // "Sales.dll"; empty if it is not known

    // The same for all that are one thing, as a type that is loaded twice is.
    std::string identity() const { return qualified + '\0' + assembly; }
};

// For each, the shortest name that no different one has.
std::vector<std::string> distinct_names(std::span<const Spellings> all);

} // namespace clrscope::symbols
