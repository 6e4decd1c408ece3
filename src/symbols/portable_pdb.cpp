#include "symbols/portable_pdb.h"

#include "support/text.h"
#include "symbols/inflate.h"

namespace clrscope::symbols {
namespace {

using clr::Table;

constexpr size_t kLongestPath = 4096;

constexpr clr::Guid kEmbeddedSource = clr::guid(0x0E8A571B, 0x6926, 0x466E, 0xB4AD'8AB04611F5FE);
constexpr clr::Guid kSourceLink = clr::guid(0xCC110556, 0xA091, 0x4D38, 0x9FEC'25AB9A351A6A);

// What custom information belongs to: a row, with one of these tags in its low bits.
constexpr unsigned kParentTagBits = 5;
constexpr uint32_t kModuleTag = 7;
constexpr uint32_t kDocumentTag = 22;

} // namespace

PortablePdb::PortablePdb(std::string bytes)
    : bytes_(std::move(bytes)), memory_(bytes_of(bytes_)),
      metadata_(clr::Metadata::open(memory_, {0, static_cast<uint32_t>(bytes_.size())})) {}

std::unique_ptr<PortablePdb> PortablePdb::parse(std::string bytes, const std::string& id) {
    auto pdb = std::make_unique<PortablePdb>(std::move(bytes));
    const auto& metadata = pdb->metadata_;
    const auto own_id = metadata ? metadata->pdb_id() : std::nullopt;
    return own_id && to_hex(*own_id).starts_with(id) ? std::move(pdb) : nullptr;
}

Bytes PortablePdb::blob(const clr::Metadata& metadata, uint32_t index) const {
    const clr::Region region = metadata.blob(index);
    return bytes_of(bytes_).subspan(region.address, region.size);
}

// A path is a separator, and a list of blobs to join with it.
const SourceFile* PortablePdb::document(const clr::Metadata& metadata, uint32_t row) {
    if (row - 1 >= metadata.rows(Table::Document)) {
        return nullptr;
    }
    const auto [place, is_new] = documents_.try_emplace(row);
    SourceFile& file = place->second;
    if (is_new) {
        ByteReader parts(blob(metadata, metadata.cell(Table::Document, row, 0)));
        const auto separator = static_cast<char>(parts.byte());
        for (bool first = true; !parts.at_end() && file.path.size() < kLongestPath; first = false) {
            file.path.append(first || separator == '\0' ? 0 : 1, separator);
            file.path +=
                text_of(blob(metadata, clr::read_compressed(parts))).substr(0, kLongestPath);
        }
        const Bytes checksum = blob(metadata, metadata.cell(Table::Document, row, 2));
        file.checksum = checksum.size() <= 64 ? to_hex(checksum) : "";
    }
    return &file;
}

Bytes PortablePdb::custom_information(const clr::Metadata& metadata, uint32_t parent,
                                      const clr::Guid& kind) const {
    constexpr Table kTable = Table::CustomDebugInformation;
    for (uint32_t row = metadata.rows_below(kTable, 0, parent) + 1;
         row <= metadata.rows(kTable) && metadata.cell(kTable, row, 0) == parent; ++row) {
        if (metadata.guid(metadata.cell(kTable, row, 1)) == kind) {
            return blob(metadata, metadata.cell(kTable, row, 2));
        }
    }
    return {};
}

// It starts with its size if it is compressed, and else with zero.
std::optional<std::string> PortablePdb::embedded_source(const SourceFile& file) {
    for (uint32_t row = 1; metadata_ && row <= metadata_->rows(Table::Document); ++row) {
        if (*document(*metadata_, row) != file) {
            continue;
        }
        ByteReader in(
            custom_information(*metadata_, row << kParentTagBits | kDocumentTag, kEmbeddedSource));
        const auto size = in.fixed<uint32_t>();
        if (!in.ok() || size > kLargestSource) {
            break;
        }
        const Bytes stored = in.take(in.remaining());
        return size == 0 ? std::string(text_of(stored)) : inflate_raw(stored, size);
    }
    return std::nullopt;
}

std::string_view PortablePdb::source_link() const {
    return metadata_ ? text_of(custom_information(*metadata_, 1U << kParentTagBits | kModuleTag,
                                                  kSourceLink))
                     : "";
}

// The last visible sequence point at or before the offset; before the first one, the first.
SourceLine PortablePdb::line_at(uint32_t method_token, uint32_t il_offset) {
    if (!metadata_) {
        return {};
    }
    const clr::Metadata& metadata = *metadata_;
    const uint32_t wanted = il_offset == kPrologue ? 0 : il_offset;
    const uint32_t row = clr::row_of(method_token);
    ByteReader points(blob(metadata, metadata.cell(Table::MethodDebugInformation, row, 1)));
    clr::read_compressed(points); // signature of the locals
    uint32_t file = metadata.cell(Table::MethodDebugInformation, row, 0);
    file = file != 0 ? file : clr::read_compressed(points);

    SourceLine found;
    uint32_t offset = 0;
    uint32_t line = 0;
    for (bool first = true; !points.at_end(); first = false) {
        const uint32_t step = clr::read_compressed(points);
        if (step == 0 && !first) {
            file = clr::read_compressed(points);
            continue;
        }
        offset += step;
        if (offset > wanted && found.file != nullptr) {
            break;
        }
        const uint32_t line_span = clr::read_compressed(points);
        if (clr::read_compressed(points) == 0 && line_span == 0) {
            continue; // hidden: code that the compiler made up
        }
        line += line == 0 ? clr::read_compressed(points)
                          : static_cast<uint32_t>(clr::read_signed_compressed(points));
        clr::read_compressed(points); // column
        // Without an offset, the line is known only of a method that has no other.
        if (il_offset == kNoIlOffset && found.file != nullptr && found.line != line) {
            return {};
        }
        found = {document(metadata, file), line};
    }
    return points.ok() && found.file != nullptr ? found : SourceLine{};
}

} // namespace clrscope::symbols
