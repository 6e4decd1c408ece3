// One fuzzer for every parser: the name in FUZZ_TARGET chooses. A parser may refuse its input, but
// what it accepts must be fit for the analyses.

#include "chunks.h"

#include "base/processor.h"
#include "formats/elf_core.h"
#include "formats/exports.h"
#include "formats/gcdump.h"
#include "formats/profile_file.h"
#include "formats/recording_reader.h"
#include "formats/snapshot.h"
#include "formats/stack_readers.h"
#include "heap/choice.h"
#include "heap/totals.h"
#include "inspect/minidump_image.h"
#include "support/error.h"
#include "symbols/portable_pdb.h"

#include "profile/listings.h"
#include "symbols/source_link.h"
#include <sys/mman.h>

namespace clrscope::fuzz {
namespace {

using formats::Input;
using formats::ReadOptions;

Fd file_of(Bytes bytes) {
    Fd file(os::memory_file("input"));
    if (!file || !os::write_all(file.get(), bytes)) {
        std::abort();
    }
    return file;
}

void analyse(profile::Profile source) {
    const auto prepared =
        std::make_shared<const profile::Prepared>(std::move(source), profile::Filter());
    constexpr size_t kMostMetrics = 8;
    const std::vector<std::string>& metrics = prepared->profile.settings.metrics;
    for (const std::string& metric :
         std::span(metrics).first(std::min(metrics.size(), kMostMetrics))) {
        profile::Filter filter;
        filter.metric = metric;
        const Fd sink = file_of({});
        formats::Output out(sink.get());
        const profile::Analysis analysis(prepared, filter);
        formats::write_folded(analysis, {}, out);
        if (const profile::Profile& own = analysis.profile; !own.code.empty()) {
            const auto place = own.code.begin()->second.statements[0].place;
            listings_of(own, analysis.selection, own.locations[place].frames[0].function);
        }
    }
}

void analyse(heap::Heap source) {
    constexpr heap::ObjectId kLookedInto = 20;
    heap::Analysis analysis(std::move(source));
    heap::total_by_type(analysis, true, true);
    const heap::Heap& heap = analysis.heap();
    for (heap::ObjectId object = 0; object < std::min(heap.count(), kLookedInto); ++object) {
        if (!heap.is_filler(object)) {
            heap::HeapValues values(heap);
            heap::describe("", values[object], {2, kLookedInto});
        }
    }
}

template <auto Read> void read_input(Bytes bytes) {
    const Fd file = file_of(bytes);
    Input input(os::path_through(file));
    if constexpr (std::is_invocable_v<decltype(Read), Input&>) {
        analyse(Read(input));
    } else {
        analyse(Read(input, {.salvage = true, .events = formats::EventUse::Details}));
    }
}

template <auto Read> profile::Profile read_text(Input& input, const ReadOptions& options) {
    input.read_as_text();
    return Read(input, options);
}

void read_recording(Bytes bytes) {
    analyse(formats::read_recording(os::path_through(file_of(bytes)), {.salvage = true}));
}

void read_snapshot(Bytes bytes) {
    analyse(formats::read_snapshot(file_of(bytes), "input", true));
}

void read_core(Bytes bytes) {
    formats::ElfCore core(file_of(bytes), "input");
    std::array<uint8_t, 256> out{};
    for (const os::MappedFile& mapping : core.mappings()) {
        core.read_some(core.holds(mapping) ? mapping.start : mapping.end - 1, out);
    }
    for (const os::ThreadRegisters& thread : core.threads()) {
        core.read_some(stack_pointer(thread.registers), out);
    }
}

void read_minidump(Bytes bytes) {
    inspect::outline_minidump(file_of(bytes), "input");
}

void read_pdb(Bytes bytes) {
    constexpr uint32_t kFirstMethod = 0x0600'0001;
    symbols::PortablePdb pdb{std::string(text_of(bytes))};
    for (uint32_t method = 0; method < 40; ++method) {
        if (const auto* file = pdb.line_at(kFirstMethod + method, method).file) {
            pdb.embedded_source(*file);
            symbols::source_link_address(pdb.source_link(), file->path);
        }
    }
}

struct Target {
    void (*read)(Bytes);
    Mutator mutate = nullptr;
};

const Target& chosen() {
    static const std::map<std::string_view, Target> targets{
        {"nettrace", {read_input<formats::read_nettrace>}},
        {"etl", {read_input<formats::read_etl>}},
        {"gcdump", {read_input<formats::read_gcdump>}},
        {"folded", {read_input<read_text<formats::read_folded>>}},
        {"speedscope", {read_input<read_text<formats::read_speedscope>>}},
        {"chrome", {read_input<read_text<formats::read_chrome_trace>>}},
        {"perf", {read_input<formats::read_perf_script>}},
        {"pprof_text", {read_input<formats::read_pprof_text>}},
        {"pprof", {read_input<formats::read_pprof>}},
        {"recording", {read_recording, mutate_recording}},
        {"snapshot", {read_snapshot, mutate_snapshot}},
        {"core", {read_core}},
        {"minidump", {read_minidump}},
        {"pdb", {read_pdb}}};
    static const char* const name =
        std::getenv("FUZZ_TARGET"); // NOLINT(concurrency-mt-unsafe): none sets it
    static const Target& target = targets.at(name != nullptr ? name : "");
    return target;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        chosen().read({data, size});
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a refusal is right
    }
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
    // One change in eight is to the container itself.
    const size_t changed = chosen().mutate != nullptr && seed % 8 != 0
                               ? chosen().mutate({data, room}, size, seed / 8)
                               : 0;
    return changed != 0 ? changed : LLVMFuzzerMutate(data, size, room);
}
// NOLINTEND(readability-identifier-naming)

} // namespace clrscope::fuzz
