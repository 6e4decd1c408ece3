#include "formats/elf_core.h"

#include "base/bytes.h"
#include "base/processor.h"
#include "support/error.h"

#include <elf.h>
#include <sys/procfs.h>

#include "base/page_size.h"
#include "support/text.h"
#include <bit>
#include <csignal>

namespace clrscope::formats {
namespace {

constexpr uint64_t kMostSegments = 4'000'000;
// A thread takes up to 12 kB.
constexpr uint64_t kLargestNotes = uint64_t{1} << 30U;
constexpr uint64_t kLargestOffset = uint64_t{1} << 56U;

std::vector<Elf64_Phdr> read_program_headers(os::FileMemory& file, const std::string& name) {
    const auto header = file.get<Elf64_Ehdr>(0);
    if (!header) {
        fail("{} was cut off inside its header. Copy or take it again.", name);
    }
    if (header->e_type != ET_CORE) {
        fail("{} is a program or a library, not a core. Give a process id, a snapshot or a core.",
             name);
    }
    const Processor& other = kIsArm64 ? kX64 : kArm64;
    if (header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == other.in_elf) {
        fail("{0} is a core of another processor, {1}, and the runtime's library that reads it "
             "runs only there. Use clrscope on an {1} machine.",
             name, other.name);
    }
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != kProcessor.in_elf) {
        fail("{} is a core of another processor than x86-64 and arm64, which are the only ones "
             "supported.",
             name);
    }
    const uint64_t count =
        header->e_phnum == PN_XNUM
            ? file.get<Elf64_Shdr>(header->e_shoff).value_or(Elf64_Shdr{}).sh_info
            : header->e_phnum;
    const uint64_t size = count * sizeof(Elf64_Phdr);
    std::vector<Elf64_Phdr> headers(
        count <= kMostSegments && size < os::size_of(file.file()) ? count : 0);
    if (headers.empty() || !file.read(header->e_phoff, headers.data(), size)) {
        fail("{} is cut off or damaged in its list of segments. Copy or take it again.", name);
    }
    return headers;
}

} // namespace

bool is_fatal(int signal) {
    return std::ranges::count(std::array{SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV,
                                         SIGXCPU, SIGXFSZ, SIGSYS},
                              signal) != 0;
}

ElfCore::ElfCore(Fd file, const std::string& name)
    : file_(std::move(file)), file_size_(os::size_of(file_.file())) {
    uint64_t notes_left = std::min(kLargestNotes, file_size_);
    for (const Elf64_Phdr& header : read_program_headers(file_, name)) {
        if (header.p_filesz == 0 || header.p_filesz > kLargestOffset ||
            header.p_offset > kLargestOffset) {
            continue;
        }
        whole_size_ = std::max(whole_size_, header.p_offset + header.p_filesz);
        if (header.p_type == PT_LOAD && header.p_vaddr < kLargestOffset) {
            segments_.push_back(
                {header.p_vaddr, header.p_vaddr + header.p_filesz, header.p_offset});
        } else if (header.p_type == PT_NOTE) {
            const uint64_t size = std::min(header.p_filesz, notes_left);
            notes_left -= size;
            read_notes(header.p_offset, size);
        }
    }
    std::ranges::sort(segments_, {}, &Segment::start);
    std::ranges::sort(mappings_, {}, &os::MappedFile::start);
    files_.resize(mappings_.size());
}

void ElfCore::read_notes(uint64_t offset, uint64_t size) {
    std::vector<uint8_t> notes(size);
    ByteReader reader(Bytes(notes).first(file_.read_some(offset, notes)));
    while (!reader.at_end()) {
        const auto header = reader.fixed<Elf64_Nhdr>();
        const std::string_view owner = text_of(reader.take((header.n_namesz + 3ULL) & ~3ULL));
        const Bytes note = reader.take((header.n_descsz + 3ULL) & ~3ULL);
        if (reader.ok() && owner.starts_with("CORE")) {
            read_usual_note(header.n_type, note);
        } else if (reader.ok() && owner.starts_with(kOwnNotes)) {
            read_own_note(header.n_type, note.first(header.n_descsz));
        }
    }
}

void ElfCore::read_usual_note(uint32_t type, Bytes note) {
    if (type == NT_PRSTATUS) {
        const auto status = ByteReader(note).fixed<elf_prstatus>();
        threads_.push_back(
            {static_cast<uint32_t>(status.pr_pid), std::bit_cast<user_regs_struct>(status.pr_reg)});
        // The kernel gives the signal to every thread, and puts the one that took it first.
        if (cause_.signal == 0 && is_fatal(status.pr_cursig)) {
            cause_ = {threads_.back().os_id, status.pr_cursig};
        }
    } else if (type == NT_SIGINFO && !threads_.empty()) {
        const auto info = ByteReader(note).fixed<siginfo_t>();
        if (is_fatal(info.si_signo) && cause_.code == 0) {
            cause_ = {threads_.back().os_id, info.si_signo, info.si_code, address_of(info.si_addr)};
        }
    } else if (type == NT_PRPSINFO) {
        const auto process = ByteReader(note).fixed<elf_prpsinfo>();
        pid_ = static_cast<uint32_t>(process.pr_pid);
        command_.assign(process.pr_psargs, strnlen(process.pr_psargs, ELF_PRARGSZ));
    } else if (type == NT_AUXV) {
        for (ByteReader in(note); !in.at_end() && in.ok();) {
            const auto [key, value] = in.fixed<std::array<uint64_t, 2>>();
            top_of_stack_ = key == AT_RANDOM ? value : top_of_stack_;
            if (key == AT_PAGESZ) {
                page_size_ = std::bit_floor(std::clamp(value, kSmallestPage, kLargestPage));
            }
        }
    } else if (type == NT_FILE) {
        read_mappings(note);
    }
}

// The kernel puts their number on the stack, then a pointer to each, then a null. The texts lie
// above.
Address ElfCore::find_arguments() {
    constexpr Address kFarthest = Address{1} << 20U;
    uint64_t pointers = 0;
    for (Address at = top_of_stack_ / sizeof at * sizeof at - sizeof at;
         top_of_stack_ - at < kFarthest; at -= sizeof at) {
        const auto word = get<Address>(at);
        if (!word) {
            break;
        }
        if (*word == pointers && *word != 0 && get<Address>(at + (*word + 1) * sizeof at) == 0) {
            return at;
        }
        pointers = *word > top_of_stack_ ? pointers + 1 : 0;
    }
    return 0;
}

std::vector<std::string> ElfCore::texts_at(Address pointers) {
    constexpr size_t kLongest = 4096;
    constexpr size_t kMostTexts = 100'000;
    std::vector<std::string> all;
    for (Address text = 0;
         all.size() < kMostTexts && (text = get<Address>(pointers).value_or(0)) != 0;
         pointers += sizeof text) {
        std::array<uint8_t, kLongest> bytes{};
        all.emplace_back(ByteReader(Bytes(bytes).first(read_some(text, bytes))).zero_terminated());
    }
    return all;
}

std::vector<std::string> ElfCore::arguments() {
    const Address count = find_arguments();
    return count != 0 ? texts_at(count + sizeof count) : split(command_, ' ');
}

// Its pointers follow those of the arguments.
std::vector<std::string> ElfCore::environment() {
    const Address count = find_arguments();
    return count != 0 ? texts_at(count + (get<uint64_t>(count).value_or(0) + 2) * sizeof count)
                      : std::vector<std::string>();
}

void ElfCore::read_own_note(uint32_t type, Bytes note) {
    if (type == kCauseNote) {
        const auto [thread, resident] = ByteReader(note).fixed<std::array<uint64_t, 2>>();
        cause_.thread = static_cast<uint32_t>(thread);
        cause_.resident = resident;
    } else if (type == kThreadNameNote && !threads_.empty()) {
        threads_.back().name = text_of(note);
    }
}

void ElfCore::read_mappings(Bytes note) {
    using Entry = std::array<uint64_t, 3>; // start, end, offset in units
    ByteReader reader(note);
    const auto [count, unit] = reader.fixed<std::array<uint64_t, 2>>();
    ByteReader entries(reader.take(std::min<uint64_t>(count, note.size()) * sizeof(Entry)));
    while (!entries.at_end() && reader.ok()) {
        const auto [start, end, page] = entries.fixed<Entry>();
        const std::string_view path = reader.zero_terminated();
        if (start < end && end < kLargestOffset) {
            mappings_.push_back({start, end, page * unit, std::string(path)});
        }
    }
}

void ElfCore::fill_from(const std::string& mapped_path, Fd file) {
    const auto shared = std::make_shared<os::FileMemory>(std::move(file));
    for (size_t index = 0; index < mappings_.size(); ++index) {
        if (mappings_[index].path == mapped_path) {
            files_[index] = shared;
        }
    }
}

bool ElfCore::holds(const os::MappedFile& mapping) const {
    for (Address at = mapping.start; at < mapping.end;) {
        const auto after = std::ranges::upper_bound(segments_, at, {}, &Segment::start);
        if (after == segments_.begin() || at >= after[-1].end) {
            return false;
        }
        at = after[-1].end;
    }
    return true;
}

size_t ElfCore::read_some(Address address, std::span<uint8_t> out) {
    size_t done = 0;
    for (size_t got = 1; got != 0 && done < out.size(); done += got) {
        got = read_piece(address + done, out.subspan(done));
    }
    return done;
}

// What a cut has taken is not filled from a file: it is in the core because it differs.
size_t ElfCore::read_piece(Address address, std::span<uint8_t> out) {
    const auto up_to = [&](Address end) { return out.first(std::min(out.size(), end - address)); };
    const auto segment = std::ranges::upper_bound(segments_, address, {}, &Segment::start);
    if (segment != segments_.begin() && address < segment[-1].end) {
        const uint64_t offset = segment[-1].offset + (address - segment[-1].start);
        return offset < file_size_ ? file_.read_some(offset, up_to(segment[-1].end)) : 0;
    }
    const auto after = std::ranges::upper_bound(mappings_, address, {}, &os::MappedFile::start);
    if (after == mappings_.begin() || address >= after[-1].end) {
        return 0;
    }
    const auto& file = files_[static_cast<size_t>(after - mappings_.begin()) - 1];
    if (!file) {
        return 0;
    }
    const auto wanted =
        up_to(std::min(after[-1].end, segment == segments_.end() ? UINT64_MAX : segment->start));
    const uint64_t offset = after[-1].offset + (address - after[-1].start);
    const size_t got = file->read_some(offset, wanted);
    if (got != 0) {
        return got;
    }
    // The last page of a file is filled up with zeros.
    const uint64_t page_end =
        (os::size_of(file->file()) + page_size_ - 1) / page_size_ * page_size_;
    const auto zeros =
        wanted.first(offset < page_end ? std::min(wanted.size(), page_end - offset) : 0);
    std::ranges::fill(zeros, 0);
    return zeros.size();
}

} // namespace clrscope::formats
