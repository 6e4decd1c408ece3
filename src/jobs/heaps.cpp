#include "jobs/heaps.h"

#include "capture/discovery.h"
#include "formats/snapshot.h"
#include "heap/totals.h"
#include "inspect/core_image.h"
#include "jobs/recording_steps.h"
#include "reports/heap_reports.h"

#include <elf.h>
#include <sys/mman.h>

#include <filesystem>

namespace clrscope::jobs {
namespace {

namespace fs = std::filesystem;

// A process is asked for by its id, or by a name that no file has.
bool names_a_process(const std::string& target) {
    std::error_code error;
    if (!target.empty() && target.find_first_not_of("0123456789") == std::string::npos) {
        return !fs::is_regular_file(target, error);
    }
    if (contains(target, "/")) {
        return false;
    }
    if (!fs::exists(target, error)) {
        return true;
    }
    // A program's own file or folder is often there.
    return fs::is_directory(target, error) || target.ends_with(".dll") ||
           (fs::exists(target + ".dll", error) && access(target.c_str(), X_OK) == 0);
}

capture::Target find_process(const std::string& target) {
    try {
        return capture::choose_target(target);
    } catch (const Error& error) {
        if (std::string_view(error.what()).starts_with("no .NET process")) {
            fail("there is no file '{}', and {}", target, error.what());
        }
        throw;
    }
}

[[noreturn]] void reject_foreign(const std::string& path, std::string_view start) {
    constexpr std::array<std::string_view, 6> kPacked{"\x1F\x8B",
                                                      "PK",
                                                      "\x28\xB5\x2F\xFD",
                                                      "\xFD"
                                                      "7zXZ",
                                                      "\x04\x22\x4D\x18",
                                                      "BZh"};
    if (start.empty()) {
        fail("{} is empty. Take or copy it again.", path);
    }
    if (std::ranges::any_of(kPacked,
                            [&](std::string_view mark) { return start.starts_with(mark); })) {
        fail("{} is compressed or an archive: unpack it first.", path);
    }
    if (start.starts_with("MDMP")) {
        fail("{} is a dump from Windows. Only cores from Linux can be read; use dotnet-dump on "
             "Windows for it.",
             path);
    }
    fail("{} is {}. Take a snapshot with `clrscope snapshot`.", path,
         contains(start, "CLRSCOPE")
             ? "a recording, which `clrscope report` reads, and holds no heap"
             : "neither a heap snapshot nor a core");
}

heap::Heap read_core(Fd file, const HeapSource& source, inspect::Depth depth,
                     const std::function<inspect::ValueSink()>& begin_values = nullptr) {
    const auto image = inspect::open_core(std::move(file), source.target, source.files);
    inspect::HeapReader reader(*image, depth);
    reader.read(*image);
    if (begin_values) {
        reader.copy_values(*image, begin_values());
    }
    heap::Heap heap = reader.finish();
    heap.values = image->memory;
    return heap;
}

struct HeapFile {
    Fd file;
    bool is_core = false;
};

HeapFile open_file(const std::string& path) {
    errno = 0;
    Fd file = open_regular_file(path);
    if (!file) {
        fail("cannot read {}: {}. Give a process id, a snapshot or a core.", path,
             errno != 0 ? errno_text() : "it is not a plain file");
    }
    std::string start(SELFMAG * 4, '\0');
    start.resize(static_cast<size_t>(
        std::max<ssize_t>(pread(file.get(), start.data(), start.size(), 0), 0)));
    if (!start.starts_with(ELFMAG) && !formats::is_snapshot(start)) {
        reject_foreign(path, start);
    }
    return {std::move(file), start.starts_with(ELFMAG)};
}

std::function<inspect::ValueSink()> values_into(std::optional<formats::SnapshotWriter>& writer,
                                                const Fd& file, const std::string& name) {
    return [&writer, &file, name] {
        return [own = &writer.emplace(file, name)](Address address, Bytes bytes) {
            own->add_values(address, bytes);
        };
    };
}

OpenHeap open_process(const HeapSource& source, inspect::Depth depth, bool with_values) {
    const capture::Target target = find_process(source.target);
    OpenHeap opened;
    opened.watch = std::make_unique<inspect::MemoryWatch>(target);
    // The values are kept compressed, so that the process need not wait for the analysis.
    const std::string name = "the values in memory";
    Fd values(memfd_create("values", MFD_CLOEXEC));
    std::optional<formats::SnapshotWriter> writer;
    heap::Heap heap =
        inspect::read_live_heap(target,
                                {depth, source.method, source.files.runtime,
                                 with_values ? values_into(writer, values, name) : nullptr},
                                *opened.watch);
    if (with_values) {
        heap.values = formats::read_snapshot_values(std::move(values), name);
    }
    opened.analysis = std::make_unique<heap::Analysis>(std::move(heap));
    return opened;
}

void check_output(const std::string& path, const HeapSource& source) {
    std::error_code error;
    if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
        fail("cannot write {}: it is not a plain file. Name a file with -o.", path);
    }
    if (!names_a_process(source.target) && fs::equivalent(path, source.target, error)) {
        fail("{} is the core itself. Name another file with -o.", path);
    }
}

} // namespace

OpenHeap open_heap(const HeapSource& source, inspect::Depth depth, bool with_values) {
    if (names_a_process(source.target)) {
        return open_process(source, depth, with_values);
    }
    auto [file, is_core] = open_file(source.target);
    return {nullptr, std::make_unique<heap::Analysis>(
                         is_core ? read_core(std::move(file), source, depth)
                                 : formats::read_snapshot(std::move(file), source.target,
                                                          depth != inspect::Depth::Objects))};
}

void take_snapshot(const HeapSource& source, const std::string& output, bool with_values) {
    constexpr auto kDepth = inspect::Depth::Contents;
    const auto target =
        names_a_process(source.target) ? std::optional(find_process(source.target)) : std::nullopt;
    HeapFile core = target ? HeapFile() : open_file(source.target);
    if (!target && !core.is_core) {
        fail("{} is a snapshot already. Give a process or a core.", source.target);
    }
    const std::string path =
        !output.empty()
            ? output
            : fresh_path(target ? target->arguments : std::vector{source.target}, ".clrheap");
    check_output(path, source);
    ReplacementFile file(path);
    std::optional<formats::SnapshotWriter> writer(std::in_place, file.file(), path);
    const auto begin_values = with_values ? values_into(writer, file.file(), path) : nullptr;
    const auto watch = target ? std::make_unique<inspect::MemoryWatch>(*target) : nullptr;
    heap::Analysis analysis(
        target ? inspect::read_live_heap(
                     *target, {kDepth, source.method, source.files.runtime, begin_values}, *watch)
               : read_core(std::move(core.file), source, kDepth, begin_values));
    writer->finish(analysis.heap());
    const uint64_t size = size_of(file.file());
    file.commit();

    const heap::Amount all = heap::total_by_type(analysis, false, false).counted;
    print_note(reports::heap_title(analysis.heap().origin));
    for (const heap::Gap& gap : analysis.heap().gaps) {
        print_note(gap.message);
    }
    note("wrote {} ({}): {} of {}", path, format_bytes(size), counted(all.count, "object"),
         format_bytes(all.bytes));
    print_note(with_values ? "it holds the values of all strings and fields, so keep it as secret "
                             "as they are"
                           : "it holds no values of strings or fields; --values adds them");
    note("next: clrscope heap stats --retained {}", path);
}

} // namespace clrscope::jobs
