#include "symbols/elf_symbols.h"

#include "base/elf_note.h"
#include "os/files.h"
#include "support/text.h"

#include <cxxabi.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/auxv.h>

#include "symbols/native_image.h"
#include <memory>

namespace clrscope::symbols {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

template <class Visit> void for_each_section(Elf* elf, uint32_t type, const Visit& visit) {
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
         section = elf_nextscn(elf, section)) {
        GElf_Shdr header{};
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) {
            if (Elf_Data* data = elf_getdata(section, nullptr); data && data->d_buf != nullptr) {
                visit(header, data);
            }
        }
    }
}

std::string build_id_of(Elf* elf) {
    std::string id;
    for_each_section(elf, SHT_NOTE, [&](const GElf_Shdr&, const Elf_Data* data) {
        if (id.empty()) {
            id = to_hex(find_build_id({static_cast<const uint8_t*>(data->d_buf), data->d_size}));
        }
    });
    return id;
}

std::string demangle(const std::string& name) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
        std::free);
    return text ? text.get() : name;
}

} // namespace

bool has_build_id(const Fd& file, const std::string& build_id) {
    elf_version(EV_CURRENT);
    const ElfHandle elf(file ? elf_begin(file.get(), ELF_C_READ, nullptr) : nullptr, elf_end);
    return elf && elf_kind(elf.get()) == ELF_K_ELF && build_id_of(elf.get()) == build_id;
}

bool ElfSymbols::add_file(const Fd& file, const std::string& build_id) {
    elf_version(EV_CURRENT);
    const bool added =
        file && add(ElfHandle(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end).get(), build_id);
    if (added && complete_ && !complete_file_) {
        complete_file_ = os::duplicate(file);
    }
    if (!complete_ && !choosers_.empty()) {
        add_variants(file);
    }
    choosers_.clear();
    return added;
}

// For a function such as memcpy the C library exports only a function that chooses between variants
// for several processors. Those are the functions whose addresses it takes.
void ElfSymbols::add_variants(const Fd& file) {
    const auto image = NativeImage::read(file);
    if (!image) {
        return;
    }
    for (const Symbol& chooser : choosers_) {
        for (const auto& each : image->references({chooser.start, chooser.start + chooser.size})) {
            if (each.kind == NativeImage::Reference::Pointer && image->starts_function(each.to)) {
                symbols_.push_back(
                    {each.to, image->function_at(each.to)->end - each.to, chooser.name});
            }
        }
    }
    sort_and_drop_aliases();
}

// Every process of one kernel has the same one.
bool ElfSymbols::add_own_vdso(const std::string& build_id) {
    const auto* header = pointer_to<const Elf64_Ehdr>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) {
        return false;
    }
    std::string image(reinterpret_cast<const char*>(header),
                      header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
    elf_version(EV_CURRENT);
    return add(ElfHandle(elf_memory(image.data(), image.size()), elf_end).get(), build_id);
}

bool ElfSymbols::add(Elf* elf, const std::string& build_id) {
    if (elf == nullptr || elf_kind(elf) != ELF_K_ELF || build_id_of(elf) != build_id) {
        return false;
    }
    const auto add_table = [&](const GElf_Shdr& header, Elf_Data* data) {
        GElf_Sym symbol{};
        for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
            const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
            const bool chooses = symbol.st_info == GELF_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
            if ((chooses || GELF_ST_TYPE(symbol.st_info) == STT_FUNC) &&
                symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0 && name != nullptr &&
                *name != '\0') {
                (chooses ? choosers_ : symbols_)
                    .push_back({symbol.st_value, symbol.st_size, names_.size()});
                names_.append(name, std::strcspn(name, "@")).push_back('\0');
            }
        }
        complete_ = complete_ || header.sh_type == SHT_SYMTAB;
    };
    for_each_section(elf, SHT_SYMTAB, add_table);
    for_each_section(elf, SHT_DYNSYM, add_table);
    sort_and_drop_aliases();
    return true;
}

// Of several names for one address, "read" says more than "__GI___libc_read".
void ElfSymbols::sort_and_drop_aliases() {
    const auto rank = [this](const Symbol& symbol) {
        const std::string_view name = &names_[symbol.name];
        return std::tuple(name.find_first_not_of('_'), name.size(), name);
    };
    std::ranges::sort(symbols_, [&](const Symbol& one, const Symbol& other) {
        return one.start != other.start ? one.start < other.start : rank(one) < rank(other);
    });
    const auto aliases = std::ranges::unique(symbols_, {}, &Symbol::start);
    symbols_.erase(aliases.begin(), aliases.end());
}

std::optional<std::string> ElfSymbols::name_at(uint64_t address) const {
    auto found = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
    if (found == symbols_.begin()) {
        return std::nullopt;
    }
    --found;
    if (address - found->start >= found->size) {
        return std::nullopt;
    }
    return demangle(&names_[found->name]);
}

std::pair<std::string, uint32_t> ElfSymbols::line_at(uint64_t address) const {
    if (!dwarf_) {
        dwarf_.emplace(complete_file_ ? dwarf_begin(complete_file_.get(), DWARF_C_READ) : nullptr,
                       dwarf_end);
    }
    // Clang writes no index of addresses, so each unit is asked.
    Dwarf_Die unit;
    for (Dwarf_CU* at = nullptr;
         dwarf_get_units(dwarf_->get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
        Dwarf_Line* line =
            dwarf_haspc(&unit, address) == 1 ? dwarf_getsrc_die(&unit, address) : nullptr;
        const char* file = dwarf_linesrc(line, nullptr, nullptr);
        if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0) {
            return {file, number};
        }
    }
    return {};
}

} // namespace clrscope::symbols
