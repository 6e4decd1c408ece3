#pragma once

// The one spelling of types and methods as C#, from the names that the compiler makes up. Text is
// a std::string or, inside the target, a ShortText.

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace clrscope::clr {

constexpr std::array<std::string_view, 4> kAccessors{"get", "set", "add", "remove"};
constexpr unsigned kDeepestGenerated = 8;
constexpr std::string_view kSharedType = "System.__Canon";
// Fields of a state machine.
constexpr std::string_view kStateField = "<>1__state";
constexpr std::string_view kThisField = "<>4__this";
constexpr std::string_view kAwaiterPrefix = "<>u__";
constexpr std::string_view kIteratorPromise = "<>v__promiseOfValueOrEnd";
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

// The field behind a property goes by the property's name.
inline std::string_view without_backing(std::string_view field) {
    const auto generated = split_generated(field);
    return generated && generated->suffix == "k__BackingField" ? generated->origin : field;
}

// Likewise a captured parameter or local, and a member of an anonymous type.
inline std::string_view source_field_name(std::string_view field) {
    const auto [origin, suffix] = split_generated(field).value_or(Generated{});
    const bool has_source_name = suffix == "k__BackingField" || suffix == "i__Field" ||
                                 suffix == "P" || suffix.starts_with("5__");
    return field == kThisField ? "this" : has_source_name && !origin.empty() ? origin : field;
}

// The method that a type is the state machine of, or nothing.
inline std::optional<std::string_view> origin_of_state_machine(std::string_view type) {
    const auto [origin, suffix] = split_generated(type).value_or(Generated{});
    return suffix.starts_with('d') ? std::optional(origin) : std::nullopt;
}

// With the dot after it.
inline size_t namespace_size(std::string_view type) {
    return part_of(type, 0, type.find('<')).rfind('.') + 1;
}

// The signs of an operator are no brackets.
void append_without_type_arguments(auto& text, std::string_view name) {
    const size_t operator_at = name.find("operator ");
    size_t depth = 0;
    for (size_t at = 0; at < name.size(); ++at) {
        depth += name[at] == '<' && at < operator_at ? 1 : 0;
        text.append(std::string_view(&name[at], depth == 0 ? 1 : 0));
        depth -= name[at] == '>' && depth > 0 ? 1 : 0;
    }
}

// Names a method after the source. What the compiler generated for an async method, an iterator, a
// lambda or a local function is named after the method that it was written in.
template <class Text> struct MethodSpeller {
    bool with_type_arguments = true;
    Text owner = {};       // with a dot at its end
    Text simple_type = {}; // which names a constructor
    Text origin = {};      // of a state machine
    bool is_closure = false;

    // Takes the types around a method from the outermost on, without their arity. True if the
    // source has this one too, so that the caller must add it to `owner`.
    bool enter(std::string_view type) {
        const auto method = owner.empty() ? std::nullopt : origin_of_state_machine(type);
        is_closure = type.starts_with("<>c");
        if (method) {
            // Dots in the name of an explicit implementation became dashes.
            origin.clear();
            for (const char& letter : *method) {
                origin.append(letter == '-' ? "." : std::string_view(&letter, 1));
            }
        }
        if (method || (is_closure && !owner.empty()) || type == "<Module>") {
            return false;
        }
        simple_type.clear();
        simple_type.append(without_file_prefix(part_of(type, namespace_size(type))));
        return true;
    }

    void append_member(Text& text, std::string_view raw, unsigned depth = 0) const {
        const auto generated = depth < kDeepestGenerated ? split_generated(raw) : std::nullopt;
        if (!generated) {
            return append_declared(text, raw);
        }
        const std::string_view suffix = generated->suffix;
        const bool is_lambda = suffix.starts_with("b__");
        const bool is_local = suffix.starts_with("g__");
        // "<Main>$" holds top-level statements, and "<Main>" waits for an async Main.
        if (!is_lambda && !is_local && !suffix.empty() && suffix != "$") {
            text.append(raw);
            return;
        }
        append_member(text, generated->origin, depth + 1);
        if (is_lambda) {
            text.append(".lambda#").append(part_of(suffix, suffix.rfind('_') + 1));
        } else if (is_local) {
            text.append(".").append(part_of(suffix, 3, suffix.find('|')));
        }
    }

    void append_declared(Text& text, std::string_view raw) const {
        if (raw == ".ctor" || raw == ".cctor") {
            text.append(raw == ".ctor" ? "" : "static ").append(simple_type.c_str());
            return;
        }
        // An explicit implementation starts with its interface.
        const std::string_view own = part_of(raw, raw.rfind('.') + 1);
        const std::string_view interface = part_of(raw, 0, raw.size() - own.size());
        if (with_type_arguments) {
            text.append(interface);
        } else {
            append_without_type_arguments(text, interface);
        }
        const std::string_view prefix = part_of(own, 0, own.find('_'));
        const std::string_view rest = part_of(own, prefix.size() + 1);
        const auto* symbol = std::ranges::find_if(
            kOperators, [&](const auto& each) { return prefix == "op" && each.first == rest; });
        if (symbol != kOperators.end()) {
            text.append("operator ").append(symbol->second);
        } else if (!rest.empty() && std::ranges::count(kAccessors, prefix) != 0) {
            text.append(rest).append(".").append(prefix);
        } else {
            text.append(own);
        }
    }
};

} // namespace clrscope::clr
