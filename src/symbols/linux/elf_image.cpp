#include "base/processor.h"
#include "symbols/native_image.h"

#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

namespace clrscope::symbols {
namespace {

constexpr size_t kLargestImage = size_t{256} << 20U;

void relocate(Elf* elf, std::string& bytes) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header{};
        Elf_Data* data = gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_RELA
                             ? elf_getdata(section, nullptr)
                             : nullptr;
        GElf_Rela each{};
        for (int index = 0; gelf_getrela(data, index, &each) != nullptr; ++index) {
            if (GELF_R_TYPE(each.r_info) == (kIsArm64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE) &&
                each.r_offset < bytes.size() &&
                bytes.size() - each.r_offset >= sizeof each.r_addend) {
                std::memcpy(&bytes[each.r_offset], &each.r_addend, sizeof each.r_addend);
            }
        }
    }
}

} // namespace

std::optional<NativeImage> NativeImage::read(const Fd& file) {
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                       elf_end);
    const Elf64_Ehdr* header = elf64_getehdr(elf.get());
    if (header == nullptr || header->e_machine != (kIsArm64 ? EM_AARCH64 : EM_X86_64)) {
        return std::nullopt;
    }
    NativeImage image;
    Address table = 0;
    GElf_Phdr segment{};
    for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
        table = segment.p_type == PT_GNU_EH_FRAME ? segment.p_vaddr : table;
        if (segment.p_type != PT_LOAD) {
            continue;
        }
        if (segment.p_vaddr > kLargestImage || segment.p_filesz > kLargestImage) {
            return std::nullopt;
        }
        const Address end = segment.p_vaddr + segment.p_filesz;
        image.bytes_.resize(std::max<size_t>(image.bytes_.size(), end));
        if (pread(file.get(), &image.bytes_[segment.p_vaddr], segment.p_filesz,
                  static_cast<off_t>(segment.p_offset)) != static_cast<ssize_t>(segment.p_filesz)) {
            return std::nullopt;
        }
        if ((segment.p_flags & PF_W) != 0) {
            image.data_ = {std::min(image.data_.first, segment.p_vaddr / 8 * 8),
                           std::max(image.data_.second, end)};
        }
    }
    relocate(elf.get(), image.bytes_);
    return image.read_functions(table) ? std::optional(std::move(image)) : std::nullopt;
}

} // namespace clrscope::symbols
