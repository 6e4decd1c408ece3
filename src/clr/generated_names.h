#pragma once

// The names that the C# compiler makes up, and the runtime in its place.

#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace clrscope::clr {

constexpr std::array<std::string_view, 4> kAccessors{"get", "set", "add", "remove"};
constexpr unsigned kDeepestGenerated = 8;
// How the name of a task begins whose methods the runtime suspends itself.
constexpr std::string_view kRuntimeTask =
    "System.Runtime.CompilerServices.AsyncHelpers.RuntimeAsyncTask<";

// After "op_" in metadata, and in C#.
constexpr std::array<std::pair<std::string_view, std::string_view>, 27> kOperators{{
    {"Addition", "+"},
    {"Subtraction", "-"},
    {"Multiply", "*"},
    {"Division", "/"},
    {"Modulus", "%"},
    {"Equality", "=="},
    {"Inequality", "!="},
    {"LessThan", "<"},
    {"GreaterThan", ">"},
    {"LessThanOrEqual", "<="},
    {"GreaterThanOrEqual", ">="},
    {"BitwiseAnd", "&"},
    {"BitwiseOr", "|"},
    {"ExclusiveOr", "^"},
    {"LeftShift", "<<"},
    {"RightShift", ">>"},
    {"UnsignedRightShift", ">>>"},
    {"UnaryNegation", "-"},
    {"UnaryPlus", "+"},
    {"LogicalNot", "!"},
    {"OnesComplement", "~"},
    {"Increment", "++"},
    {"Decrement", "--"},
    {"True", "true"},
    {"False", "false"},
    {"Implicit", "implicit"},
    {"Explicit", "explicit"},
}};

// It writes "<origin>kind__rest", and the origin can be such a name itself.
struct Generated {
    std::string_view origin;
    std::string_view suffix;
};

// Unlike substr, it cannot throw.
constexpr std::string_view part_of(std::string_view text, size_t start,
                                   size_t end = std::string_view::npos) {
    end = std::min(end, text.size());
    start = std::min(start, end);
    return {text.data() + start, end - start};
}

inline std::optional<Generated> split_generated(std::string_view name) {
    size_t depth = 0;
    for (size_t at = 0; name.starts_with('<') && at < name.size(); ++at) {
        depth += name[at] == '<' ? 1 : 0;
        if (name[at] == '>' && --depth == 0) {
            return Generated{part_of(name, 1, at), part_of(name, at + 1)};
        }
    }
    return std::nullopt;
}

// A `file` type is "<Source>F1A2B__Name".
inline std::string_view without_file_prefix(std::string_view name) {
    const auto generated = split_generated(name);
    const std::string_view suffix = generated ? generated->suffix : "";
    const size_t end = suffix.find("__");
    return end != std::string_view::npos && suffix.starts_with('F') ? part_of(suffix, end + 2)
                                                                    : name;
}

} // namespace clrscope::clr
