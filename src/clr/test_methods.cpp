#include "clr/test_methods.h"

#include "base/key_map.h"
#include "clr/name_source.h"

#include <algorithm>

namespace clrscope::clr {
namespace {

constexpr std::array<std::string_view, 5> kFrameworks{
    "xunit", "Xunit", "nunit.framework", "MSTest.",
    "Microsoft.VisualStudio.TestPlatform.TestFramework"};
constexpr std::array<std::string_view, 6> kTestAttributeEndings{
    "FactAttribute",     "TheoryAttribute",         "TestAttribute",
    "TestCaseAttribute", "TestCaseSourceAttribute", "TestMethodAttribute"};
constexpr std::string_view kStateMachineAttribute = "AsyncStateMachineAttribute";

Name text_in(const Metadata& metadata, Table table, uint32_t row, size_t column) {
    Name text;
    metadata.string(metadata.cell(table, row, column), text);
    return text;
}

Name simple_name_of(const Metadata& metadata, Token type) {
    return text_in(metadata, table_of(type), row_of(type), 1);
}

bool refers_to_framework(const Metadata& metadata) {
    constexpr size_t kNameColumn = 6;
    for (uint32_t row = 1; row <= metadata.rows(Table::AssemblyRef); ++row) {
        const Name name = text_in(metadata, Table::AssemblyRef, row, kNameColumn);
        if (std::ranges::any_of(kFrameworks,
                                [&](auto each) { return name.view().starts_with(each); })) {
            return true;
        }
    }
    return false;
}

// From an index with a type definition at tag 0 and a reference at 1. Zero for any other.
Token type_in(uint32_t coded, unsigned tag_bits) {
    const uint32_t tag = coded % (1U << tag_bits);
    const uint32_t row = coded >> tag_bits;
    return tag > 1 || row == 0 ? 0 : make_token(tag == 0 ? Table::TypeDef : Table::TypeRef, row);
}

Token class_of_attribute(const Metadata& metadata, uint32_t row) {
    constexpr uint32_t kIsDefinition = 2;
    const uint32_t constructor = metadata.cell(Table::CustomAttribute, row, 1);
    Name name;
    return constructor % 8 == kIsDefinition
               ? TableNames(metadata).method(make_token(Table::MethodDef, constructor / 8), name)
               : type_in(metadata.cell(Table::MemberRef, constructor / 8, 0), 3);
}

// For a class of this assembly, the first base from another one decides.
bool marks_a_test(const Metadata& metadata, Token type) {
    constexpr size_t kDeepestClass = 16;
    for (size_t depth = 0; table_of(type) == Table::TypeDef && depth < kDeepestClass; ++depth) {
        type = type_in(metadata.cell(Table::TypeDef, row_of(type), 3), 2);
    }
    return table_of(type) == Table::TypeRef &&
           is_test_attribute(simple_name_of(metadata, type).view());
}

uint64_t key_of_nested(uint32_t enclosing_row, std::string_view name) {
    uint64_t key = enclosing_row;
    for (const char letter : name) {
        key = (key ^ static_cast<uint8_t>(letter)) * 0x100000001B3ULL + (key >> 32U);
    }
    return key | 1U;
}

// The attribute has the name of the machine's class, which is nested in the method's own.
Token move_next_of(Memory& memory, const Metadata& metadata, KeyMap<uint32_t>& nested, Token method,
                   uint32_t attribute) {
    const Region blob = metadata.blob(metadata.cell(Table::CustomAttribute, attribute, 2));
    std::array<uint8_t, 2048> bytes{};
    const size_t size = memory.read_some(
        blob.address, std::span(bytes).first(std::min<size_t>(blob.size, bytes.size())));
    ByteReader fields(Bytes(bytes).first(size));
    fields.fixed<uint16_t>(); // the prolog
    std::string_view machine = text_of(fields.take(read_compressed(fields)));
    machine.remove_prefix(machine.rfind('+') + 1);
    Name name;
    const Token owner = TableNames(metadata).method(method, name);
    const uint32_t* row = nested.find(key_of_nested(row_of(owner), machine));
    return row != nullptr ? metadata.find_member(make_token(Table::TypeDef, *row), Table::MethodDef,
                                                 "MoveNext")
                          : 0;
}

} // namespace

bool is_test_attribute(std::string_view name) {
    return std::ranges::any_of(kTestAttributeEndings,
                               [&](auto each) { return name.ends_with(each); });
}

void find_test_methods(Memory& memory, const Metadata& metadata, Vec<TestMethod>& out) {
    if (!refers_to_framework(metadata)) {
        return;
    }
    KeyMap<uint32_t> nested;
    for (uint32_t row = 1; row <= metadata.rows(Table::NestedClass); ++row) {
        const uint32_t type = metadata.cell(Table::NestedClass, row, 0);
        nested.put(key_of_nested(metadata.cell(Table::NestedClass, row, 1),
                                 text_in(metadata, Table::TypeDef, type, 1).view()),
                   type);
    }
    // The rows are sorted by their owner, and a method has the tag zero.
    constexpr uint32_t kOwnerKinds = 32;
    const uint32_t rows = metadata.rows(Table::CustomAttribute);
    for (uint32_t row = 1; row <= rows;) {
        const uint32_t owner = metadata.cell(Table::CustomAttribute, row, 0);
        const bool is_method = owner % kOwnerKinds == 0;
        bool is_test = false;
        uint32_t machine = 0;
        for (; row <= rows && metadata.cell(Table::CustomAttribute, row, 0) == owner; ++row) {
            if (const Token type = is_method ? class_of_attribute(metadata, row) : 0) {
                is_test = is_test || marks_a_test(metadata, type);
                machine =
                    simple_name_of(metadata, type).view() == kStateMachineAttribute ? row : machine;
            }
        }
        // An abstract one has no body.
        if (is_test && metadata.cell(Table::MethodDef, owner / kOwnerKinds, 0) != 0) {
            const Token method = make_token(Table::MethodDef, owner / kOwnerKinds);
            out.push({method,
                      machine != 0 ? move_next_of(memory, metadata, nested, method, machine) : 0});
        }
    }
}

} // namespace clrscope::clr
