#pragma once

#include "base/bytes.h"

#include <elf.h>

namespace clrscope {

// The GNU build id among the notes of one ELF segment or section, or nothing.
inline Bytes find_build_id(Bytes notes) {
    ByteReader reader(notes);
    while (!reader.at_end()) {
        const auto header = reader.fixed<Elf64_Nhdr>();
        const Bytes name = reader.take((header.n_namesz + 3ULL) & ~3ULL);
        const Bytes value = reader.take((header.n_descsz + 3ULL) & ~3ULL);
        if (reader.ok() && header.n_type == NT_GNU_BUILD_ID &&
            text_of(name) == std::string_view("GNU\0", 4)) {
            return value.first(header.n_descsz);
        }
    }
    return {};
}

} // namespace clrscope
