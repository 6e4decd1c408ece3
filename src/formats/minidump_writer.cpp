#include "formats/minidump_writer.h"

#include "clr/pe_image.h"
#include "clr/thread_context.h"

#include <filesystem>
#include <thread>

namespace clrscope::formats {

namespace {

using Stream = Minidump::Stream;

// The size and the offset of some bytes in the file.
using Place = std::array<uint32_t, 2>;

class Outline {
public:
    Outline() { bytes_.raw(std::array<uint8_t, kHeaderSize + kMostStreams * sizeof(Entry)>{}); }

    uint64_t size() const { return bytes_.size(); }

    Place add(Bytes bytes) {
        const Place place{static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(size())};
        bytes_.raw(bytes);
        return place;
    }

    uint32_t add_text(const std::string& text) {
        const std::u16string units = std::filesystem::path(text).u16string();
        const auto offset = static_cast<uint32_t>(size());
        bytes_.fixed(static_cast<uint32_t>(2 * units.size()));
        bytes_.raw(bytes_of_items(std::span(units.c_str(), units.size() + 1)));
        return offset;
    }

    void add_stream(Stream kind, const ByteWriter& stream) {
        bytes_.patch(kHeaderSize + count_++ * sizeof(Entry), Entry{kind, add(stream.bytes())});
    }

    std::string finish() {
        constexpr uint32_t kWithFullMemory = 2;
        bytes_.patch(0, std::array<uint32_t, 8>{0x504D'444D, 0xA793, count_, kHeaderSize, 0,
                                                static_cast<uint32_t>(std::time(nullptr)),
                                                kWithFullMemory});
        return std::string(text_of(bytes_.bytes()));
    }

private:
    struct Entry {
        Stream kind;
        Place place;
    };

    static constexpr uint32_t kHeaderSize = 32;
    static constexpr size_t kMostStreams = 8;

    ByteWriter bytes_;
    uint32_t count_ = 0;
};

template <class... Fields> void put(ByteWriter& out, const Fields&... fields) {
    (out.fixed(fields), ...);
}

void add_system(const MinidumpContents& contents, Outline& file) {
    constexpr uint16_t kAmd64 = 9;
    constexpr uint32_t kWindowsNt = 2;
    const auto processors =
        static_cast<uint8_t>(std::min(std::thread::hardware_concurrency(), 255U));
    ByteWriter system;
    put(system, kAmd64, uint32_t{0}, processors, uint8_t{1},
        std::array<uint32_t, 12>{10, 0, 0, kWindowsNt, file.add_text("")});
    file.add_stream(Stream::System, system);
    ByteWriter process;
    put(process, std::array<uint32_t, 6>{24, 1, contents.pid});
    file.add_stream(Stream::Process, process);
    if (contents.cause.thread != 0 || contents.cause.resident != 0) {
        ByteWriter trigger;
        put(trigger, contents.cause.thread, contents.cause.resident);
        file.add_stream(Stream::Trigger, trigger);
    }
}

void add_threads(const MinidumpContents& contents, Outline& file) {
    ByteWriter threads;
    ByteWriter names;
    for (ByteWriter* list : {&threads, &names}) {
        put(*list, static_cast<uint32_t>(contents.threads.size()));
    }
    for (const os::ThreadRegisters& thread : contents.threads) {
        const clr::dac::X64Context context = clr::dac::context_of(thread.registers);
        put(threads, std::array<uint32_t, 4>{thread.os_id}, thread.block,
            stack_pointer(thread.registers), Place{},
            file.add(bytes_of_items(std::span(&context, 1))));
        put(names, thread.os_id, uint64_t{file.add_text(thread.name)});
    }
    file.add_stream(Stream::Threads, threads);
    file.add_stream(Stream::ThreadNames, names);
}

// Its VS_FIXEDFILEINFO, which starts with a mark.
std::array<uint32_t, 13> version_of(const clr::PeImage& image, Memory& process) {
    constexpr size_t kLargestSearched = size_t{4} << 20U;
    const clr::Region resources = image.resources().value_or(clr::Region{});
    std::vector<uint8_t> bytes(std::min<size_t>(resources.size, kLargestSearched));
    bytes.resize(process.read_some(resources.address, bytes));
    const size_t at = std::min(text_of(bytes).find("\xBD\x04\xEF\xFE"), bytes.size());
    return ByteReader(Bytes(bytes).subspan(at)).fixed<std::array<uint32_t, 13>>();
}

Place add_pdb_reference(const clr::PeImage& image, Outline& file) {
    const auto pdb = image.windows_pdb_reference();
    return pdb ? file.add(
                     bytes_of("RSDS" + std::string(text_of(pdb->id)) + pdb->path.c_str() + '\0'))
               : Place{};
}

void add_modules(const MinidumpContents& contents, Memory& process, Outline& file) {
    ByteWriter modules;
    put(modules, static_cast<uint32_t>(contents.modules.size()));
    for (const os::MappedFile& module : contents.modules) {
        const auto image = clr::PeImage::open(process, module.start, clr::PeImage::Layout::Mapped);
        const Address header =
            module.start + process.get<uint32_t>(module.start + 0x3C).value_or(0);
        std::string path = module.path;
        std::ranges::replace(path, '/', '\\');
        put(modules, module.start, static_cast<uint32_t>(module.end - module.start),
            process.get<uint32_t>(header + 88).value_or(0),
            process.get<uint32_t>(header + 8).value_or(0), file.add_text(path),
            image ? version_of(*image, process) : std::array<uint32_t, 13>{},
            image ? add_pdb_reference(*image, file) : Place{}, std::array<uint64_t, 3>{});
    }
    file.add_stream(Stream::Modules, modules);
}

} // namespace

std::string minidump_outline(const MinidumpContents& contents, Memory& process) {
    Outline file;
    add_system(contents, file);
    add_threads(contents, file);
    add_modules(contents, process, file);
    ByteWriter memory;
    put(memory, uint64_t{contents.memory.size()},
        file.size() + (contents.memory.size() + 1) * 2 * sizeof(Address));
    for (const auto& [start, end] : contents.memory) {
        put(memory, start, end - start);
    }
    file.add_stream(Stream::LargeMemory, memory);
    return file.finish();
}

} // namespace clrscope::formats
