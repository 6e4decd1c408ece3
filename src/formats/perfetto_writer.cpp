// Perfetto's own samples have no weights. So time becomes nested slices on each thread, and bytes
// and counts become a heap profile, which it shows as a flame graph.

#include "formats/export_parts.h"
#include "formats/exports.h"
#include "profile/collections.h"
#include "profile/process_names.h"

#include <protozero/pbf_writer.hpp>

#include <cmath>
#include <set>

namespace clrscope::formats {
namespace {

using namespace profile;
using protozero::pbf_writer;

namespace field {
constexpr uint32_t kPacket = 1;
struct Packet {
    enum : uint32_t {
        Clocks = 6,
        Time = 8,
        Sequence = 10,
        Event,
        Interned,
        Flags,
        Heap = 37,
        Track = 60
    };
};
struct Track {
    enum : uint32_t { Id = 1, Name, Process, Thread, Parent };
};
// Of a process and of a thread.
struct Owner {
    enum : uint32_t { Pid = 1, Tid, ThreadName = 5, ProcessName };
};
struct Event {
    enum : uint32_t { Type = 9, NameId, Track, Name = 23 };
};
struct Interned {
    enum : uint32_t { EventName = 2, FunctionName = 5, Frame, Stack, Path = 17, Mapping = 19 };
};
// Of what is interned.
struct Row {
    enum : uint32_t { Id = 1, Content, FrameMapping, FrameAddress, MappingPath = 7 };
};
struct Heap {
    enum : uint32_t { Process = 5, Index = 7 };
};
struct HeapProcess {
    enum : uint32_t { Pid = 1, Sample, Time = 9, Name = 11 };
};
struct HeapSample {
    enum : uint32_t { Stack = 1, Size, Count = 5 };
};
} // namespace field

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
        if (analysis_->has(Section::Awaits)) {
            fail("awaits overlap and hold no thread, so they make no slices for Perfetto. Export "
                 "them as pprof, speedscope, firefox or html.");
        }
        packet(kStartsAfresh, [](pbf_writer&) {});
        for (const ProcessId process : analysis_->selection.processes) {
            describe(process);
        }
        if (analysis_->metric().unit == Unit::Nanoseconds) {
            for (const auto& [thread, pieces] : pieces_in_time(*analysis_)) {
                write_slices(thread, pieces);
            }
        } else {
            write_heap_profile();
        }
        write_collections();
    }

private:
    template <class Fill> void packet(uint32_t flags, const Fill& fill) {
        bytes_.clear();
        pbf_writer trace(bytes_);
        {
            pbf_writer own(trace, field::kPacket);
            own.add_uint32(field::Packet::Sequence, 1);
            own.add_uint32(field::Packet::Flags, flags);
            fill(own);
        }
        out_->write(bytes_);
    }

    // Perfetto keeps the id zero for the kernel's idle task.
    uint32_t pid_of(ProcessId process) const {
        return std::max(profile_->processes[process].pid, 1U);
    }
    // The two after a process are those of its collections.
    static uint64_t track_of(ProcessId process) { return (index_of(process) + 1) << 34U; }
    static uint64_t track_of(ThreadId thread) { return index_of(thread) + 1; }

    void describe(ProcessId process) {
        packet(0, [&](pbf_writer& own) {
            pbf_writer track(own, field::Packet::Track);
            track.add_uint64(field::Track::Id, track_of(process));
            pbf_writer owner(track, field::Track::Process);
            owner.add_uint32(field::Owner::Pid, pid_of(process));
            owner.add_string(field::Owner::ProcessName,
                             printable(program_name(profile_->processes[process].arguments)));
        });
    }

    // A track of the process's, since ids of threads can be unknown or come twice.
    void describe(uint64_t id, ProcessId process, const std::string& name) {
        packet(0, [&](pbf_writer& own) {
            pbf_writer track(own, field::Packet::Track);
            track.add_uint64(field::Track::Id, id);
            track.add_uint64(field::Track::Parent, track_of(process));
            track.add_string(field::Track::Name, printable(name));
        });
    }

    static void intern(pbf_writer& interned, uint32_t table, uint32_t id, std::string_view text) {
        pbf_writer row(interned, table);
        row.add_uint32(field::Row::Id, id);
        row.add_string(field::Row::Content, printable(text));
    }

    // Without a name it ends one.
    void slice(uint64_t track, Nanos time, const std::string* name) {
        packet(kUsesInterned, [&](pbf_writer& own) {
            own.add_uint64(field::Packet::Time, time);
            const size_t known = names_.size();
            const uint32_t id = name != nullptr ? names_.of(*name) : 0;
            if (name != nullptr && names_.size() != known) {
                pbf_writer interned(own, field::Packet::Interned);
                intern(interned, field::Interned::EventName, id, *name);
            }
            pbf_writer event(own, field::Packet::Event);
            event.add_uint32(field::Event::Type, name != nullptr ? kSliceBegin : kSliceEnd);
            event.add_uint64(field::Event::Track, track);
            if (name != nullptr) {
                event.add_uint32(field::Event::NameId, id);
            }
        });
    }

    // A piece keeps its length, so it moves to close a small gap, or where it would overlap.
    void write_slices(ThreadId thread, const std::vector<Piece>& pieces) {
        describe(track_of(thread), profile_->threads[thread].process,
                 thread_title(*analysis_, thread));
        // These two are timed from their start.
        const bool has_starts =
            analysis_->selection.metric == kGcMetric || analysis_->selection.metric == kJitMetric;
        std::vector<FunctionId> open;
        Nanos end = 0;
        const auto close_to = [&](size_t depth) {
            for (; open.size() > depth; open.pop_back()) {
                slice(track_of(thread), end, nullptr);
            }
        };
        for (const Piece& piece : pieces) {
            const Nanos start = has_starts ? piece.time : elapsed(piece.weight, piece.time);
            if (start > end + std::min(piece.weight, 4 * kMillisecond)) {
                close_to(0);
                end = start;
            }
            const std::vector<FunctionId> functions = functions_of(*profile_, piece.stack);
            close_to(
                static_cast<size_t>(std::ranges::mismatch(open, functions).in1 - open.begin()));
            while (open.size() < functions.size()) {
                open.push_back(functions[open.size()]);
                slice(track_of(thread), end, &analysis_->name_of(open.back()));
            }
            end += piece.weight;
        }
        close_to(0);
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

    void intern_stacks(pbf_writer& packet, Numbering<StackId>& stacks) const {
        pbf_writer interned(packet, field::Packet::Interned);
        Numbering<FunctionId> frames(1);
        Numbering<ModuleId> modules(1);
        stacks.for_each([&](uint32_t id, StackId stack) {
            pbf_writer row(interned, field::Interned::Stack);
            row.add_uint32(field::Row::Id, id);
            for (const FunctionId function : functions_of(*profile_, stack)) {
                row.add_uint32(field::Row::Content, frames.of(function));
            }
        });
        frames.for_each([&](uint32_t id, FunctionId function) {
            intern(interned, field::Interned::FunctionName, id, analysis_->name_of(function));
            pbf_writer row(interned, field::Interned::Frame);
            row.add_uint32(field::Row::Id, id);
            row.add_uint32(field::Row::Content, id);
            row.add_uint32(field::Row::FrameMapping,
                           modules.of(profile_->functions[function].module));
            row.add_uint32(field::Row::FrameAddress, id);
        });
        modules.for_each([&](uint32_t id, ModuleId module) {
            const std::string& path = profile_->modules[module].path;
            intern(interned, field::Interned::Path, id, path.substr(path.starts_with('/') ? 1 : 0));
            pbf_writer row(interned, field::Interned::Mapping);
            row.add_uint32(field::Row::Id, id);
            row.add_uint32(field::Row::MappingPath, id);
        });
    }

    // A heap profile is on a clock of its own, and is dropped unless the trace relates the two.
    void align_clocks() {
        packet(0, [&](pbf_writer& own) {
            pbf_writer clocks(own, field::Packet::Clocks);
            for (const uint32_t id : {kHeapClock, kTraceClock}) {
                pbf_writer clock(clocks, field::Row::Id);
                clock.add_uint32(field::Row::Id, id);
                clock.add_uint64(field::Row::Content, 0);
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
        packet(kUsesInterned, [&](pbf_writer& own) {
            own.add_uint64(field::Packet::Time, analysis_->period().second);
            intern_stacks(own, stacks);
            pbf_writer heap(own, field::Packet::Heap);
            heap.add_uint32(field::Heap::Index, 0);
            for (const auto& [process, weights] : sums) {
                pbf_writer dump(heap, field::Heap::Process);
                dump.add_uint32(field::HeapProcess::Pid, pid_of(process));
                dump.add_uint64(field::HeapProcess::Time, analysis_->period().second);
                dump.add_string(field::HeapProcess::Name, analysis_->selection.metric);
                for (const auto& [stack, weight] : weights) {
                    pbf_writer sample(dump, field::HeapProcess::Sample);
                    sample.add_uint32(field::HeapSample::Stack, stack);
                    sample.add_uint64(field::HeapSample::Size, weight.total);
                    const auto objects = profile_->import.has_object_sizes
                                             ? static_cast<uint64_t>(std::llround(weight.objects))
                                             : 0;
                    sample.add_uint64(field::HeapSample::Count, is_count ? weight.total : objects);
                }
            }
        });
    }

    const Analysis* analysis_;
    const Profile* profile_;
    Output* out_;
    std::string bytes_;
    Numbering<std::string> names_{1};
};

} // namespace

void write_perfetto(const Analysis& analysis, const ExportText&, Output& out) {
    PerfettoWriter(analysis, out).write();
}

} // namespace clrscope::formats
