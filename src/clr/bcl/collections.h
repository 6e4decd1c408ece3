#pragma once

// Where the collections of the class library keep their items.

#include <array>
#include <string_view>

namespace clrscope::clr::bcl {

constexpr std::string_view kListInMetadata = "System.Collections.Generic.List`1";
constexpr std::string_view kListItems = "_items";
constexpr std::string_view kDictionaryEntries = "_entries";

constexpr std::string_view kDictionaryKeys = "_keys";
constexpr std::string_view kEntryKey = "key";
constexpr std::string_view kEntryValue = "value";
constexpr std::string_view kFreeEntries = "_freeCount";
constexpr std::string_view kCollectionVersion = "_version";

struct Storage {
    std::string_view type;
    std::string_view array;
    std::string_view used;
    std::string_view head;  // of a ring
    std::string_view chain; // of a hash table's entry: below -1 in a free one
    std::string_view key;
    std::string_view value;
};

constexpr std::string_view kGenericNamespace = "System.Collections.Generic.";
inline constexpr std::array<Storage, 5> kStorages{{
    {"List<", kListItems, "_size", "", "", "", ""},
    {"Stack<", "_array", "_size", "", "", "", ""},
    {"Queue<", "_array", "_size", "_head", "", "", ""},
    {"HashSet<", kDictionaryEntries, "_count", "", "Next", "", "Value"},
    {"Dictionary<", kDictionaryEntries, "_count", "", "next", kEntryKey, kEntryValue},
}};

} // namespace clrscope::clr::bcl
