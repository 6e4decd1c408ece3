#include "runtime/dac/linux/symbol_versions.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <elf.h>

#include <map>

namespace clrscope::runtime {
namespace {

// Edits in place, which libelf does only for a file.
class LibraryBytes {
public:
    explicit LibraryBytes(std::string& bytes) : bytes_(&bytes) {}

    // Zeros beyond the end.
    template <class T> T get(uint64_t offset) const {
        return SpanMemory(bytes_of(*bytes_)).get<T>(offset).value_or(T{});
    }

    template <class T> void put(uint64_t offset, const T& value) {
        if (offset < bytes_->size() && sizeof value <= bytes_->size() - offset) {
            std::memcpy(&(*bytes_)[offset], &value, sizeof value);
        }
    }

    const char* text(uint64_t offset) const {
        return bytes_->c_str() + std::min<uint64_t>(offset, bytes_->size());
    }

    Elf64_Shdr section(uint64_t index) const {
        return get<Elf64_Shdr>(get<Elf64_Ehdr>(0).e_shoff + index * sizeof(Elf64_Shdr));
    }

    Elf64_Shdr section_of_type(uint32_t type) const {
        for (uint64_t index = 0; index < get<Elf64_Ehdr>(0).e_shnum; ++index) {
            if (const Elf64_Shdr found = section(index); found.sh_type == type) {
                return found;
            }
        }
        return {};
    }

private:
    std::string* bytes_;
};

// The loader passes over a weak need that it cannot meet. Returns the versions' names by their
// index.
std::map<uint16_t, std::string> weaken_needed_versions(LibraryBytes& library) {
    constexpr uint32_t kMost = 256;
    const Elf64_Shdr needs = library.section_of_type(SHT_GNU_verneed);
    std::map<uint16_t, std::string> names;
    uint64_t file_at = needs.sh_offset;
    for (uint32_t files = std::min(needs.sh_info, kMost); files > 0; --files) {
        const auto file = library.get<Elf64_Verneed>(file_at);
        uint64_t at = file_at + file.vn_aux;
        for (uint32_t left = std::min<uint32_t>(file.vn_cnt, kMost); left > 0; --left) {
            auto version = library.get<Elf64_Vernaux>(at);
            const char* name =
                library.text(library.section(needs.sh_link).sh_offset + version.vna_name);
            names[version.vna_other].assign(name, strnlen(name, kMost));
            version.vna_flags |= VER_FLG_WEAK;
            library.put(at, version);
            at += version.vna_next;
        }
        file_at += file.vn_next;
    }
    return names;
}

} // namespace

void accept_older_symbols(std::string& library) {
    // From glibc 2.38, strtol and its like have this before their names, and also read "0b101".
    constexpr std::string_view kPrefix = "__isoc23_";
    constexpr uint64_t kMostSymbols = 65'536;
    LibraryBytes bytes(library);
    const auto versions = weaken_needed_versions(bytes);
    const Elf64_Shdr symbols = bytes.section_of_type(SHT_DYNSYM);
    const uint64_t indices = bytes.section_of_type(SHT_GNU_versym).sh_offset;
    for (uint64_t index = 0; index < std::min(symbols.sh_size / sizeof(Elf64_Sym), kMostSymbols);
         ++index) {
        const uint64_t at = symbols.sh_offset + index * sizeof(Elf64_Sym);
        const uint64_t version_at = indices + index * sizeof(Elf64_Versym);
        auto symbol = bytes.get<Elf64_Sym>(at);
        const auto version = versions.find(bytes.get<Elf64_Versym>(version_at));
        const char* name = bytes.text(bytes.section(symbols.sh_link).sh_offset + symbol.st_name);
        if (symbol.st_shndx == SHN_UNDEF && version != versions.end() &&
            dlvsym(RTLD_DEFAULT, name, version->second.c_str()) == nullptr) {
            const bool has_prefix = std::strncmp(name, kPrefix.data(), kPrefix.size()) == 0;
            symbol.st_name += has_prefix ? static_cast<uint32_t>(kPrefix.size()) : 0;
            bytes.put(at, symbol);
            bytes.put(version_at, Elf64_Versym{VER_NDX_GLOBAL});
        }
    }
}

} // namespace clrscope::runtime
