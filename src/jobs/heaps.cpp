#include "jobs/heaps.h"

#include "formats/gcdump.h"
#include "formats/snapshot.h"
#include "heap/totals.h"
#include "inspect/core_image.h"
#include "inspect/pacing.h"
#include "jobs/recording_steps.h"
#include "jobs/targets.h"
#include "os/output_file.h"
#include "reports/heap_reports.h"

#include <filesystem>

namespace clrscope::jobs {
namespace {

heap::Heap read_core(Fd file, const HeapSource& source, inspect::Depth depth, bool with_values,
                     const std::function<inspect::ValueSink()>& begin_values = nullptr) {
    const auto image = inspect::open_core(std::move(file), source.target, source.files);
    inspect::HeapReader reader(*image, depth);
    reader.read(*image);
    if (with_values) {
        reader.read_meanings(*image);
    }
    if (begin_values) {
        reader.copy_values(*image, begin_values());
    }
    heap::Heap heap = reader.finish();
    heap.values = image->memory;
    return heap;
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
    const os::Process target = find_process(source.target);
    OpenHeap opened;
    inspect::MemoryWatch* watch = source.watch;
    if (watch == nullptr) {
        opened.watch = std::make_unique<inspect::MemoryWatch>(target);
        watch = opened.watch.get();
    }
    // The values are kept compressed, so that the process need not wait for the analysis.
    const std::string name = "the values in memory";
    Fd values(os::memory_file("values"));
    std::optional<formats::SnapshotWriter> writer;
    heap::Heap heap =
        inspect::read_live_heap(target,
                                {depth, source.method, source.files.runtime,
                                 with_values ? values_into(writer, values, name) : nullptr},
                                *watch);
    if (with_values) {
        heap.values = formats::read_snapshot_values(std::move(values), name);
    }
    opened.analysis = std::make_unique<heap::Analysis>(std::move(heap));
    return opened;
}

} // namespace

OpenHeap open_heap(const HeapSource& source, inspect::Depth depth, bool with_values) {
    with_values = with_values && !source.hides_values;
    if (names_a_process(source.target)) {
        return open_process(source, depth, with_values);
    }
    auto [file, kind] = open_file(source.target);
    if (kind == TargetFile::Kind::Gcdump) {
        formats::Input input(source.target);
        return {nullptr, std::make_unique<heap::Analysis>(formats::read_gcdump(input))};
    }
    heap::Heap heap = kind == TargetFile::Kind::Core
                          ? read_core(std::move(file), source, depth, with_values)
                          : formats::read_snapshot(std::move(file), source.target,
                                                   depth >= inspect::Depth::Graph);
    if (source.hides_values) {
        heap.values = nullptr;
        heap.statics.clear();
    }
    return {nullptr, std::make_unique<heap::Analysis>(std::move(heap))};
}

void export_gcdump(const HeapSource& source, formats::Output& out) {
    const OpenHeap opened = open_heap(source, inspect::Depth::Graph, false);
    for (const heap::Gap& gap : opened.analysis->heap().gaps) {
        print_note(gap.message);
    }
    formats::write_gcdump(*opened.analysis, out);
}

void take_snapshot(const HeapSource& source, const std::string& output, bool with_values) {
    constexpr auto kDepth = inspect::Depth::Contents;
    const auto target =
        names_a_process(source.target) ? std::optional(find_process(source.target)) : std::nullopt;
    TargetFile core = target ? TargetFile() : open_file(source.target);
    if (!target && core.kind != TargetFile::Kind::Core) {
        fail("{} is a snapshot already. Give a process or a core.", source.target);
    }
    const std::string path =
        !output.empty()
            ? output
            : fresh_path(target ? target->arguments : std::vector{source.target}, ".clrheap");
    if (std::error_code error; !target && std::filesystem::equivalent(path, source.target, error)) {
        fail("{} is the core itself. Name another file with -o.", path);
    }
    os::OutputFile file(path, os::OutputFile::Dump);
    std::optional<formats::SnapshotWriter> writer(std::in_place, file.file(), path);
    const auto begin_values = with_values ? values_into(writer, file.file(), path) : nullptr;
    const auto watch = target ? std::make_unique<inspect::MemoryWatch>(*target) : nullptr;
    heap::Analysis analysis(
        target ? inspect::read_live_heap(
                     *target, {kDepth, source.method, source.files.runtime, begin_values}, *watch)
               : read_core(std::move(core.file), source, kDepth, with_values, begin_values));
    const auto pacing = target ? std::make_unique<inspect::Pacing>(*target) : nullptr;
    writer->finish(analysis.heap());
    const uint64_t size = os::size_of(file.file());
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
    note("next: clrscope heap stats --retained {}", shell_word(path));
}

} // namespace clrscope::jobs
