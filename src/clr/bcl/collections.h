#pragma once

// Names in the collections of the class library. entries.h reads their items.

#include <array>
#include <string_view>

namespace clrscope::clr::bcl {

constexpr std::string_view kListInMetadata = "System.Collections.Generic.List`1";
constexpr std::string_view kListItems = "_items";
constexpr std::string_view kDictionaryEntries = "_entries";
constexpr std::string_view kEntryKey = "key";
constexpr std::string_view kEntryValue = "value";

} // namespace clrscope::clr::bcl
