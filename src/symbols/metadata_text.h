#pragma once

#include "clr/metadata.h"
#include "symbols/il_listing.h"

namespace clrscope::symbols {

// Tokens and signatures, spelt much as an IL assembler takes them.
class MetadataText {
public:
    MetadataText(Memory& memory, const clr::Metadata& metadata)
        : memory_(&memory), metadata_(&metadata) {}

    IlToken token(uint32_t token, unsigned depth = 0) const;
    // The types of a method's locals. Nothing if the token is not theirs.
    std::optional<std::vector<std::string>> locals(uint32_t token) const;

    // For signatures that are not in the metadata. `name_of` names a type by its address.
    using TypeNames = std::function<std::string(Address)>;
    static IlToken loose_signature(Bytes signature, const TypeNames& name_of);
    static std::optional<std::vector<std::string>> loose_locals(Bytes signature,
                                                                const TypeNames& name_of);

private:
    std::vector<uint8_t> blob(clr::Table table, uint32_t row, size_t column) const;
    std::string user_string(uint32_t index) const;
    IlToken member(uint32_t token, const std::string& arguments, unsigned depth) const;
    uint32_t owner_of(uint32_t token) const;

    Memory* memory_;
    const clr::Metadata* metadata_;
};

std::vector<uint8_t> blob_bytes(Memory& memory, const clr::Metadata& metadata, uint32_t index,
                                size_t most);
// Reads the shape of an array from a signature: "[,]".
std::string array_shape(ByteReader& in);

// In quotes, with escapes.
std::string quoted_literal(std::string_view text);

} // namespace clrscope::symbols
