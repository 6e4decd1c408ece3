#include "symbols/metadata_text.h"

#include "clr/signatures.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

using clr::make_token;
using clr::read_compressed;
using clr::row_of;
using clr::Table;
using clr::table_of;
namespace element = clr::element;

constexpr unsigned kDeepest = 32;
constexpr size_t kLongestText = 65'536;

constexpr std::array<std::string_view, 0x1D> kPrimitives{"",           "void",
                                                         "bool",       "char",
                                                         "int8",       "uint8",
                                                         "int16",      "uint16",
                                                         "int32",      "uint32",
                                                         "int64",      "uint64",
                                                         "float32",    "float64",
                                                         "string",     "",
                                                         "",           "",
                                                         "",           "",
                                                         "",           "",
                                                         "typedref",   "",
                                                         "native int", "native uint",
                                                         "",           "",
                                                         "object"};

class Signature {
public:
    Signature(Bytes bytes, const MetadataText* tokens, unsigned depth,
              MetadataText::TypeNames name_of = format_address)
        : in_(bytes), tokens_(tokens), depth_(depth), name_of_(std::move(name_of)) {}

    std::string type() {
        if (++depth_ > kDeepest || ++steps_ > kLongestText) {
            in_.fail();
        }
        std::string text = plain_type(in_.byte());
        --depth_;
        return text;
    }

    std::vector<std::string> types(uint32_t count) {
        std::vector<std::string> all;
        while (all.size() < count && in_.ok()) {
            all.push_back(type());
        }
        return all;
    }

    // After a byte that tells what they are.
    std::optional<std::vector<std::string>> list(uint8_t kind) {
        const bool is_right = in_.byte() == kind;
        auto all = types(is_right ? read_compressed(in_) : 0);
        return is_right && in_.ok() ? std::optional(std::move(all)) : std::nullopt;
    }

    IlToken member(const std::string& name) {
        constexpr uint8_t kField = 0x06;
        constexpr uint8_t kHasThis = 0x20;
        constexpr uint8_t kThisIsListed = 0x40;
        const uint8_t flags = in_.byte();
        if (flags == kField) {
            return {IlOperand::Field, type() + " " + name};
        }
        if ((flags & clr::kGenericMethod) != 0) {
            read_compressed(in_);
        }
        const uint32_t count = read_compressed(in_);
        const std::string result = type();
        IlToken token{IlOperand::Method,
                      fmt::format("{}{} {}({})", (flags & kHasThis) != 0 ? "instance " : "", result,
                                  name, fmt::join(types(count), ", "))};
        if (in_.ok()) {
            token.shape = {count, (flags & (kHasThis | kThisIsListed)) == kHasThis,
                           result != "void"};
        }
        return token;
    }

private:
    std::string named_type() {
        constexpr std::array kTables{Table::TypeDef, Table::TypeRef, Table::TypeSpec,
                                     Table::Module};
        const uint32_t coded = read_compressed(in_);
        const uint32_t token = make_token(kTables[coded % 4], row_of(coded / 4));
        return tokens_ != nullptr ? tokens_->token(token, depth_).text
                                  : fmt::format("{:#010x}", token);
    }

    std::string plain_type(uint8_t kind) {
        switch (kind) {
        case element::Pointer:
            return type() + "*";
        case element::Reference:
            return type() + "&";
        case element::Vector:
            return type() + "[]";
        case element::Pinned:
            return type() + " pinned";
        case element::Sentinel:
            return "..., " + type();
        case element::ValueType:
        case element::Class:
            return named_type();
        case element::TypeParameter:
            return fmt::format("!{}", read_compressed(in_));
        case element::MethodParameter:
            return fmt::format("!!{}", read_compressed(in_));
        case element::RequiredModifier:
        case element::OptionalModifier:
            read_compressed(in_);
            return type();
        case element::FunctionPointer:
            return "method " + member("*").text;
        case element::ByAddress:
            return name_of_(in_.fixed<Address>());
        case element::Array:
        case element::Instantiation: {
            const std::string base = type();
            return kind == element::Array
                       ? base + array_shape(in_)
                       : fmt::format("{}<{}>", base, fmt::join(types(read_compressed(in_)), ", "));
        }
        default:
            if (kind >= kPrimitives.size() || kPrimitives[kind].empty()) {
                in_.fail();
                return "?";
            }
            return std::string(kPrimitives[kind]);
        }
    }

    ByteReader in_;
    const MetadataText* tokens_;
    unsigned depth_;
    MetadataText::TypeNames name_of_;
    size_t steps_ = 0;
};

IlToken as_signature(IlToken token) {
    token.kind = IlOperand::Signature;
    return token;
}

} // namespace

std::string quoted_literal(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        quoted.append(letter == '"' || letter == '\\' ? 1 : 0, '\\').push_back(letter);
    }
    return quoted + '"';
}

std::vector<uint8_t> blob_bytes(Memory& memory, const clr::Metadata& metadata, uint32_t index,
                                size_t most) {
    const clr::Region region = metadata.blob(index);
    std::vector<uint8_t> bytes(std::min<size_t>(region.size, most));
    bytes.resize(memory.read_some(region.address, bytes));
    return bytes;
}

std::string array_shape(ByteReader& in) {
    const uint32_t rank = std::clamp(read_compressed(in), 1U, kDeepest);
    for (int list = 0; list < 2; ++list) {
        for (uint32_t count = read_compressed(in); count > 0 && in.ok(); --count) {
            read_compressed(in);
        }
    }
    return fmt::format("[{}]", std::string(rank - 1, ','));
}

std::vector<uint8_t> MetadataText::blob(Table table, uint32_t row, size_t column) const {
    return blob_bytes(*memory_, *metadata_, metadata_->cell(table, row, column), kLongestText);
}

std::string MetadataText::user_string(uint32_t index) const {
    const clr::Region region = metadata_->user_string(index);
    std::u16string text(std::min<size_t>(region.size / 2, kLongestText), u'\0');
    return region.size != 0 && memory_->read(region.address, text.data(), text.size() * 2)
               ? quoted_literal(to_utf8(text))
               : "";
}

uint32_t MetadataText::owner_of(uint32_t token) const {
    constexpr std::array kParents{Table::TypeDef,  Table::TypeRef, Table::Module, Table::MethodDef,
                                  Table::TypeSpec, Table::Module,  Table::Module, Table::Module};
    if (table_of(token) == Table::MemberRef) {
        const uint32_t coded = metadata_->cell(Table::MemberRef, row_of(token), 0);
        const uint32_t parent = make_token(kParents[coded % 8], row_of(coded / 8));
        return table_of(parent) == Table::MethodDef ? owner_of(parent) : parent;
    }
    const size_t list = table_of(token) == Table::Field ? 4 : 5;
    return make_token(Table::TypeDef,
                      metadata_->rows_below(Table::TypeDef, list, row_of(token) + 1));
}

IlToken MetadataText::member(uint32_t token, const std::string& arguments, unsigned depth) const {
    const Table table = table_of(token);
    const size_t name_column = table == Table::MethodDef ? 3 : 1;
    return Signature(blob(table, row_of(token), name_column + 1), this, depth)
        .member(fmt::format("{}::{}{}", this->token(owner_of(token), depth + 1).text,
                            metadata_->name_of(token).view(), arguments));
}

IlToken MetadataText::token(uint32_t token, unsigned depth) const {
    constexpr uint8_t kTypeArguments = 0x0A;
    const Table table = table_of(token);
    const uint32_t row = row_of(token);
    if (table == Table::UserString) {
        std::string text = user_string(row);
        return {text.empty() ? IlOperand::None : IlOperand::String, std::move(text)};
    }
    if (depth > kDeepest || !metadata_->has(token)) {
        return {};
    }
    switch (table) {
    case Table::TypeDef:
    case Table::TypeRef:
        return {IlOperand::Type,
                fmt::format("{}", fmt::join(nested_names(*metadata_, token), "/"))};
    case Table::TypeSpec:
        return {IlOperand::Type, Signature(blob(table, row, 0), this, depth).type()};
    case Table::Field:
    case Table::MethodDef:
    case Table::MemberRef:
        return member(token, "", depth);
    case Table::MethodSpec: {
        const uint32_t coded = metadata_->cell(table, row, 0);
        const auto arguments = Signature(blob(table, row, 1), this, depth).list(kTypeArguments);
        return member(
            make_token(coded % 2 == 0 ? Table::MethodDef : Table::MemberRef, row_of(coded / 2)),
            fmt::format("<{}>", fmt::join(arguments.value_or(std::vector<std::string>()), ", ")),
            depth);
    }
    case Table::StandAloneSig:
        return as_signature(Signature(blob(table, row, 0), this, depth).member(""));
    default:
        return {};
    }
}

std::optional<std::vector<std::string>> MetadataText::locals(uint32_t token) const {
    if (token == 0) {
        return std::vector<std::string>();
    }
    return table_of(token) == Table::StandAloneSig
               ? Signature(blob(Table::StandAloneSig, row_of(token), 0), this, 0).list(clr::kLocals)
               : std::nullopt;
}

IlToken MetadataText::loose_signature(Bytes signature, const TypeNames& name_of) {
    return as_signature(Signature(signature, nullptr, 0, name_of).member(""));
}

std::optional<std::vector<std::string>> MetadataText::loose_locals(Bytes signature,
                                                                   const TypeNames& name_of) {
    return Signature(signature, nullptr, 0, name_of).list(clr::kLocals);
}

} // namespace clrscope::symbols
