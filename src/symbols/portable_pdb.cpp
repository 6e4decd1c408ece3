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

std::vector<PortablePdb::Point> PortablePdb::read_points(const clr::Metadata& metadata,
                                                         uint32_t row) {
    ByteReader in(blob(metadata, metadata.cell(Table::MethodDebugInformation, row, 1)));
    clr::read_compressed(in); // signature of the locals
    const uint32_t only = metadata.cell(Table::MethodDebugInformation, row, 0);
    Point point{0, 0, document(metadata, only != 0 ? only : clr::read_compressed(in))};
    std::vector<Point> points;
    for (bool first = true; !in.at_end(); first = false) {
        const uint32_t step = clr::read_compressed(in);
        if (step == 0 && !first) {
            point.file = document(metadata, clr::read_compressed(in));
            continue;
        }
        point.il_offset += std::min(step, UINT32_MAX - point.il_offset);
        const uint32_t line_span = clr::read_compressed(in);
        if (clr::read_compressed(in) == 0 && line_span == 0) {
            continue; // hidden: code that the compiler made up
        }
        point.line += point.line == 0 ? clr::read_compressed(in)
                                      : static_cast<uint32_t>(clr::read_signed_compressed(in));
        clr::read_compressed(in); // column
        if (point.file != nullptr) {
            points.push_back(point);
        }
    }
    return in.ok() ? points : std::vector<Point>();
}

std::map<uint32_t, std::string> PortablePdb::local_names(uint32_t method_token,
                                                         uint32_t il_offset) const {
    constexpr Table kScopes = Table::LocalScope, kVariables = Table::LocalVariable;
    constexpr size_t kFirstVariable = 2, kStart = 4, kLength = 5;
    std::map<uint32_t, std::string> names;
    if (!metadata_) {
        return names;
    }
    const clr::Metadata& tables = *metadata_;
    const uint32_t method = clr::row_of(method_token);
    for (uint32_t scope = tables.rows_below(kScopes, 0, method) + 1;
         scope <= tables.rows(kScopes) && tables.cell(kScopes, scope, 0) == method; ++scope) {
        if (il_offset < kEpilogue && il_offset - tables.cell(kScopes, scope, kStart) >=
                                         tables.cell(kScopes, scope, kLength)) {
            continue;
        }
        const uint32_t end = scope < tables.rows(kScopes)
                                 ? tables.cell(kScopes, scope + 1, kFirstVariable)
                                 : UINT32_MAX;
        for (uint32_t row = tables.cell(kScopes, scope, kFirstVariable);
             row < end && row <= tables.rows(kVariables); ++row) {
            ShortText<1023> name;
            tables.string(tables.cell(kVariables, row, 2), name);
            names[tables.cell(kVariables, row, 1)] = name.view();
        }
    }
    return names;
}

// The last visible sequence point at or before the offset; before the first one, the first.
SourceLine PortablePdb::line_at(uint32_t method_token, uint32_t il_offset) {
    const auto [place, is_new] = points_.try_emplace(clr::row_of(method_token));
    if (is_new && metadata_) {
        place->second = read_points(*metadata_, place->first);
    }
    const std::vector<Point>& points = place->second;
    const auto differs = [&](const Point& each) { return each.line != points[0].line; };
    // Without an offset, the line is known only of a method that has no other.
    if (points.empty() || (il_offset == kNoIlOffset && std::ranges::any_of(points, differs))) {
        return {};
    }
    const auto after = std::ranges::upper_bound(points, il_offset == kPrologue ? 0 : il_offset, {},
                                                &Point::il_offset);
    const Point& found = after != points.begin() ? after[-1] : points[0];
    return {found.file, found.line};
}

} // namespace clrscope::symbols
