#include "symbols/assembly_file.h"

#include "clr/name_source.h"
#include "support/text.h"
#include "symbols/portable_pdb.h"

#include <zlib.h>

#include <bit>

namespace clrscope::symbols {
namespace {

using clr::make_token;
using clr::row_of;
using clr::Table;
using clr::table_of;

constexpr uint32_t kLargestIl = 4U << 20U;
constexpr size_t kDeepestNesting = 16;

std::optional<std::string> inflate_raw(Bytes packed, uint32_t size) {
    std::string plain(size, '\0');
    z_stream stream{};
    stream.next_in = packed.data();
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = size;
    const bool whole =
        inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return whole ? std::optional(std::move(plain)) : std::nullopt;
}

std::vector<RawArgument> parameters_of(const clr::TableNames& names, uint32_t owner) {
    std::vector<RawArgument> parameters;
    clr::Name name;
    for (uint32_t index = 0; index < 32 && names.generic_parameter(owner, index, name); ++index) {
        parameters.push_back({std::string(name.view()), {}});
    }
    return parameters;
}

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
    return assembly;
}

std::string AssemblyFile::mvid() const {
    return to_hex(std::bit_cast<std::array<uint8_t, 16>>(metadata_.mvid()));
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

uint32_t AssemblyFile::without_instantiation(uint32_t token) const {
    if (table_of(token) != Table::MethodSpec) {
        return token;
    }
    const uint32_t coded = metadata_.cell(Table::MethodSpec, row_of(token), 0);
    return make_token((coded & 1U) == 0 ? Table::MethodDef : Table::MemberRef, row_of(coded >> 1U));
}

uint32_t AssemblyFile::definition_of(uint32_t token) const {
    const uint32_t method = without_instantiation(token);
    return table_of(method) == Table::MethodDef ? method : 0;
}

bool AssemblyFile::forbids_inlining(uint32_t definition) const {
    constexpr uint32_t kNoInlining = 0x8;
    return (metadata_.cell(Table::MethodDef, row_of(definition), 1) & kNoInlining) != 0;
}

uint32_t AssemblyFile::type_of_reference(uint32_t member_row) {
    constexpr uint32_t kParentIsTypeSpec = 4;
    constexpr uint8_t kGenericInstance = 0x15;
    uint32_t coded = metadata_.cell(Table::MemberRef, member_row, 0);
    uint32_t kind = coded & 7U;
    uint32_t row = coded >> 3U;
    if (kind == kParentIsTypeSpec) {
        std::array<uint8_t, 6> signature{};
        memory_.read_some(metadata_.blob(metadata_.cell(Table::TypeSpec, row, 0)).address,
                          signature);
        ByteReader reader(Bytes(signature).subspan(2));
        coded = signature[0] == kGenericInstance ? clr::read_compressed(reader) : 0;
        kind = coded & 3U;
        row = coded >> 2U;
    }
    return kind > 1 ? 0 : make_token(kind == 0 ? Table::TypeDef : Table::TypeRef, row_of(row));
}

std::string AssemblyFile::method_name(uint32_t token) const {
    const uint32_t method = without_instantiation(token);
    const bool defined = table_of(method) == Table::MethodDef;
    clr::Name name;
    if (defined || table_of(method) == Table::MemberRef) {
        metadata_.string(metadata_.cell(table_of(method), row_of(method), defined ? 3 : 1), name);
    }
    return std::string(name.view());
}

RawMethod AssemblyFile::method(uint32_t token) {
    const uint32_t method = without_instantiation(token);
    const clr::TableNames names(metadata_);
    RawMethod raw{{}, method_name(method), {}};
    clr::Name name;
    uint32_t type = 0;
    if (table_of(method) == Table::MethodDef) {
        type = names.method(method, name);
        raw.arguments = parameters_of(names, method);
    } else if (table_of(method) == Table::MemberRef) {
        type = type_of_reference(row_of(method));
    }
    raw.owner.arguments = parameters_of(names, type);
    while (row_of(type) != 0 && raw.owner.names.size() < kDeepestNesting) {
        type = names.type(type, name);
        raw.owner.names.emplace(raw.owner.names.begin(), name.view());
    }
    return raw;
}

} // namespace clrscope::symbols
