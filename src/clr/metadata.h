#pragma once

// The tables and heaps of ECMA-335 metadata, which assemblies and portable PDBs share.

#include "base/bytes.h"
#include "clr/com.h"
#include "clr/pe_image.h"

namespace clrscope::clr {

enum class Table : uint8_t {
    Module = 0x00,
    TypeRef = 0x01,
    TypeDef = 0x02,
    Field = 0x04,
    MethodPtr = 0x05,
    MethodDef = 0x06,
    Param = 0x08,
    MemberRef = 0x0A,
    Constant = 0x0B,
    CustomAttribute = 0x0C,
    ClassLayout = 0x0F,
    StandAloneSig = 0x11,
    TypeSpec = 0x1B,
    ImplMap = 0x1C,
    Assembly = 0x20,
    AssemblyRef = 0x23,
    NestedClass = 0x29,
    GenericParam = 0x2A,
    MethodSpec = 0x2B,
    Document = 0x30,
    MethodDebugInformation = 0x31,
    LocalScope = 0x32,
    LocalVariable = 0x33,
    CustomDebugInformation = 0x37,
    UserString = 0x70, // no table: its tokens are offsets in a heap
};

constexpr Table table_of(uint32_t token) {
    return static_cast<Table>(token >> 24U);
}

constexpr uint32_t row_of(uint32_t token) {
    return token & 0xFFFFFFU;
}

constexpr uint32_t make_token(Table table, uint32_t row) {
    return (static_cast<uint32_t>(table) << 24U) | row;
}

// The unsigned and signed numbers of signatures and sequence points.
uint32_t read_compressed(ByteReader& reader);
int32_t read_signed_compressed(ByteReader& reader);

// Rows count from 1. Whatever is out of range reads as zero or empty.
class Metadata {
public:
    static std::optional<Metadata> open(Memory& memory, Region root);

    uint32_t rows(Table table) const { return tables_[static_cast<size_t>(table)].rows; }
    bool has(uint32_t token) const;
    uint32_t cell(Table table, uint32_t row, size_t column) const;
    // In a column sorted by value: the number of rows whose value is below `value`.
    uint32_t rows_below(Table table, size_t column, uint32_t value) const;
    // The first row, and the one after the last, of a type's fields or methods.
    std::pair<uint32_t, uint32_t> members(uint32_t type_row, Table table) const;

    void string(uint32_t index, ShortText<1023>& out) const;
    // Of a module, a field, a method, a member reference or a generic parameter.
    ShortText<1023> name_of(uint32_t token) const;
    ShortText<1023> module_name() const { return name_of(make_token(Table::Module, 1)); }
    // The token of the first of a type's fields or methods with this name, or zero.
    uint32_t find_member(uint32_t type, Table table, std::string_view name) const;
    Region blob(uint32_t index) const { return sized(blobs_, index); }
    Region user_string(uint32_t index) const { return sized(user_strings_, index); }
    Guid guid(uint32_t index) const;
    Guid mvid() const { return guid(cell(Table::Module, 1, 2)); }
    std::optional<PdbId> pdb_id() const;

private:
    static constexpr size_t kTableCount = 0x38;
    struct TableLayout {
        Address start = 0;
        uint32_t rows = 0;
        std::array<uint8_t, 10> offsets{}; // of each column, and then of the row's end
        uint8_t row_size = 0;
    };

    bool read_streams(Region root, Region& tables);
    bool read_tables(Region tables);
    Region sized(Region heap, uint32_t index) const;

    Memory* memory_ = nullptr;
    Region strings_;
    Region blobs_;
    Region user_strings_;
    Region guids_;
    Region pdb_;
    std::array<TableLayout, kTableCount> tables_{};
};

// Of a method's implementation flags: the runtime suspends it itself. Its IL returns the result of
// its task.
constexpr uint32_t kRuntimeAsync = 0x2000;

inline bool is_runtime_async(const Metadata& metadata, uint32_t method_row) {
    return (metadata.cell(Table::MethodDef, method_row, 1) & kRuntimeAsync) != 0;
}

// It has a body, and is no native or runtime code, no internal call, and not runtime async.
inline bool has_plain_il(const Metadata& metadata, uint32_t method_row) {
    constexpr uint32_t kNotPlain = 0x3 | 0x1000 | kRuntimeAsync;
    return metadata.cell(Table::MethodDef, method_row, 0) != 0 &&
           (metadata.cell(Table::MethodDef, method_row, 1) & kNotPlain) == 0;
}

} // namespace clrscope::clr
