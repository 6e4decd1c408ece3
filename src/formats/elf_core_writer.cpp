#include "formats/elf_core_writer.h"

#include "base/bytes.h"
#include "base/processor.h"
#include "support/error.h"

#include <elf.h>
#include <sys/procfs.h>

namespace clrscope::formats {
namespace {

template <class T> Bytes raw(const T& value) {
    return bytes_of_items(std::span(&value, 1));
}

void add_note(ByteWriter& out, std::string_view owner, uint32_t type, Bytes note) {
    constexpr std::array<uint8_t, 4> kZeros{};
    out.fixed(Elf64_Nhdr{static_cast<uint32_t>(owner.size() + 1),
                         static_cast<uint32_t>(note.size()), type});
    out.raw(bytes_of(owner));
    out.raw(Bytes(kZeros).first(4 - owner.size() % 4));
    out.raw(note);
    out.raw(Bytes(kZeros).first((4 - note.size() % 4) % 4));
}

void add_mappings(ByteWriter& out, const std::vector<os::MappedFile>& mappings) {
    ByteWriter note;
    note.fixed(std::array<uint64_t, 2>{mappings.size(), kSmallestPage});
    for (const os::MappedFile& mapping : mappings) {
        note.fixed(std::array{mapping.start, mapping.end, mapping.offset / kSmallestPage});
    }
    for (const os::MappedFile& mapping : mappings) {
        note.raw(bytes_of({mapping.path.c_str(), mapping.path.size() + 1}));
    }
    add_note(out, "CORE", NT_FILE, note.bytes());
}

void add_notes(ByteWriter& out, const CoreContents& contents) {
    elf_prpsinfo process{};
    process.pr_pid = static_cast<int>(contents.pid);
    contents.command.copy(process.pr_psargs, ELF_PRARGSZ - 1);
    add_note(out, "CORE", NT_PRPSINFO, raw(process));
    add_note(out, "CORE", NT_AUXV, bytes_of(contents.auxiliary_vector));
    add_mappings(out, contents.mappings);
    add_note(out, kOwnNotes, kCauseNote,
             raw(std::array<uint64_t, 2>{contents.cause.thread, contents.cause.resident}));
    for (const os::ThreadRegisters& thread : contents.threads) {
        elf_prstatus status{};
        status.pr_pid = static_cast<int>(thread.os_id);
        std::memcpy(status.pr_reg, &thread.registers, sizeof status.pr_reg);
        add_note(out, "CORE", NT_PRSTATUS, raw(status));
        add_note(out, kOwnNotes, kThreadNameNote, bytes_of(thread.name));
    }
}

// A count of segments that does not fit in it stands in a section's header.
void add_header(ByteWriter& out, size_t segments) {
    const bool is_long = segments >= PN_XNUM;
    Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                      ET_CORE,
                      kProcessor.in_elf,
                      EV_CURRENT,
                      0,
                      sizeof(Elf64_Ehdr) + sizeof(Elf64_Shdr),
                      is_long ? sizeof(Elf64_Ehdr) : 0,
                      0,
                      sizeof(Elf64_Ehdr),
                      sizeof(Elf64_Phdr),
                      static_cast<uint16_t>(std::min<size_t>(segments, PN_XNUM)),
                      sizeof(Elf64_Shdr),
                      static_cast<uint16_t>(is_long ? 1 : 0),
                      0};
    Elf64_Shdr section{};
    section.sh_info = static_cast<uint32_t>(segments);
    out.fixed(header);
    out.fixed(section);
}

} // namespace

std::vector<uint64_t> write_core_outline(const Fd& file, const std::string& name,
                                         const CoreContents& contents) {
    ByteWriter notes;
    add_notes(notes, contents);
    ByteWriter out;
    const size_t count = contents.segments.size() + 1;
    add_header(out, count);
    const uint64_t notes_at = out.size() + count * sizeof(Elf64_Phdr);
    out.fixed(Elf64_Phdr{PT_NOTE, 0, notes_at, 0, 0, notes.size(), 0, 4});
    std::vector<uint64_t> offsets;
    uint64_t end = (notes_at + notes.size() + kSmallestPage - 1) / kSmallestPage * kSmallestPage;
    for (const CoreContents::Segment& segment : contents.segments) {
        const uint64_t size = segment.end - segment.start;
        out.fixed(
            Elf64_Phdr{PT_LOAD, segment.flags, end, segment.start, 0, size, size, kSmallestPage});
        offsets.push_back(std::exchange(end, end + size));
    }
    out.raw(notes.bytes());
    if (ftruncate(file.get(), static_cast<off_t>(end)) != 0 ||
        !os::write_all(file.get(), out.bytes())) {
        fail("cannot write {}: {}. Name a file elsewhere with -o.", name, errno_text());
    }
    return offsets;
}

} // namespace clrscope::formats
