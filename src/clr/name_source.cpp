#include "clr/name_source.h"

namespace clrscope::clr {
namespace {

constexpr size_t kGetTypeDefProps = 12;
constexpr size_t kGetMethodProps = 30;
constexpr size_t kGetNestedClassProps = 62;

// Values of the visibility bits from this one up mark a nested type.
constexpr uint32_t kVisibilityMask = 7;
constexpr uint32_t kFirstNestedVisibility = 2;
constexpr uint32_t kScopeIsTypeRef = 3;

using WideName = std::array<char16_t, 1024>;

} // namespace

Token TableNames::method(Token method, Name& name) const {
    metadata_->string(metadata_->cell(Table::MethodDef, row_of(method), 3), name);
    // Each type holds the first of its run of methods.
    const uint32_t owner = metadata_->rows_below(Table::TypeDef, 5, row_of(method) + 1);
    return owner == 0 ? 0 : make_token(Table::TypeDef, owner);
}

Token TableNames::type(Token type, Name& name) const {
    const Table table = table_of(type) == Table::TypeRef ? Table::TypeRef : Table::TypeDef;
    const uint32_t row = row_of(type);
    Name simple;
    metadata_->string(metadata_->cell(table, row, 1), simple);
    metadata_->string(metadata_->cell(table, row, 2), name);
    name.append(name.empty() ? "" : ".").append(simple.view());

    const uint32_t first_cell = metadata_->cell(table, row, 0);
    if (table == Table::TypeRef) {
        return (first_cell & 3U) == kScopeIsTypeRef ? make_token(table, first_cell >> 2U) : 0;
    }
    if ((first_cell & kVisibilityMask) < kFirstNestedVisibility) {
        return 0;
    }
    const uint32_t nesting = metadata_->rows_below(Table::NestedClass, 0, row) + 1;
    if (metadata_->cell(Table::NestedClass, nesting, 0) != row) {
        return 0;
    }
    return make_token(table, metadata_->cell(Table::NestedClass, nesting, 1));
}

bool TableNames::generic_parameter(Token owner, uint32_t index, Name& name) const {
    const uint32_t coded = (row_of(owner) << 1U) | (table_of(owner) == Table::MethodDef ? 1 : 0);
    const uint32_t row = metadata_->rows_below(Table::GenericParam, 2, coded) + 1 + index;
    if (coded < 2 || table_of(owner) == Table::TypeRef ||
        metadata_->cell(Table::GenericParam, row, 2) != coded) {
        return false;
    }
    metadata_->string(metadata_->cell(Table::GenericParam, row, 3), name);
    return true;
}

Token ImportNames::method(Token method, Name& name) const {
    WideName text{};
    Token owner = 0;
    uint32_t length = 0;
    if (import_) {
        import_.call(kGetMethodProps, method, &owner, text.data(), uint32_t{text.size()}, &length,
                     nullptr, nullptr, nullptr, nullptr, nullptr);
    }
    name.clear();
    name.append_utf16({text.data(), text.size()});
    return row_of(owner) == 0 ? 0 : owner;
}

Token ImportNames::type(Token type, Name& name) const {
    WideName text{};
    uint32_t length = 0;
    uint32_t flags = 0;
    Token enclosing = 0;
    if (import_) {
        import_.call(kGetTypeDefProps, type, text.data(), uint32_t{text.size()}, &length, &flags,
                     nullptr);
        if ((flags & kVisibilityMask) >= kFirstNestedVisibility) {
            import_.call(kGetNestedClassProps, type, &enclosing);
        }
    }
    name.clear();
    name.append_utf16({text.data(), text.size()});
    return enclosing;
}

} // namespace clrscope::clr
