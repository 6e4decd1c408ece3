#include "formats/etl/thread_times.h"

#include "base/short_text.h"
#include "clr/purposes.h"
#include "clr/runtime_events.h"
#include "support/text.h"

#include <fmt/format.h>

#include <ranges>

namespace clrscope::formats::etl {
namespace {

using namespace profile;

// Nothing unless it is about the timer, and not one of the processor's counters.
std::optional<std::pair<Nanos, Nanos>> new_and_old_period(const Record& record) {
    constexpr Nanos kUnit = 100;
    ByteReader in(record.payload);
    const auto [source, now, before] = in.fixed<std::array<uint32_t, 3>>();
    return source == 0 && in.ok() ? std::optional(std::pair(now * kUnit, before * kUnit))
                                  : std::nullopt;
}

bool is_runtime_library(const Module& module) {
    const std::string name = to_lower(base_name(module.path));
    return name == "coreclr.dll" || name == "clr.dll" || name == "mscorwks.dll" ||
           name.starts_with("clrgc");
}

} // namespace

// The first of these events tells the period of the samples before it too.
void ThreadTimes::learn(const Record& record) {
    has_packed_switches_ = has_packed_switches_ || record.classic == Classic::PackedSwitches;
    if (record.classic < Classic::SetInterval || record.classic > Classic::SamplingEnd ||
        record.ticks >= period_ticks_) {
        return;
    }
    if (const auto periods = new_and_old_period(record)) {
        const Nanos own =
            record.classic == Classic::SamplingStart ? periods->first : periods->second;
        period_ = own != 0 ? own : period_;
        period_ticks_ = record.ticks;
    }
}

void ThreadTimes::on_interval(const Record& record) {
    if (const auto periods = new_and_old_period(record); periods && periods->first != 0) {
        period_ = periods->first;
    }
}

ThreadTimes::OfThread& ThreadTimes::of(ThreadId thread) {
    threads_.resize(std::max(threads_.size(), index_of(thread) + 1));
    return threads_[index_of(thread)];
}

void ThreadTimes::on_sample(const traces::Happening& at, StackId stack) {
    Settings& settings = builder_->profile().settings;
    settings.rate = settings.rate != 0 ? settings.rate : static_cast<uint32_t>(kSecond / period_);
    taken_.push_back({{at.time, period_, stack, at.thread}, of(at.thread).is_collecting, true});
}

void ThreadTimes::on_switch_out(const traces::Happening& at, bool is_ready) {
    first_switch_ = first_switch_.value_or(at.time);
    OfThread& own = of(at.thread);
    own.is_known = true;
    own.left = at.time;
    own.ready = is_ready ? own.left : std::nullopt;
}

void ThreadTimes::on_ready(const traces::Happening& at) {
    OfThread& own = of(at.thread);
    own.ready = own.ready.value_or(at.time);
}

void ThreadTimes::on_switch_in(const traces::Happening& at, StackId stack) {
    first_switch_ = first_switch_.value_or(at.time);
    OfThread& own = of(at.thread);
    // Where its switch out was lost, nothing is known of the time since its last switch in.
    const Nanos left = own.is_known ? own.left.value_or(at.time) : *first_switch_;
    const Nanos ready = std::clamp(own.ready.value_or(at.time), left, std::max(left, at.time));
    if (ready > left) {
        taken_.push_back({{ready, ready - left, stack, at.thread, 1, true}, own.is_collecting});
    }
    if (at.time > ready) {
        taken_.push_back({{at.time, at.time - ready, stack, at.thread}, own.is_collecting});
    }
    own.is_known = true;
    own.left = own.ready = std::nullopt;
}

void ThreadTimes::on_thread_start(const traces::Happening& at) {
    of(at.thread) = {true, at.time, std::nullopt};
}

// A workstation GC runs on the thread that suspends the others. The threads of a server GC and of a
// background GC give themselves away by their work at other times.
void ThreadTimes::on_runtime_event(uint32_t id, traces::Happening at) {
    constexpr uint32_t kForCollection = 1;
    constexpr uint32_t kForPreparation = 6;
    constexpr std::array kOfMarking{25U, 26U, 27U, 28U, 202U, 203U};
    using enum clr::EventId;
    OfThread& own = of(at.thread);
    if (clr::EventId{id} == SuspendBegin) {
        const auto reason = at.fields.fixed<uint32_t>();
        own.is_collecting = reason == kForCollection || reason == kForPreparation;
        own.is_of_collector = own.is_of_collector || reason == kForPreparation;
        has_collections_ = true;
    } else if (clr::EventId{id} == RestartEnd) {
        own.is_collecting = false;
    } else if (clr::EventId{id} == GcEnd || std::ranges::count(kOfMarking, id) != 0) {
        // The trace can begin in the middle of a workstation GC.
        own.is_of_collector = own.is_of_collector || (!own.is_collecting && has_collections_);
    }
}

// Puts a frame for the GC or the runtime before the runtime's code at the end of a stack.
StackId ThreadTimes::with_purpose(StackId stack, bool is_in_collection) {
    const auto [place, is_new] = with_purposes_.try_emplace({stack, is_in_collection}, stack);
    if (!is_new) {
        return place->second;
    }
    const Profile& profile = builder_->profile();
    std::vector<LocationId> native;
    std::optional<std::pair<StackId, size_t>> start;
    for (; stack != StackId::Empty; stack = profile.stacks[stack].parent) {
        const LocationId location = profile.stacks[stack].location;
        const Function& function =
            profile.functions[profile.locations[location].frames[0].function];
        const Module& module = profile.modules[function.module];
        // What has no module may be managed code without a name.
        if (function.kind != FunctionKind::Nameless || module.kind != ModuleKind::Native) {
            break;
        }
        native.push_back(location);
        if (is_runtime_library(module)) {
            start = {profile.stacks[stack].parent, native.size()};
        }
    }
    if (!start) {
        return place->second;
    }
    has_runtime_frames_ = true;
    stack = builder_->under(start->first,
                            builder_->marker(is_in_collection ? std::string(kGcMarker)
                                                              : fmt::format("{}{}", kRuntimePrefix,
                                                                            clr::purpose::kOther)));
    for (const LocationId location : std::span(native).first(start->second) | std::views::reverse) {
        stack = builder_->under(stack, location);
    }
    return place->second = stack;
}

void ThreadTimes::finish() {
    Profile& profile = builder_->profile();
    SampleBlocks cpu;
    SampleBlocks wall;
    for (; !taken_.empty(); taken_.pop_front()) {
        auto [sample, is_in_collection, is_cpu] = taken_.front();
        const std::string& name = profile.threads[sample.thread].name;
        sample.stack =
            with_purpose(sample.stack, is_in_collection || of(sample.thread).is_of_collector ||
                                           name == kServerGcThread || name == ".NET BGC");
        if (is_cpu) {
            builder_->add(cpu, sample);
        }
        if (first_switch_) {
            builder_->add(wall, sample);
        }
    }
    if (!cpu.empty()) {
        builder_->declare(kCpuMetric, Unit::Nanoseconds, "from the Windows kernel's timer");
    } else if (!wall.empty()) {
        builder_->remark({"no-cpu-samples",
                          "The trace has context switches but no CPU samples, so this lacks the "
                          "time in which threads were running.",
                          std::string(kWallMetric)});
    }
    if (!wall.empty()) {
        builder_->declare(kWallMetric, Unit::Nanoseconds,
                          "from the Windows kernel's timer and context switches");
        profile.samples.emplace(kWallMetric, std::move(wall));
    }
    if (!cpu.empty()) {
        profile.samples.emplace(kCpuMetric, std::move(cpu));
    }
    add_remarks();
}

void ThreadTimes::add_remarks() {
    if (first_switch_) {
        builder_->remark(
            {"endless-waits",
             "Windows tells where a thread has waited only when it goes on. So the waits "
             "that lasted to the end of the trace are left out, as are threads that never ran.",
             std::string(kWallMetric)});
    } else if (has_packed_switches_) {
        builder_->remark({"packed-switches",
                          "The trace has context switches in their compact form, which has no call "
                          "stacks. For wall time, collect with `PerfView /ThreadTime`."});
    }
    if (has_runtime_frames_ && !has_collections_) {
        builder_->remark(
            {"no-gc-events",
             "The trace has no events of a GC, so any time in one counts as the runtime's.",
             std::string(kCpuMetric)});
    }
}

} // namespace clrscope::formats::etl
