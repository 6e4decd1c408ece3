#include "symbols/reflection_names.h"
#include "support/text.h"

namespace clrscope::symbols {
namespace {

constexpr unsigned kDeepestName = 100;

class Parser {
public:
    explicit Parser(std::string_view text) : rest_(text) {}

    std::optional<RawType> whole() {
        RawType result = type(0);
        return ok_ && rest_.empty() ? std::optional(std::move(result)) : std::nullopt;
    }

private:
    bool take(std::string_view start) {
        const bool found = rest_.starts_with(start);
        rest_.remove_prefix(found ? start.size() : 0);
        return found;
    }

    std::string until(std::string_view ends) {
        std::string text;
        while (!rest_.empty() && ends.find(rest_.front()) == std::string_view::npos) {
            rest_.remove_prefix(rest_.size() > 1 && rest_.front() == '\\' ? 1 : 0);
            text += rest_.front();
            rest_.remove_prefix(1);
        }
        return text;
    }

    RawType type(unsigned depth) {
        RawType result;
        do {
            result.names.push_back(until("+[],"));
            ok_ = ok_ && !result.names.back().empty() && depth < kDeepestName;
        } while (ok_ && take("+"));
        for (bool more = take("[["); ok_ && more;) {
            result.arguments.push_back({"", type(depth + 1)});
            until("]"); // its assembly
            more = take("],[");
            ok_ = ok_ && (more || take("]]"));
        }
        // The brackets of an array hold only commas.
        if (rest_.size() > 1 && rest_[0] == '[' &&
            std::string_view("],*").find(rest_[1]) == std::string_view::npos) {
            for (take("["); ok_ && (result.arguments.empty() || take(","));) {
                result.arguments.push_back({"", type(depth + 1)});
            }
            ok_ = ok_ && take("]");
        }
        while (ok_ && take("[")) {
            const auto rank = static_cast<uint32_t>(std::ranges::count(until("]"), ',') + 1);
            ok_ = take("]") && ++depth < kDeepestName;
            RawType array{{}, {}, rank};
            array.arguments.push_back({"", std::move(result)});
            result = std::move(array);
        }
        return result;
    }

    std::string_view rest_;
    bool ok_ = true;
};

} // namespace

std::optional<RawType> parse_reflection_name(std::string_view text) {
    return Parser(text).whole();
}

RawMethod raw_method(std::string_view type, std::string_view name) {
    return {parse_reflection_name(type).value_or(RawType{{std::string(type)}, {}}),
            std::string(name),
            {}};
}

std::optional<RawMethod> parse_reflection_method(std::string_view text) {
    size_t dot = 0;
    size_t depth = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '(' && depth == 0) {
            text = text.substr(0, at);
        }
        // A constructor's name starts with a dot of its own, and that of an interface's method has
        // several. Type arguments end the owner.
        const bool is_settled = dot != 0 && text[dot - 1] == ']';
        dot = letter == '.' && depth == 0 && at != dot + 1 && !is_settled ? at : dot;
        depth += letter == '[' || letter == '<' ? 1 : 0;
        depth -= (letter == ']' || letter == '>') && depth > 0 ? 1 : 0;
    }
    auto owner = parse_reflection_name(text.substr(0, dot));
    if (!owner) {
        return std::nullopt;
    }
    const std::string_view name = text.substr(dot + 1);
    return RawMethod{std::move(*owner), std::string(name.substr(0, name.find("[["))), {}};
}

std::string method_from_reflection(std::string_view text) {
    const auto method = parse_reflection_method(text);
    return method ? csharp_name(*method) : std::string(text.substr(0, text.find('(')));
}

std::string compiled_name(const Function& function) {
    if (function.kind != FunctionKind::Dynamic && function.kind != FunctionKind::Stub) {
        return function.name;
    }
    const std::string& name = function.name;
    const size_t cut =
        contains(name, "InvokeStub_") ? name.find('_') + 1 : name.find_first_of("0123456789");
    return cut != std::string::npos ? name.substr(0, cut) + "*" : name;
}

Function dynamic_function(const std::string& name) {
    if (name.starts_with("IL_STUB_") || name.starts_with("InvokeStub_")) {
        return {std::string(kStubPrefix) + name, FunctionKind::Stub, nullptr};
    }
    return {std::string(kDynamicPrefix) + name, FunctionKind::Dynamic, nullptr};
}

} // namespace clrscope::symbols
