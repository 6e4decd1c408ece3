#include "runtime/build_identity.h"

#include "base/elf_note.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::runtime {
namespace {

constexpr size_t kLargestNotes = 4096;
constexpr uint16_t kMostSegments = 64;

std::string read_part(Memory& memory, Address address, size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(memory.read_some(address, {reinterpret_cast<uint8_t*>(bytes.data()), size}));
    return bytes;
}

} // namespace

std::vector<Elf64_Phdr> segments_at(Memory& memory, Address base) {
    const auto header = memory.get<Elf64_Ehdr>(base);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) {
        return {};
    }
    std::vector<Elf64_Phdr> segments(std::min(header->e_phnum, kMostSegments));
    if (!memory.read(base + header->e_phoff, segments.data(),
                     segments.size() * sizeof(Elf64_Phdr))) {
        return {};
    }
    return segments;
}

std::string build_id_at(Memory& memory, Address base) {
    for (const Elf64_Phdr& segment : segments_at(memory, base)) {
        if (segment.p_type == PT_NOTE) {
            const std::string notes = read_part(memory, base + segment.p_offset,
                                                std::min<size_t>(segment.p_filesz, kLargestNotes));
            if (const Bytes id = find_build_id(bytes_of(notes)); !id.empty()) {
                return to_hex(id);
            }
        }
    }
    return "";
}

std::string stamp_in(std::string_view bytes) {
    constexpr std::string_view kMark = "@(#)Version ";
    constexpr size_t kLongest = 200;
    const void* found = memmem(bytes.data(), bytes.size(), kMark.data(), kMark.size());
    if (found == nullptr) {
        return "";
    }
    const auto at = static_cast<size_t>(static_cast<const char*>(found) - bytes.data());
    const std::string_view rest = bytes.substr(at + kMark.size(), kLongest);
    return std::string(rest.substr(0, rest.find('\0')));
}

std::string stamp_at(Memory& memory, Address base, bool in_file) {
    for (const Elf64_Phdr& segment : segments_at(memory, base)) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
            std::string stamp =
                stamp_in(read_part(memory, base + (in_file ? segment.p_offset : segment.p_vaddr),
                                   std::min<size_t>(segment.p_filesz, kLargestLibrary)));
            if (!stamp.empty()) {
                return stamp;
            }
        }
    }
    return "";
}

std::string version_in(const std::string& stamp) {
    const auto parts = split(stamp, '.');
    if (parts.size() < 3) {
        return "";
    }
    return fmt::format("{}.{}.{}", parts[0], parts[1],
                       std::strtoul(parts[2].c_str(), nullptr, 10) / 100);
}

} // namespace clrscope::runtime
