#pragma once

#include "os/files.h"
#include "os/mappings.h"
#include "os/threads.h"
#include "process/process.h"

#include <memory>
#include <vector>

namespace clrscope::formats {

// The notes that clrscope adds to a core.
constexpr std::string_view kOwnNotes = "CLRSCOPE";
constexpr uint32_t kCauseNote = 0x43415553;      // the thread and the size, in 64 bits each
constexpr uint32_t kThreadNameNote = 0x4E414D45; // of the thread before it

bool is_fatal(int signal);

// The memory and the notes of an ELF core. Reads may come from several threads.
class ElfCore final : public Memory {
public:
    // `name` is for messages.
    ElfCore(Fd file, const std::string& name);

    size_t read_some(Address address, std::span<uint8_t> out) override;

    // A core leaves out pages that are the same in a mapped file. From here on this file gives
    // them.
    void fill_from(const std::string& mapped_path, Fd file);
    // Whether the core itself has every page of it.
    bool holds(const os::MappedFile& mapping) const;

    const std::vector<os::MappedFile>& mappings() const { return mappings_; }
    const std::vector<os::ThreadRegisters>& threads() const { return threads_; }
    uint32_t pid() const { return pid_; }
    const process::Cause& cause() const { return cause_; }
    // From the main thread's first frame, or else from a note, which createdump fills with a name
    // alone.
    std::vector<std::string> arguments();
    // "NAME=value", as the process was started. Empty if the core lacks that frame.
    std::vector<std::string> environment();
    // Of the kernel that the process ran on.
    uint64_t page_size() const { return page_size_; }
    uint64_t file_size() const { return file_size_; }
    // More than its size if it has been cut.
    uint64_t whole_size() const { return whole_size_; }

    struct Segment {
        Address start;
        Address end;
        uint64_t offset;
    };
    const std::vector<Segment>& segments() const { return segments_; }

private:
    // The place of the number of the arguments, or zero.
    Address find_arguments();
    std::vector<std::string> texts_at(Address pointers);
    void read_notes(uint64_t offset, uint64_t size);
    void read_usual_note(uint32_t type, Bytes note);
    void read_own_note(uint32_t type, Bytes note);
    void read_mappings(Bytes note);
    size_t read_piece(Address address, std::span<uint8_t> out);

    os::FileMemory file_;
    uint64_t file_size_;
    uint64_t whole_size_ = 0;
    std::vector<Segment> segments_;
    std::vector<os::MappedFile> mappings_;
    std::vector<std::shared_ptr<os::FileMemory>> files_; // for each mapping
    std::vector<os::ThreadRegisters> threads_;
    uint32_t pid_ = 0;
    process::Cause cause_;
    std::string command_;
    Address top_of_stack_ = 0;
    uint64_t page_size_ = kSmallestPage;
};

} // namespace clrscope::formats
