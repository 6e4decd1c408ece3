#include "clr/metadata.h"

#include "clr/metadata_schema.h"

#include <ranges>

namespace clrscope::clr {
namespace {

constexpr uint32_t kMetadataMagic = 0x424A5342;
constexpr uint8_t kExtraHeaderWord = 0x40;

using RowCounts = std::array<uint32_t, 64>;

// Reads one count for each table in the 64-bit set at `set`, and returns the address after them.
Address read_row_counts(Memory& memory, Address set, Address counts, RowCounts& out) {
    const uint64_t present = memory.get<uint64_t>(set).value_or(0);
    for (size_t table = 0; table < out.size(); ++table) {
        if (((present >> table) & 1U) != 0) {
            out[table] = memory.get<uint32_t>(counts).value_or(0);
            counts += 4;
        }
    }
    return counts;
}

uint8_t column_width(uint8_t column, uint8_t wide_heaps, const RowCounts& rows) {
    bool wide = false;
    if (column < schema::U16) {
        wide = rows[column] > 0xFFFF;
    } else if (column >= schema::TypeDefOrRef) {
        const auto& coded = schema::kCodedIndexes[column - schema::TypeDefOrRef];
        for (size_t table = 0; table < rows.size(); ++table) {
            wide = wide || (((coded.tables >> table) & 1U) != 0 &&
                            rows[table] >= (0x10000U >> coded.tag_bits));
        }
    } else if (column >= schema::Str) {
        wide = ((wide_heaps >> static_cast<unsigned>(column - schema::Str)) & 1) != 0;
    } else {
        wide = column == schema::U32;
    }
    return wide ? 4 : 2;
}

} // namespace

uint32_t read_compressed(ByteReader& reader) {
    const uint32_t first = reader.byte();
    if (first < 0x80) {
        return first;
    }
    uint32_t value = ((first & 0x3FU) << 8U) | reader.byte();
    if (first >= 0xC0) {
        value = (value << 8U) | reader.byte();
        value = (value << 8U) | reader.byte();
    }
    return value;
}

int32_t read_signed_compressed(ByteReader& reader) {
    const size_t start = reader.position();
    const uint32_t rotated = read_compressed(reader);
    const size_t width = reader.position() - start;
    const auto value = static_cast<int32_t>(rotated >> 1U);
    if ((rotated & 1U) == 0) {
        return value;
    }
    if (width == 4) {
        return value - 0x10000000;
    }
    return value - (width == 2 ? 0x2000 : 0x40);
}

std::optional<Metadata> Metadata::open(Memory& memory, Region root) {
    Metadata metadata;
    metadata.memory_ = &memory;
    Region tables;
    if (!metadata.read_streams(root, tables) || !metadata.read_tables(tables)) {
        return std::nullopt;
    }
    return metadata;
}

bool Metadata::read_streams(Region root, Region& tables) {
    std::array<uint8_t, 1024> head{};
    ByteReader reader(Bytes(head).first(memory_->read_some(root.address, head)));
    if (reader.fixed<uint32_t>() != kMetadataMagic) {
        return false;
    }
    reader.take(8);
    reader.take(reader.fixed<uint32_t>() + 2ULL); // version text, flags
    for (auto count = reader.fixed<uint16_t>(); count > 0 && reader.ok(); --count) {
        const auto offset = reader.fixed<uint32_t>();
        const Region stream{root.address + offset, reader.fixed<uint32_t>()};
        const std::string_view name = reader.zero_terminated();
        reader.take(3 - name.size() % 4);
        if (uint64_t{offset} + stream.size > root.size) {
            return false;
        }
        if (name == "#~" || name == "#-") {
            tables = stream;
        } else if (name == "#Strings") {
            strings_ = stream;
        } else if (name == "#Blob") {
            blobs_ = stream;
        } else if (name == "#US") {
            user_strings_ = stream;
        } else if (name == "#GUID") {
            guids_ = stream;
        } else if (name == "#Pdb") {
            pdb_ = stream;
        }
    }
    return reader.ok() && tables.size != 0;
}

bool Metadata::read_tables(Region tables) {
    RowCounts own{};
    const uint8_t wide_heaps = memory_->get<uint8_t>(tables.address + 6).value_or(0);
    Address at = read_row_counts(*memory_, tables.address + 8, tables.address + 24, own);
    at += (wide_heaps & kExtraHeaderWord) != 0 ? 4 : 0;

    // The width of a PDB's indexes depends on the tables of its assembly as well.
    RowCounts indexed = own;
    if (pdb_.size != 0) {
        read_row_counts(*memory_, pdb_.address + 24, pdb_.address + 32, indexed);
    }
    for (size_t number = 0; number < kTableCount; ++number) {
        TableLayout& table = tables_[number];
        table.start = at;
        table.rows = own[number];
        const auto& columns = schema::kTables[number];
        for (size_t column = 0; column < columns.size() && columns[column] != schema::End;
             ++column) {
            table.row_size += column_width(columns[column], wide_heaps, indexed);
            table.offsets[column + 1] = table.row_size;
        }
        at += uint64_t{table.rows} * table.row_size;
    }
    return at <= tables.address + tables.size;
}

bool Metadata::has(uint32_t token) const {
    return (token >> 24U) < kTableCount && row_of(token) - 1 < rows(table_of(token));
}

uint32_t Metadata::cell(Table table, uint32_t row, size_t column) const {
    const TableLayout& layout = tables_[static_cast<size_t>(table)];
    uint32_t value = 0;
    if (row - 1 < layout.rows) {
        memory_->read(layout.start + uint64_t{row - 1} * layout.row_size + layout.offsets[column],
                      &value, layout.offsets[column + 1] - layout.offsets[column]);
    }
    return value;
}

uint32_t Metadata::rows_below(Table table, size_t column, uint32_t value) const {
    const auto all = std::views::iota(0U, rows(table));
    const auto is_below = [&](uint32_t index) { return cell(table, index + 1, column) < value; };
    return static_cast<uint32_t>(std::ranges::partition_point(all, is_below) - all.begin());
}

std::pair<uint32_t, uint32_t> Metadata::members(uint32_t type_row, Table table) const {
    const size_t column = table == Table::Field ? 4 : 5;
    return {cell(Table::TypeDef, type_row, column), type_row < rows(Table::TypeDef)
                                                        ? cell(Table::TypeDef, type_row + 1, column)
                                                        : rows(table) + 1};
}

void Metadata::string(uint32_t index, ShortText<1023>& out) const {
    out.clear();
    std::array<uint8_t, 64> piece{};
    for (uint64_t at = index; at < strings_.size && !out.full(); at += piece.size()) {
        const Bytes got = Bytes(piece).first(memory_->read_some(strings_.address + at, piece));
        const auto length = static_cast<size_t>(std::ranges::find(got, 0) - got.begin());
        out.append(text_of(got.first(length)));
        if (length < piece.size()) {
            break;
        }
    }
}

ShortText<1023> Metadata::name_of(uint32_t token) const {
    const Table table = table_of(token);
    const size_t column = table == Table::MethodDef || table == Table::GenericParam ? 3 : 1;
    ShortText<1023> name;
    string(cell(table, row_of(token), column), name);
    return name;
}

uint32_t Metadata::find_member(uint32_t type, Table table, std::string_view name) const {
    for (auto [row, end] = members(row_of(type), table); row < end; ++row) {
        if (name_of(make_token(table, row)).view() == name) {
            return make_token(table, row);
        }
    }
    return 0;
}

Region Metadata::sized(Region heap, uint32_t index) const {
    std::array<uint8_t, 4> head{};
    ByteReader reader(Bytes(head).first(memory_->read_some(heap.address + index, head)));
    const uint32_t size = read_compressed(reader);
    const uint64_t start = index + reader.position();
    if (!reader.ok() || start + size > heap.size) {
        return {};
    }
    return {heap.address + start, size};
}

Guid Metadata::guid(uint32_t index) const {
    if (index - 1 >= guids_.size / sizeof(Guid)) {
        return {};
    }
    return memory_->get<Guid>(guids_.address + (index - 1) * sizeof(Guid)).value_or(Guid{});
}

std::optional<PdbId> Metadata::pdb_id() const {
    return pdb_.size >= sizeof(PdbId) ? memory_->get<PdbId>(pdb_.address) : std::nullopt;
}

} // namespace clrscope::clr
