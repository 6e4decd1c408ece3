#include "symbols/csharp_names.h"

#include "clr/name_source.h"
#include "clr/names.h"
#include "support/text.h"
#include "wire/protocol.h"

#include <charconv>

namespace clrscope::symbols {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr std::array<Spelling, 18> kKeywords{{
    {"System.Boolean", "bool"},
    {"System.Byte", "byte"},
    {"System.SByte", "sbyte"},
    {"System.Char", "char"},
    {"System.Int16", "short"},
    {"System.UInt16", "ushort"},
    {"System.Int32", "int"},
    {"System.UInt32", "uint"},
    {"System.Int64", "long"},
    {"System.UInt64", "ulong"},
    {"System.Single", "float"},
    {"System.Double", "double"},
    {"System.IntPtr", "nint"},
    {"System.UIntPtr", "nuint"},
    {"System.Decimal", "decimal"},
    {"System.Void", "void"},
    {"System.String", "string"},
    {"System.Object", "object"},
}};

std::optional<std::string_view> look_up(std::span<const Spelling> table, std::string_view key) {
    const auto found = std::ranges::find(table, key, &Spelling::first);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

struct Segment {
    std::string_view name;
    size_t arity = 0;
};

Segment split_arity(std::string_view name) {
    const size_t tick = name.rfind('`');
    size_t arity = 0;
    if (tick == std::string_view::npos ||
        std::from_chars(name.data() + tick + 1, name.end(), arity).ptr != name.end()) {
        return {name, 0};
    }
    return {name.substr(0, tick), std::min<size_t>(arity, 32)};
}

std::string segment_text(std::string_view name, bool with_namespace, Spelt spelt) {
    const size_t dot = clr::namespace_size(name);
    const std::string_view own = name.substr(dot);
    const std::string_view plain = clr::without_file_prefix(own);
    // A `file` type has the name of its file in brackets, and then a hash.
    const size_t file = spelt == Spelt::Qualified && plain != own ? own.find('>') + 1 : 0;
    return fmt::format("{}{}{}", name.substr(0, with_namespace ? dot : 0), own.substr(0, file),
                       plain);
}

// C# writes the ranks of an array of arrays from the outside in. Returns the innermost item.
const RawArgument* take_ranks(const RawType& type, std::string& ranks) {
    const RawArgument* item = nullptr;
    for (const RawType* array = &type; array->rank != 0 && !array->arguments.empty();
         array = &item->type) {
        ranks += fmt::format("[{}]", std::string(array->rank - 1, ','));
        item = array->arguments.data();
    }
    return item;
}

std::string argument_text(const RawArgument& argument, Spelt spelt);

// Takes `count` arguments from the front.
std::string take_arguments(std::span<const RawArgument>& arguments, size_t count, Spelt spelt) {
    std::string text;
    for (size_t index = 0; index < count; ++index) {
        text += index == 0 ? "<" : ", ";
        if (arguments.empty()) {
            text += count == 1 ? "T" : fmt::format("T{}", index + 1);
        } else {
            text += argument_text(arguments.front(), spelt);
            arguments = arguments.subspan(1);
        }
    }
    return count == 0 ? text : text + ">";
}

std::string nested_text(const RawType& type, bool with_namespace, Spelt spelt) {
    std::span<const RawArgument> arguments = type.arguments;
    std::string text;
    for (const std::string& name : type.names) {
        const Segment segment = split_arity(name);
        const auto origin = clr::origin_of_state_machine(segment.name);
        text += text.empty() ? "" : ".";
        text += origin && !with_namespace ? std::string(*origin)
                                          : segment_text(segment.name, with_namespace, spelt);
        text += take_arguments(arguments, segment.arity, spelt);
    }
    return text;
}

std::string argument_text(const RawArgument& argument, Spelt spelt) {
    const RawType& type = argument.type;
    std::string ranks;
    if (const RawArgument* item = take_ranks(type, ranks)) {
        return argument_text(*item, spelt) + ranks;
    }
    // Reference types share one body, compiled for the placeholder __Canon.
    if (type.names.empty() || type.names[0] == clr::kSharedType) {
        return argument.parameter.empty() ? "T" : argument.parameter;
    }
    if (const auto keyword = look_up(kKeywords, type.names[0]); keyword && type.names.size() == 1) {
        return std::string(*keyword);
    }
    return nested_text(type, spelt == Spelt::Qualified, spelt);
}

std::vector<RawArgument> read_arguments(ByteReader& fields, unsigned depth);

RawType read_type(ByteReader& fields, unsigned depth) {
    RawType type;
    const auto form = static_cast<wire::TypeForm>(fields.byte());
    if (depth > wire::kDeepestType + 1) {
        fields.fail();
    } else if (form == wire::TypeForm::Array) {
        type.rank = std::clamp(fields.varint32(), 1U, 32U);
        type.arguments.push_back({"", read_type(fields, depth + 1)});
    } else if (form == wire::TypeForm::Named) {
        for (size_t count = fields.count(); count > 0; --count) {
            type.names.emplace_back(fields.text());
        }
        std::ranges::reverse(type.names);
        type.arguments = read_arguments(fields, depth);
    }
    return type;
}

std::vector<RawArgument> read_arguments(ByteReader& fields, unsigned depth) {
    std::vector<RawArgument> arguments;
    for (size_t count = fields.count(); count > 0 && fields.ok(); --count) {
        std::string parameter(fields.text());
        arguments.push_back({std::move(parameter), read_type(fields, depth + 1)});
    }
    return arguments;
}

// F# makes a class "parse@12-3" for a closure or a computation expression that starts on line 12
// of the function `parse`. Its body is "parse.lambda@12", and that of a task or a sequence "parse".
std::optional<RawMethod> without_fsharp_closure(const RawMethod& method) {
    const std::string_view type =
        method.owner.names.size() < 2 ? "" : split_arity(method.owner.names.back()).name;
    const size_t at = type.rfind('@');
    if (at == 0 || at == std::string_view::npos || at + 1 == type.size() ||
        std::isdigit(type[at + 1]) == 0) {
        return std::nullopt;
    }
    const std::string line(type.substr(at, type.find_first_not_of("0123456789", at + 1) - at));
    RawMethod plain{method.owner, std::string(type.substr(0, at)), {}};
    plain.owner.names.pop_back();
    if (method.name == "Invoke" || method.name == "DirectInvoke") {
        plain.name += ".lambda" + line;
    } else if (method.name == ".ctor" || method.name == ".cctor") {
        plain.name += ".closure" + line;
    } else if (method.name != "MoveNext" && method.name != "GenerateNext") {
        plain.name += "." + method.name.substr(method.name.rfind('.') + 1);
    }
    return plain;
}

} // namespace

RawMethod read_raw_method(ByteReader& fields) {
    RawMethod method;
    method.owner = read_type(fields, 0);
    method.name = fields.text();
    method.arguments = read_arguments(fields, 0);
    return method;
}

RawType read_raw_type(ByteReader& fields) {
    return read_type(fields, 0);
}

std::vector<std::string> nested_names(const clr::Metadata& metadata, uint32_t type) {
    constexpr size_t kDeepestNesting = 32;
    std::vector<std::string> names;
    while (clr::row_of(type) != 0 && names.size() < kDeepestNesting) {
        clr::Name name;
        type = clr::TableNames(metadata).type(type, name);
        names.emplace(names.begin(), name.view());
    }
    return names;
}

const RawType& item_of(const RawType& type) {
    std::string ranks;
    const RawArgument* item = take_ranks(type, ranks);
    return item != nullptr ? item->type : type;
}

std::string csharp_name(const RawType& type, Spelt spelt) {
    std::string ranks;
    take_ranks(type, ranks);
    const RawType& item = item_of(type);
    return (item.names.empty() ? "?" : nested_text(item, true, spelt)) + ranks;
}

std::string_view without_keyword(std::string_view name) {
    const auto* found = std::ranges::find(kKeywords, name, &Spelling::second);
    return found == kKeywords.end() ? name : found->first;
}

bool has_keyword(std::string_view type) {
    return look_up(kKeywords, type).has_value();
}

std::string csharp_name(const RawMethod& method, Spelt spelt) {
    if (const auto plain = without_fsharp_closure(method)) {
        return csharp_name(*plain, spelt);
    }
    std::span<const RawArgument> type_arguments = method.owner.arguments;
    std::span<const RawArgument> own_arguments = method.arguments;
    clr::MethodSpeller<std::string> speller;
    std::string moved_arguments; // of a generic method, which its generated classes take over
    for (const std::string& name : method.owner.names) {
        const Segment segment = split_arity(name);
        const std::string arguments = take_arguments(type_arguments, segment.arity, spelt);
        if (speller.enter(segment.name)) {
            speller.owner += segment_text(segment.name, true, spelt) + arguments + ".";
        } else {
            moved_arguments += arguments;
        }
    }
    std::string text = speller.owner;
    const std::string_view name = method.name;
    if (speller.origin.empty()) {
        // A closure's constructor is not that of the type around it.
        speller.append_member(text,
                              speller.is_closure && !name.starts_with('<') ? "closure" : name);
        return text + moved_arguments + take_arguments(own_arguments, own_arguments.size(), spelt);
    }
    speller.append_member(text, speller.origin);
    text += moved_arguments;
    if (name != "MoveNext") {
        speller.append_member(text += ".",
                              name == ".ctor" ? "new" : name.substr(name.rfind('.') + 1));
    }
    return text;
}

uint32_t namespace_length(const RawMethod& method) {
    if (method.name.empty() || method.owner.names.empty()) {
        return 0;
    }
    return static_cast<uint32_t>(std::max<size_t>(clr::namespace_size(method.owner.names[0]), 1) -
                                 1);
}

std::string shortened(std::string_view csharp_name, size_t most) {
    constexpr std::string_view kCut = "…";
    const size_t operator_at = csharp_name.find("operator ");
    std::string text(csharp_name);
    for (size_t kept = wire::kDeepestType; text.size() > most && kept-- > 0;) {
        text.clear();
        size_t depth = 0;
        for (size_t at = 0; at < csharp_name.size(); ++at) {
            depth -= csharp_name[at] == '>' && depth > 0 ? 1 : 0;
            text.append(depth <= kept ? 1 : 0, csharp_name[at]);
            if (csharp_name[at] == '<' && at < operator_at && depth++ == kept) {
                text += kCut;
            }
        }
    }
    if (text.size() <= most) {
        return text;
    }
    const auto is_continuation = [](char byte) { return (byte & 0xC0) == 0x80; };
    const auto start = text.end() - static_cast<ptrdiff_t>(most - kCut.size());
    return text.replace(text.begin(), std::find_if_not(start, text.end(), is_continuation), kCut);
}

bool has_framework_name(std::string_view name) {
    constexpr auto kPrefixes = std::to_array<std::string_view>(
        {"System.", "Microsoft.AspNetCore.", "Microsoft.Extensions.", "Microsoft.CSharp.",
         "Microsoft.Win32.", "Microsoft.VisualBasic.", "Microsoft.Net.Http.",
         "Microsoft.JSInterop.", "mscorlib.", "netstandard."});
    return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

std::string member_name(std::string_view csharp_name) {
    const size_t operator_at = csharp_name.find("operator ");
    if (operator_at != std::string_view::npos) {
        return std::string(csharp_name.substr(operator_at));
    }
    std::string plain;
    clr::append_without_type_arguments(plain, csharp_name);
    size_t dot = plain.rfind('.');
    if (dot != std::string::npos && dot > 0 &&
        std::ranges::count(clr::kAccessors, plain.substr(dot + 1)) != 0) {
        dot = plain.rfind('.', dot - 1);
    }
    return plain.substr(dot + 1);
}

} // namespace clrscope::symbols
