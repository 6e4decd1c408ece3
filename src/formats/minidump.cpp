#include "formats/minidump.h"

#include "base/short_text.h"
#include "clr/thread_context.h"
#include "support/error.h"
#include "support/windows_text.h"

namespace clrscope::formats {
namespace {

constexpr uint64_t kLargestStream = uint64_t{256} << 20U;
constexpr size_t kLongestText = 65'536;

} // namespace

Minidump::Minidump(Fd file, std::string name)
    : file_size(os::size_of(file)), file_(std::move(file)), name_(std::move(name)) {
    struct Header {
        uint32_t magic, version, stream_count, directory, checksum, time;
        uint64_t flags;
    };
    constexpr uint64_t kWithFullMemory = 2;
    const auto header = ByteReader(bytes_of(bytes_at(0, sizeof(Header)))).fixed<Header>();
    time = header.time;
    has_full_memory = (header.flags & kWithFullMemory) != 0;
    const std::string directory = bytes_at(header.directory, uint64_t{header.stream_count} * 12);
    std::map<Stream, Location> places;
    for (ByteReader in(bytes_of(directory)); !in.at_end() && in.ok();) {
        const auto kind = in.fixed<Stream>();
        places.emplace(kind, in.fixed<Location>());
    }
    std::map<Stream, std::string> streams;
    const auto stream = [&](Stream kind) {
        return ByteReader(
            bytes_of(streams[kind] = bytes_at(places[kind].offset, places[kind].size)));
    };
    check_system(stream(Stream::System));
    read_modules(stream(Stream::Modules));
    read_threads(stream(Stream::Threads), stream(Stream::ThreadNames));
    read_memory(stream(Stream::Memory), stream(Stream::LargeMemory));
    read_exception(stream(Stream::Exception));
    if (ByteReader trigger = stream(Stream::Trigger); !trigger.at_end()) {
        cause.thread = trigger.fixed<uint32_t>();
        cause.resident = trigger.fixed<uint64_t>();
    }
    const auto [size, flags, id] = stream(Stream::Process).fixed<std::array<uint32_t, 3>>();
    pid = (flags & 1U) != 0 ? id : 0;
    if (modules.empty() || threads.empty()) {
        fail("{} is a dump that is cut off or damaged: its list of {} is missing. Copy it again.",
             name_, modules.empty() ? "modules" : "threads");
    }
}

// Fewer if the file ends before.
std::string Minidump::bytes_at(uint64_t offset, uint64_t size) {
    whole_size = std::max(whole_size, offset + size);
    std::string bytes(std::min({size, elapsed(offset, file_size), kLargestStream}), '\0');
    bytes.resize(
        os::read_at(file_, offset, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()}));
    return bytes;
}

std::string Minidump::text_at(uint64_t offset) {
    const size_t size = ByteReader(bytes_of(bytes_at(offset, 4))).fixed<uint32_t>();
    return from_utf16(bytes_at(offset + 4, size <= kLongestText ? size : 0));
}

std::optional<user_regs_struct> Minidump::registers_at(Location context) {
    using clr::dac::X64Context;
    const std::string bytes =
        bytes_at(context.offset, std::min<size_t>(context.size, sizeof(X64Context)));
    if (bytes.size() < sizeof(X64Context)) {
        return std::nullopt;
    }
    return clr::dac::registers_in(ByteReader(bytes_of(bytes)).fixed<X64Context>());
}

void Minidump::check_system(ByteReader in) const {
    constexpr uint16_t kX86 = 0, kArm = 5, kAmd64 = 9;
    constexpr uint32_t kWindowsNt = 2;
    const auto processor = in.fixed<uint16_t>();
    in.take(18);
    const auto platform = in.fixed<uint32_t>();
    if (!in.ok()) {
        fail("{} is a dump that is cut off or damaged: it does not tell its system. Copy it again.",
             name_);
    }
    if (platform != kWindowsNt) {
        fail("{} is a minidump of another system than Windows. Take a core with `clrscope dump "
             "capture`.",
             name_);
    }
    if (processor != kAmd64 || kIsArm64) {
        fail("{} is a dump of {}. Open it in WinDbg or Visual Studio.", name_,
             processor == kX86 || processor == kArm ? "a 32-bit process, which clrscope cannot read"
             : processor == kAmd64 ? "an x86-64 process, which clrscope for arm64 cannot read"
                                   : "an arm64 process, which clrscope cannot read");
    }
}

void Minidump::read_modules(ByteReader in) {
    constexpr size_t kIdSize = 20;
    for (auto count = in.fixed<uint32_t>(); count != 0 && !in.at_end(); --count) {
        Module module;
        module.base = in.fixed<Address>();
        const auto [size, checksum, time_stamp, path] = in.fixed<std::array<uint32_t, 4>>();
        const auto version = in.fixed<std::array<uint16_t, 26>>();
        const auto debug = in.fixed<Location>();
        if (in.take(24); !in.ok()) {
            return;
        }
        module.size = size;
        module.time_stamp = time_stamp;
        module.path = text_at(path);
        module.version = {version[5], version[4], version[7], version[6]};
        const std::string record =
            bytes_at(debug.offset, std::min<size_t>(debug.size, kLongestText));
        if (ByteReader fields(bytes_of(record)); text_of(fields.take(4)) == "RSDS") {
            module.pdb_id = to_hex(fields.take(kIdSize));
            module.pdb_path = fields.zero_terminated();
        }
        modules.push_back(std::move(module));
    }
}

void Minidump::read_threads(ByteReader in, ByteReader names) {
    struct Thread {
        uint32_t id, suspensions, priority_class, priority;
        Address block, stack;
        Location stack_bytes, context;
    };
    std::map<uint32_t, uint64_t> name_places;
    for (auto count = names.fixed<uint32_t>(); count != 0 && !names.at_end(); --count) {
        const auto id = names.fixed<uint32_t>();
        name_places[id] = names.fixed<uint64_t>();
    }
    for (auto count = in.fixed<uint32_t>(); count != 0 && !in.at_end(); --count) {
        const auto thread = in.fixed<Thread>();
        if (const auto registers = in.ok() ? registers_at(thread.context) : std::nullopt) {
            threads.push_back(
                {thread.id, *registers,
                 name_places.contains(thread.id) ? text_at(name_places[thread.id]) : ""});
            first_thread_block_ = first_thread_block_ != 0 ? first_thread_block_ : thread.block;
        }
    }
}

void Minidump::read_memory(ByteReader small, ByteReader large) {
    const auto add = [&](Address start, uint64_t size, uint64_t offset) {
        if (size != 0 && (start | size | offset) >> 62U == 0) {
            segments.push_back({start, start + size, offset});
            whole_size = std::max(whole_size, offset + size);
        }
    };
    for (auto count = small.fixed<uint32_t>(); count != 0 && !small.at_end(); --count) {
        const auto start = small.fixed<Address>();
        const auto place = small.fixed<Location>();
        add(start, place.size, place.offset);
    }
    for (auto [count, offset] = large.fixed<std::array<uint64_t, 2>>();
         count != 0 && !large.at_end(); --count) {
        const auto [start, size] = large.fixed<std::array<uint64_t, 2>>();
        add(start, size, std::exchange(offset, offset + size));
    }
    // A stack may be listed a second time, inside its region.
    std::ranges::sort(segments, {},
                      [](const Segment& each) { return std::pair(each.start, ~each.end); });
    Address end = 0;
    std::erase_if(segments, [&](const Segment& each) {
        return each.end <= std::exchange(end, std::max(end, each.end));
    });
}

void Minidump::read_exception(ByteReader in) {
    // Debuggers and ProcDump write one into a dump that was merely asked for.
    constexpr uint32_t kBreakpoint = 0x80000003;
    const auto [id, padding] = in.fixed<std::array<uint32_t, 2>>();
    const auto record = in.fixed<ExceptionRecord>();
    const auto context = in.fixed<Location>();
    const auto thread = std::ranges::find(threads, id, &os::ThreadRegisters::os_id);
    if (in.ok() && thread != threads.end() && record.code != 0 && record.code != kBreakpoint) {
        take_exception(record, registers_at(context), *thread);
    }
}

bool Minidump::take_exception_at(Address context, os::ThreadRegisters& thread) {
    constexpr Address kRecordAfterContext = 0x4F0;
    const auto saved = get<clr::dac::X64Context>(context);
    const auto record = get<ExceptionRecord>(context + kRecordAfterContext);
    if (!record || !saved || record->instruction == 0 ||
        record->instruction != saved->instruction || record->code >> 31U == 0) {
        return false;
    }
    take_exception(*record, clr::dac::registers_in(*saved), thread);
    return true;
}

void Minidump::take_exception(const ExceptionRecord& record,
                              const std::optional<user_regs_struct>& registers,
                              os::ThreadRegisters& thread) {
    cause.thread = thread.os_id;
    cause.windows_code = record.code;
    if (registers && process::is_bad_access(cause)) {
        // The thread itself has gone on to report it.
        thread.registers = *registers;
        cause.signal = SIGSEGV;
        // For an address that no process can have, Windows gives the highest.
        cause.code = record.parameters[1] != UINT64_MAX ? 1 : SI_KERNEL;
        cause.address = record.parameters[1];
        cause.access = record.parameters[0] == 0   ? MemoryAccess::Read
                       : record.parameters[0] == 1 ? MemoryAccess::Write
                                                   : MemoryAccess::Execute;
    }
}

size_t Minidump::read_some(Address address, std::span<uint8_t> out) {
    if (process_) {
        return process_->read_some(address, out);
    }
    size_t done = 0;
    while (done < out.size()) {
        const Address at = address + done;
        const auto segment = std::ranges::upper_bound(segments, at, {}, &Segment::end);
        const size_t got =
            segment == segments.end() || at < segment->start
                ? 0
                : os::read_at(
                      file_, segment->offset + (at - segment->start),
                      out.subspan(done, std::min<size_t>(out.size() - done, segment->end - at)));
        if (got == 0) {
            break;
        }
        done += got;
    }
    return done;
}

const Minidump::Module* Minidump::module_named(std::string_view lower_case) const {
    const auto found = std::ranges::find(
        modules, lower_case, [](const Module& each) { return to_lower(base_name(each.path)); });
    return found != modules.end() ? &*found : nullptr;
}

ProcessParameters Minidump::parameters() {
    return {*this, get<Address>(first_thread_block_ + 0x60).value_or(0)};
}

void Minidump::read_memory_from(std::shared_ptr<Memory> process) {
    process_ = std::move(process);
    whole_size = file_size;
}

} // namespace clrscope::formats
