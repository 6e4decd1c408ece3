// elfutils does not build for Windows, so no ELF file is accepted. A recording has the names that
// were found where it was made.

#include "support/error.h"
#include "support/text.h"
#include "symbols/elf_symbols.h"
#include "symbols/native_image.h"

#include <mutex>

namespace clrscope::symbols {

bool has_build_id(const Fd&, const std::string&) {
    return false;
}

bool ElfSymbols::add_file(const Fd& file, const std::string&) {
    if (static std::once_flag once; file) {
        std::call_once(
            once, print_note,
            "the symbols of Linux libraries are not read on Windows. To name more native "
            "frames, run this command on Linux.");
    }
    return false;
}

bool ElfSymbols::add_own_vdso(const std::string&) {
    return false;
}

std::optional<std::string> ElfSymbols::name_at(uint64_t) const {
    return std::nullopt;
}

std::pair<std::string, uint32_t> ElfSymbols::line_at(uint64_t) const {
    return {};
}

std::optional<NativeImage> NativeImage::read(const Fd&) {
    return std::nullopt;
}

} // namespace clrscope::symbols
