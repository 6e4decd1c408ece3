#pragma once

#include "base/memory.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace clrscope::clr {

// The runtime's description of its own structures, from .NET 9 on, as it lies in this process.
struct DataDescriptor {
    static constexpr const char* kExport = "DotNetRuntimeContractDescriptor";

    uint64_t magic;
    uint32_t flags;
    uint32_t size;
    const char*
        text; // JSON without spaces, as in {"types":{"Thread":{"Id":16,"Frame":[8,"pointer"]}}}
    uint32_t variable_count;
    uint32_t padding;
    const Address* variables;

    std::optional<size_t> offset_of(std::string_view type, std::string_view field) const {
        const std::string_view fields = value_of(value_of({text, size}, "types"), type, '{');
        return first_number(
            value_of({fields.data(), std::min(fields.find('}'), fields.size())}, field));
    }

    // Zero if there is none.
    Address address_of_global(std::string_view name) const {
        const auto index = first_number(value_of(value_of({text, size}, "globals"), name));
        return index && *index < variable_count ? variables[*index] : 0;
    }

private:
    // With all that follows it. Empty if there is no such key. `start` tells a type from a field.
    static std::string_view value_of(std::string_view json, std::string_view key, char start = 0) {
        for (size_t at = 0; (at = json.find(key, at + 1)) != std::string_view::npos;) {
            std::string_view rest = json;
            rest.remove_prefix(at + key.size());
            if (json[at - 1] == '"' && rest.starts_with("\":")) {
                rest.remove_prefix(2);
                if (start == 0 || rest.starts_with(start)) {
                    return rest;
                }
            }
        }
        return {};
    }

    static std::optional<size_t> first_number(std::string_view json) {
        json.remove_prefix(std::min(json.find_first_not_of('['), json.size()));
        size_t number = 0;
        return std::from_chars(json.begin(), json.end(), number).ec == std::errc{}
                   ? std::optional(number)
                   : std::nullopt;
    }
};

} // namespace clrscope::clr
