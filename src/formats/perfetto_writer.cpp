// Perfetto's own samples have no weights. So time becomes nested slices on each thread, and bytes
// and counts become a heap profile, which it shows as a flame graph.

#include "formats/export_parts.h"
#include "formats/exports.h"
#include "formats/protobuf/serialized.h"
#include "perfetto.pb.h"
#include "profile/collections.h"
#include "profile/process_names.h"

#include <cmath>
#include <set>

namespace clrscope::formats {
namespace {

using namespace profile;
using perfetto::Packet;

constexpr uint32_t kSliceBegin = 1;
constexpr uint32_t kSliceEnd = 2;
constexpr uint32_t kStartsAfresh = 1;
constexpr uint32_t kUsesInterned = 2;
constexpr uint32_t kHeapClock = 4;
constexpr uint32_t kTraceClock = 6;

class PerfettoWriter {
public:
    PerfettoWriter(const Analysis& analysis, Output& out)
        : analysis_(&analysis), profile_(&analysis.profile), out_(&out) {}

    void write() {
        packet(kStartsAfresh, [](Packet&) {});
        for (const ProcessId process : analysis_->selection.processes) {
            describe(process);
        }
        if (analysis_->metric().holds_no_thread) {
            write_lanes();
        } else if (analysis_->metric().unit == Unit::Nanoseconds) {
            for (const auto& [thread, pieces] : pieces_in_time(*analysis_)) {
                describe(track_of(thread), profile_->threads[thread].process,
                         thread_title(*analysis_, thread));
                write_slices(track_of(thread), pieces);
            }
        } else {
            write_heap_profile();
        }
        write_collections();
    }

private:
    template <class Fill> void packet(uint32_t flags, const Fill& fill) {
        trace_.Clear();
        Packet& own = *trace_.add_packets();
        own.set_sequence(1);
        own.set_flags(flags);
        fill(own);
        out_->write(serialized(trace_));
    }

    // Perfetto keeps the id zero for the kernel's idle task.
    uint32_t pid_of(ProcessId process) const {
        return std::max(profile_->processes[process].pid, 1U);
    }
    // The two after a process are those of its collections, and its lanes follow.
    static uint64_t track_of(ProcessId process) { return (index_of(process) + 1) << 34U; }
    static uint64_t track_of(ThreadId thread) { return index_of(thread) + 1; }

    void describe(ProcessId process) {
        packet(0, [&](Packet& own) {
            perfetto::Track& track = *own.mutable_track();
            track.set_id(track_of(process));
            perfetto::Process& owner = *track.mutable_process();
            owner.set_pid(pid_of(process));
            owner.set_name(printable(program_name(profile_->processes[process].arguments)));
        });
    }

    // A track of the process's, since ids of threads can be unknown or come twice.
    void describe(uint64_t id, ProcessId process, const std::string& name) {
        packet(0, [&](Packet& own) {
            perfetto::Track& track = *own.mutable_track();
            track.set_id(id);
            track.set_parent(track_of(process));
            track.set_name(printable(name));
        });
    }

    static void intern(perfetto::Text& row, uint32_t id, std::string_view text) {
        row.set_id(id);
        row.set_text(printable(text));
    }

    // Without a name it ends one.
    void slice(uint64_t track, Nanos time, const std::string* name) {
        packet(kUsesInterned, [&](Packet& own) {
            own.set_time(time);
            const size_t known = names_.size();
            const uint32_t id = name != nullptr ? names_.of(*name) : 0;
            if (name != nullptr && names_.size() != known) {
                intern(*own.mutable_interned()->add_event_names(), id, *name);
            }
            perfetto::Event& event = *own.mutable_event();
            event.set_type(name != nullptr ? kSliceBegin : kSliceEnd);
            event.set_track(track);
            if (name != nullptr) {
                event.set_name(id);
            }
        });
    }

    // A piece keeps its length, so it moves to close a small gap, or where it would overlap.
    void write_slices(uint64_t track, const std::vector<Piece>& pieces) {
        const bool has_starts = analysis_->metric().is_timed_from_start;
        std::vector<FunctionId> open;
        Nanos end = 0;
        const auto close_to = [&](size_t depth) {
            for (; open.size() > depth; open.pop_back()) {
                slice(track, end, nullptr);
            }
        };
        for (const Piece& piece : pieces) {
            const Nanos start = has_starts ? piece.time : elapsed(piece.weight, piece.time);
            if (start > end + (analysis_->metric().holds_no_thread
                                   ? 0
                                   : std::min(piece.weight, 4 * kMillisecond))) {
                close_to(0);
                end = start;
            }
            const std::vector<FunctionId> functions = functions_of(*profile_, piece.stack);
            close_to(
                static_cast<size_t>(std::ranges::mismatch(open, functions).in1 - open.begin()));
            while (open.size() < functions.size()) {
                open.push_back(functions[open.size()]);
                slice(track, end, &analysis_->name_of(open.back()));
            }
            end += piece.weight;
        }
        close_to(0);
    }

    // What holds no thread gets as many tracks as there is of it at once.
    void write_lanes() {
        constexpr uint64_t kFirstLane = 3;
        std::map<ProcessId, std::vector<Piece>> by_process;
        for (const auto& [thread, pieces] : pieces_in_time(*analysis_)) {
            std::ranges::copy(pieces,
                              std::back_inserter(by_process[profile_->threads[thread].process]));
        }
        const auto start_of = [](const Piece& piece) { return elapsed(piece.weight, piece.time); };
        for (auto& [process, pieces] : by_process) {
            std::ranges::stable_sort(pieces, {}, start_of);
            std::vector<std::vector<Piece>> lanes;
            for (const Piece& piece : pieces) {
                const auto free = std::ranges::find_if(
                    lanes, [&](const auto& lane) { return lane.back().time <= start_of(piece); });
                (free != lanes.end() ? *free : lanes.emplace_back()).push_back(piece);
            }
            for (size_t index = 0; index < lanes.size(); ++index) {
                const uint64_t track = track_of(process) + kFirstLane + index;
                describe(track, process,
                         fmt::format("{} {}", analysis_->metric().title, index + 1));
                write_slices(track, lanes[index]);
            }
        }
    }

    void write_collections() {
        std::set<uint64_t> described;
        for (const Collection* each : selected_collections(*analysis_)) {
            const ProcessId process = profile_->threads[each->thread].process;
            const bool is_background = each->kind == CollectionKind::Background;
            const uint64_t track = track_of(process) + (is_background ? 2 : 1);
            if (described.insert(track).second) {
                describe(track, process, is_background ? "GC in the background" : "GC");
            }
            const std::string name = label_of(*each);
            slice(track, each->time, &name);
            slice(track, each->time + each->duration, nullptr);
        }
    }

    void intern_stacks(perfetto::Interned& interned, Numbering<StackId>& stacks) const {
        Numbering<FunctionId> frames(1);
        Numbering<ModuleId> modules(1);
        stacks.for_each([&](uint32_t id, StackId stack) {
            perfetto::Stack& row = *interned.add_stacks();
            row.set_id(id);
            for (const FunctionId function : functions_of(*profile_, stack)) {
                row.add_frames(frames.of(function));
            }
        });
        frames.for_each([&](uint32_t id, FunctionId function) {
            intern(*interned.add_function_names(), id, analysis_->name_of(function));
            perfetto::Frame& row = *interned.add_frames();
            row.set_id(id);
            row.set_name(id);
            row.set_mapping(modules.of(profile_->functions[function].module));
            row.set_address(id);
        });
        modules.for_each([&](uint32_t id, ModuleId module) {
            const std::string& path = profile_->modules[module].path;
            intern(*interned.add_paths(), id, path.substr(path.starts_with('/') ? 1 : 0));
            perfetto::Mapping& row = *interned.add_mappings();
            row.set_id(id);
            row.set_path(id);
        });
    }

    // A heap profile is on a clock of its own, and is dropped unless the trace relates the two.
    void align_clocks() {
        packet(0, [&](Packet& own) {
            for (const uint32_t id : {kHeapClock, kTraceClock}) {
                perfetto::Clock& clock = *own.mutable_clocks()->add_clocks();
                clock.set_id(id);
                clock.set_time(0);
            }
        });
    }

    void write_heap_profile() {
        align_clocks();
        std::map<ProcessId, std::map<uint32_t, Weight>> sums;
        Numbering<StackId> stacks(1);
        for_each_selected(*profile_, analysis_->selection, [&](const Selected& each) {
            sums[profile_->threads[each.thread].process][stacks.of(each.stack)] += each.weight;
        });
        const bool is_count = analysis_->metric().unit == Unit::Count;
        packet(kUsesInterned, [&](Packet& own) {
            own.set_time(analysis_->period().second);
            intern_stacks(*own.mutable_interned(), stacks);
            perfetto::HeapProfile& heap = *own.mutable_heap();
            heap.set_index(0);
            for (const auto& [process, weights] : sums) {
                perfetto::HeapProcess& dump = *heap.add_processes();
                dump.set_pid(pid_of(process));
                dump.set_time(analysis_->period().second);
                dump.set_name(analysis_->selection.metric);
                for (const auto& [stack, weight] : weights) {
                    perfetto::HeapSample& sample = *dump.add_samples();
                    sample.set_stack(stack);
                    sample.set_size(weight.total);
                    const auto objects = profile_->import.has_object_sizes
                                             ? static_cast<uint64_t>(std::llround(weight.objects))
                                             : 0;
                    sample.set_count(is_count ? weight.total : objects);
                }
            }
        });
    }

    const Analysis* analysis_;
    const Profile* profile_;
    Output* out_;
    perfetto::Trace trace_; // of one packet, whose memory serves the next
    Numbering<std::string> names_{1};
};

} // namespace

void write_perfetto(const Analysis& analysis, const ExportText&, Output& out) {
    PerfettoWriter(analysis, out).write();
}

} // namespace clrscope::formats
