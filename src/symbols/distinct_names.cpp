#include "symbols/distinct_names.h"

#include <unordered_map>
#include <unordered_set>

namespace clrscope::symbols {
namespace {

// The keys that have several values.
std::unordered_set<std::string_view> shared_keys(std::span<const Spellings> all,
                                                 std::string Spellings::* key,
                                                 std::string Spellings::* value) {
    std::unordered_map<std::string_view, std::string_view> firsts;
    std::unordered_set<std::string_view> shared;
    for (const Spellings& each : all) {
        if (!(each.*value).empty() &&
            firsts.try_emplace(each.*key, each.*value).first->second != each.*value) {
            shared.insert(each.*key);
        }
    }
    return shared;
}

} // namespace

std::vector<std::string> distinct_names(std::span<const Spellings> all) {
    const auto shared_usual = shared_keys(all, &Spellings::usual, &Spellings::qualified);
    const auto shared_qualified = shared_keys(all, &Spellings::qualified, &Spellings::assembly);
    std::vector<std::string> names;
    for (const Spellings& each : all) {
        names.push_back(shared_usual.contains(each.usual) ? each.qualified : each.usual);
        // The runtime's own types are recognised by their names.
        if (shared_qualified.contains(each.qualified) && !each.assembly.empty() &&
            each.assembly != "System.Private.CoreLib.dll") {
            names.back() += " (" + each.assembly + ")";
        }
    }
    return names;
}

} // namespace clrscope::symbols
