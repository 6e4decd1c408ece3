#pragma once

#include "clr/metadata.h"
#include "symbols/frame.h"

#include <map>

namespace clrscope::symbols {

constexpr size_t kLargestPdb = size_t{512} << 20U;

constexpr size_t kLargestSource = size_t{16} << 20U;

// Source lines for the IL of one assembly.
class PortablePdb {
public:
    // Null unless the bytes are a portable PDB with this id, in hexadecimal.
    static std::unique_ptr<PortablePdb> parse(std::string bytes, const std::string& id);

    explicit PortablePdb(std::string bytes);
    PortablePdb(const PortablePdb&) = delete;
    PortablePdb& operator=(const PortablePdb&) = delete;
    ~PortablePdb() = default;

    // The file lives as long as this does.
    SourceLine line_at(uint32_t method_token, uint32_t il_offset);
    // Of the locals that are in scope there, by their numbers. Without an offset, of all.
    std::map<uint32_t, std::string> local_names(uint32_t method_token, uint32_t il_offset) const;
    // The file's bytes, if the compiler has embedded them.
    std::optional<std::string> embedded_source(const SourceFile& file);
    // The JSON that maps paths to addresses. Empty if there is none.
    std::string_view source_link() const;

private:
    struct Point {
        uint32_t il_offset = 0;
        uint32_t line = 0;
        const SourceFile* file = nullptr;
    };

    // The visible ones, in order. None if they are malformed.
    std::vector<Point> read_points(const clr::Metadata& metadata, uint32_t row);
    Bytes custom_information(const clr::Metadata& metadata, uint32_t parent,
                             const clr::Guid& kind) const;
    Bytes blob(const clr::Metadata& metadata, uint32_t index) const;
    const SourceFile* document(const clr::Metadata& metadata, uint32_t row);

    std::string bytes_;
    SpanMemory memory_;
    std::optional<clr::Metadata> metadata_;
    std::map<uint32_t, SourceFile> documents_;
    std::map<uint32_t, std::vector<Point>> points_; // by the row of a method
};

} // namespace clrscope::symbols
