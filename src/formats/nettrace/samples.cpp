#include "formats/nettrace/samples.h"

#include <algorithm>
#include <charconv>

namespace clrscope::formats::nettrace {
namespace {

using namespace profile;

constexpr uint32_t kInManagedCode = 2;
constexpr Nanos kLongestRunning = 10 * kMillisecond;
constexpr Nanos kLongestBlocked = 250 * kMillisecond;
// After this long, the thread was away rather than the sampler held up.
constexpr Nanos kLongestPeriod = 10 * kSecond;
// A longer period has a pause of the collector in it, in which the thread did not run.
constexpr Nanos kMostPeriodsRunning = 16;
constexpr Nanos kSmoothing = 16;

// These runtimes mark all samples but a stray few as being in native code. 10.0.11 is the earliest
// patch that is known to be right again.
bool hides_managed_code(const Process& process) {
    constexpr uint32_t kFirstRightPatch = 11;
    constexpr std::string_view kTen = "10.0.";
    const std::string_view version = process.runtime;
    if (!version.starts_with(kTen)) {
        return version.starts_with("9.");
    }
    uint32_t patch = 0;
    std::from_chars(version.begin() + kTen.size(), version.end(), patch);
    return patch < kFirstRightPatch;
}

} // namespace

Samples::Samples(ProfileBuilder& builder, const Header& header)
    : builder_(&builder), header_(&header),
      stated_period_(header.sampling_rate - 1 < kSecond ? header.sampling_rate : kMillisecond),
      usual_period_(stated_period_) {}

Samples::OfThread& Samples::of(ThreadId thread) {
    threads_.resize(std::max(threads_.size(), index_of(thread) + 1));
    return threads_[index_of(thread)];
}

void Samples::add(SampleBlocks& blocks, Sample& open, const Sample& sample) {
    if (open.count != 0 && open.stack == sample.stack && open.blocked == sample.blocked &&
        open.count < UINT16_MAX &&
        elapsed(open.time, sample.time) + open.weight <=
            (sample.blocked ? kLongestBlocked : kLongestRunning)) {
        open.time = sample.time;
        open.weight += sample.weight;
        open.count += sample.count;
        return;
    }
    if (open.count != 0) {
        builder_->add(blocks, open);
    }
    open = sample;
}

void Samples::on_thread_sample(Happening& event, StackId stack, bool follows_loss) {
    OfThread& own = of(event.thread);
    round_ += follows_loss ? 2 : (own.round == round_ ? 1 : 0);
    Nanos period = elapsed(own.seen, event.time);
    const Nanos most_running = kMostPeriodsRunning * usual_period_;
    if (own.round + 1 != round_ || period > kLongestPeriod) {
        period = usual_period_;
    } else {
        usual_period_ =
            (usual_period_ * (kSmoothing - 1) + std::min(period, most_running)) / kSmoothing;
        usual_period_ = std::max<Nanos>(usual_period_, 1);
    }
    period = std::max<Nanos>(period, 1);
    own.round = round_;
    own.seen = event.time;
    const bool is_managed = event.fields.fixed<uint32_t>() == kInManagedCode;
    add(wall_, own.wall, {event.time, period, stack, event.thread, 1, !is_managed});
    if (is_managed) {
        add(cpu_, own.cpu,
            {event.time, period > most_running ? usual_period_ : period, stack, event.thread});
    }
}

void Samples::on_cpu_sample(Happening& event, StackId stack) {
    is_from_kernel_ = true;
    const auto count =
        static_cast<uint32_t>(std::clamp<uint64_t>(event.fields.varint(), 1, UINT16_MAX));
    const Sample sample{event.time, count * stated_period_, stack, event.thread, count};
    add(cpu_, of(event.thread).cpu, sample);
    add(wall_, of(event.thread).wall, sample);
}

// The event has the time at which the thread left its processor.
void Samples::on_switch(Happening& event, StackId stack) {
    is_from_kernel_ = has_switches_ = true;
    if (const Nanos away = header_->duration_of(event.fields.varint()); away != 0) {
        builder_->add(wall_, {event.time + away, away, stack, event.thread, 1, true});
    }
}

void Samples::finish() {
    for (OfThread& own : threads_) {
        add(cpu_, own.cpu, {});
        add(wall_, own.wall, {});
    }
    Profile& profile = builder_->profile();
    profile.settings.rate = static_cast<uint32_t>(kSecond / stated_period_);
    const bool has_cpu =
        !cpu_.empty() &&
        (is_from_kernel_ || std::ranges::none_of(profile.processes, hides_managed_code));
    if (has_cpu) {
        builder_->declare(kCpuMetric, Unit::Nanoseconds,
                          is_from_kernel_
                              ? "from the kernel's CPU clock"
                              : "from the runtime's sampler, of threads in managed code");
        profile.samples.emplace(kCpuMetric, std::move(cpu_));
    }
    if (!wall_.empty() && is_from_kernel_ == has_switches_) {
        builder_->declare(kWallMetric, Unit::Nanoseconds,
                          is_from_kernel_ ? "from the kernel's CPU clock and context switches"
                                          : "from the runtime's sampler, of all managed threads");
        profile.samples.emplace(kWallMetric, std::move(wall_));
    }
    if (!is_from_kernel_ && !has_cpu) {
        builder_->remark(
            {"safe-point-samples",
             "This trace does not tell running from waiting, as none from .NET 9 and early patches "
             "of 10 does, so it has no cpu metric. Its sampler sees a thread only at "
             "its next safe point. Choose a busy thread with --thread, or measure CPU time with "
             "`clrscope record`.",
             std::string(kWallMetric)});
    } else if (!is_from_kernel_) {
        builder_->remark(
            {"safe-point-samples",
             "The runtime's sampler sees a thread only at its next safe point, and cannot tell "
             "native code from waiting. So this is the time in managed code, running or ready to "
             "run, and a small method's time can show in a neighbour. --metric wall has all "
             "samples; `clrscope record` measures CPU time itself.",
             std::string(kCpuMetric)});
    }
}

} // namespace clrscope::formats::nettrace
