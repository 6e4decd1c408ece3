#include "heap/type_aliases.h"

#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

#include <ranges>

namespace clrscope::heap::sql {

TypeAliases::TypeAliases(const Heap& heap, std::string_view query) {
    for (const char quote : {'\'', '"'}) {
        const std::vector<std::string> parts = split(query, quote);
        // Which of them are inside quotes does not matter: the others are never compared.
        for (const std::string& text : parts) {
            if (text.empty() || contains(text, "*") ||
                std::ranges::count(heap.types, text, &Type::name) != 0) {
                continue;
            }
            const std::vector<bool> named = types_named(heap.types, text);
            std::vector<std::string> names;
            for (TypeId id = 0; id < named.size(); ++id) {
                if (named[id] && std::ranges::count(names, heap.types[id].name) == 0) {
                    names.push_back(heap.types[id].name);
                }
            }
            if (!names.empty()) {
                aliases_.emplace_back(text, std::move(names));
            }
        }
    }
}

std::string_view TypeAliases::whole_name(std::string_view text) const {
    constexpr size_t kNamesShown = 5;
    for (const auto& [alias, names] : aliases_) {
        if (alias == text && names.size() > 1) {
            fail("'{}' is short for {}, such as {}. Write one of them, or use LIKE.", text,
                 counted(names.size(), "type"),
                 fmt::join(names | std::views::take(kNamesShown), " and "));
        }
        if (alias == text) {
            return names[0];
        }
    }
    return text;
}

} // namespace clrscope::heap::sql
