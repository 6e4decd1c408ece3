#pragma once

#include "base/bytes.h"
#include "os/files.h"
#include "os/threads.h"
#include "process/process.h"
#include "support/windows_text.h"

#include <map>

namespace clrscope::formats {

// A dump of a Windows process. Reads of its memory may come from several threads.
class Minidump final : public Memory {
public:
    static constexpr std::string_view kMagic = "MDMP\x93\xA7";

    enum class Stream : uint32_t {
        Threads = 3,
        Modules = 4,
        Memory = 5,
        Exception = 6,
        System = 7,
        LargeMemory = 9,
        Process = 15,
        ThreadNames = 24,
        Trigger = 0x434C5253, // our own: a thread of 32 bits, and a resident size of 64
    };

    struct Module {
        Address base = 0;
        uint32_t size = 0;
        uint32_t time_stamp = 0;
        std::string path;
        std::array<uint16_t, 4> version{};
        std::string pdb_id; // its GUID and its age
        std::string pdb_path;
    };

    struct Segment {
        Address start;
        Address end;
        uint64_t offset;
    };

    // `name` is for messages. It fails unless the process was one of Windows, for x86-64.
    Minidump(Fd file, std::string name);

    size_t read_some(Address address, std::span<uint8_t> out) override;
    // Null if there is none of this name, in whatever case.
    const Module* module_named(std::string_view lower_case) const;
    ProcessParameters parameters();
    // For the outline of a process that stands still.
    void read_memory_from(std::shared_ptr<Memory> process);
    // Takes the exception as the cause, if the system has dispatched one with its CONTEXT there.
    bool take_exception_at(Address context, os::ThreadRegisters& thread);

    uint32_t pid = 0; // zero if it does not tell
    uint64_t time = 0;
    bool has_full_memory = false;
    uint64_t file_size;
    uint64_t whole_size = 0;       // more than its size if it has been cut
    std::vector<Segment> segments; // by address
    std::vector<Module> modules;   // the executable first
    std::vector<os::ThreadRegisters> threads;
    process::Cause cause;

private:
    struct Location {
        uint32_t size;
        uint32_t offset;
    };

    struct ExceptionRecord {
        uint32_t code, flags;
        Address inner, instruction;
        uint32_t parameter_count, padding;
        std::array<uint64_t, 15> parameters;
    };

    std::string bytes_at(uint64_t offset, uint64_t size);
    std::string text_at(uint64_t offset);
    std::optional<user_regs_struct> registers_at(Location context);
    void check_system(ByteReader in) const;
    void read_modules(ByteReader in);
    void read_threads(ByteReader in, ByteReader names);
    void read_memory(ByteReader small, ByteReader large);
    void read_exception(ByteReader in);
    void take_exception(const ExceptionRecord& record,
                        const std::optional<user_regs_struct>& registers,
                        os::ThreadRegisters& thread);

    Fd file_;
    std::shared_ptr<Memory> process_;
    std::string name_;
    Address first_thread_block_ = 0;
};

} // namespace clrscope::formats
