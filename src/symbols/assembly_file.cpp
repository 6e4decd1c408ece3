#include "symbols/assembly_file.h"

#include "support/text.h"
#include "symbols/inflate.h"
#include "symbols/portable_pdb.h"

#include <bit>

namespace clrscope::symbols {
namespace {

using clr::row_of;
using clr::Table;

constexpr uint32_t kLargestIl = 4U << 20U;

} // namespace

std::unique_ptr<AssemblyFile> AssemblyFile::open(Fd file) {
    auto assembly = std::make_unique<AssemblyFile>(std::move(file));
    CachedMemory& memory = assembly->memory_;
    const auto image =
        memory ? clr::PeImage::open(memory, 0, clr::PeImage::Layout::File) : std::nullopt;
    const auto region = image ? image->metadata() : std::nullopt;
    const auto metadata = region ? clr::Metadata::open(memory, *region) : std::nullopt;
    if (!image || !metadata) {
        return nullptr;
    }
    assembly->image_ = *image;
    assembly->metadata_ = *metadata;
    assembly->code_.emplace(memory, *metadata,
                            [own = assembly.get()](uint32_t token) { return own->il_of(token); });
    return assembly;
}

std::string AssemblyFile::mvid() const {
    return to_hex(std::bit_cast<std::array<uint8_t, 16>>(metadata_.mvid()));
}

std::string AssemblyFile::pdb_id() const {
    const auto reference = image_.pdb_reference();
    return reference ? to_hex(reference->id) : "";
}

std::string AssemblyFile::pdb_checksum() {
    constexpr size_t kLongest = 128;
    const clr::Region region = image_.pdb_checksum().value_or(clr::Region{});
    std::vector<uint8_t> bytes(std::min<size_t>(region.size, kLongest));
    ByteReader reader(Bytes(bytes).first(file_.read_some(region.address, bytes)));
    const std::string_view algorithm = reader.zero_terminated();
    return algorithm == "SHA256" || algorithm == "SHA384" || algorithm == "SHA512"
               ? std::string(algorithm) + ":" + to_hex(reader.take(reader.remaining()))
               : "";
}

std::optional<std::string> AssemblyFile::embedded_pdb() {
    const clr::Region region = image_.embedded_pdb().value_or(clr::Region{});
    std::vector<uint8_t> bytes(region.size <= kLargestPdb ? region.size : 0);
    ByteReader reader(Bytes(bytes).first(file_.read_some(region.address, bytes)));
    const bool marked = text_of(reader.take(4)) == "MPDB";
    const auto size = reader.fixed<uint32_t>();
    if (!marked || size > kLargestPdb) {
        return std::nullopt;
    }
    return inflate_raw(reader.take(reader.remaining()), size);
}

std::vector<uint8_t> AssemblyFile::il_of(uint32_t method_token) {
    constexpr uint8_t kTinyHeader = 2;
    const uint32_t rva = metadata_.cell(Table::MethodDef, row_of(method_token), 0);
    const auto header = rva != 0 ? image_.address_of(rva) : std::nullopt;
    if (!header) {
        return {};
    }
    const uint32_t flags = memory_.get<uint16_t>(*header).value_or(0);
    const bool tiny = (flags & 3U) == kTinyHeader;
    const uint32_t size =
        tiny ? (flags & 0xFFU) >> 2U : memory_.get<uint32_t>(*header + 4).value_or(0);
    std::vector<uint8_t> il(size <= kLargestIl ? size : 0);
    il.resize(memory_.read_some(*header + (tiny ? 1 : (flags >> 12U) * 4), il));
    return il;
}

} // namespace clrscope::symbols
