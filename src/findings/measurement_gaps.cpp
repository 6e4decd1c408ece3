#include "findings/finding.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

// Below this, a gap is the unsampled end of a few threads.
constexpr Nanos kLeastUnsampled = 100 * kMillisecond;

void find_low_rate(const profile::Analysis& analysis, std::vector<Finding>& out) {
    for (const profile::ProcessId id : analysis.selection.processes) {
        const profile::Process& process = analysis.profile.processes[id];
        if (!process.rate_shortfall.empty() && process.cpu_period != 0) {
            out.push_back(
                {"rate-limited",
                 fmt::format(
                     "CPU samples came at the kernel's tick rate of {} Hz and not at {} Hz: {}.",
                     kSecond / process.cpu_period, analysis.profile.settings.rate,
                     process.rate_shortfall)});
            return;
        }
    }
}

// Logical stacks do not show what has resumed them.
uint64_t weight_after_timers(const profile::Analysis& analysis) {
    using namespace profile;
    const Profile& profile = analysis.profile;
    const auto fires = [&](FunctionId id) {
        return analysis.name_of(id) == "System.Threading.TimerQueueTimer.Fire";
    };
    uint64_t sum = 0;
    if (!profile.settings.has_awaiters) {
        profile.functions.for_each([&](FunctionId id, const Function&) {
            sum += fires(id) && analysis.functions.has(id) ? analysis.functions[id].total : 0;
        });
        return sum;
    }
    Table<StackId, uint8_t> is_fired(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const auto& stack) {
        is_fired[id] =
            id != StackId::Empty &&
            (is_fired[stack.parent] != 0 ||
             std::ranges::any_of(profile.locations[stack.location].frames,
                                 [&](const auto& frame) { return fires(frame.function); }));
    });
    Selection physical = analysis.selection.for_metric(analysis.selection.metric);
    physical.is_logical = false;
    for_each_selected(profile, physical, [&](const Selected& each) {
        sum += is_fired[each.stack] != 0 ? each.weight.total : 0;
    });
    return sum;
}

void find_work_in_step(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const bool is_by_tick =
        analysis.selection.metric == profile::kCpuMetric &&
        std::ranges::any_of(analysis.selection.processes, [&](profile::ProcessId id) {
            return analysis.profile.processes[id].cpu_source == "CPU timers";
        });
    if (const uint64_t timed = is_by_tick ? weight_after_timers(analysis) : 0;
        timed > std::max(kLeastUnsampled, analysis.total() / 5)) {
        out.push_back(
            {"in-step-with-tick",
             fmt::format(
                 "{} of the CPU time follows a timer, which fires in step with the kernel's "
                 "tick, as these samples do. Shares can be several points off. --rate 1000 "
                 "does not depend on the tick.",
                 format_share(timed, analysis.total()))});
    }
}

} // namespace

void find_measurement_gaps(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::ProcessTotals& totals = analysis.totals;
    if (!analysis.profile.complete) {
        out.push_back(
            {"incomplete", fmt::format("The file is incomplete: it was cut off, or is still being "
                                       "written. It holds the first {}.",
                                       format_time(totals.end))});
    }
    if (totals.lost_samples != 0) {
        out.push_back(
            {"lost-samples",
             fmt::format("{} ({} of CPU time) of the recording could not be kept, as clrscope fell "
                         "behind. Lower --rate, or give it more CPU.",
                         counted(totals.lost_samples, "sample"), format_time(totals.lost_cpu))});
    }
    if (const uint64_t cut = analysis.tree.truncated.total; cut != 0 && analysis.is_of_calls()) {
        out.push_back(
            {"truncated-stacks",
             fmt::format(
                 "{} of the total is in stacks without their callers, as a thread had too many "
                 "paths or too deep ones. "
                 "The table of methods is exact all the same. Hook fewer methods for whole stacks.",
                 format_share(cut, analysis.total()))});
    } else if (cut > analysis.total() / 100) {
        out.push_back(
            {"truncated-stacks",
             fmt::format(
                 "{} of the total is in stacks that did not reach their root, so their callers' "
                 "totals are too low. `--function '[truncated]'` shows where they break.{}",
                 format_share(cut, analysis.total()),
                 analysis.profile.import ? " The runtime's events keep at most 100 frames." : "")});
    }
    if (const Nanos gap = analysis.unsampled_cpu().value_or(0);
        gap > std::max(kLeastUnsampled, totals.kernel_cpu / 20)) {
        out.push_back(
            {"unsampled-cpu",
             fmt::format(
                 "{} of CPU time ({}) has no samples. It went to native threads too short-lived "
                 "to be seen, to threads that block signals, or to work between the kernel's "
                 "ticks, which --rate 1000 would catch.",
                 format_time(gap), format_share(gap, totals.kernel_cpu))});
    }
    if (totals.skipped_threads != 0) {
        out.push_back(
            {"skipped-threads",
             fmt::format(
                 "{} got no CPU timer. Raise the process's limit on pending signals (ulimit -i).",
                 counted(totals.skipped_threads, "thread"))});
    }
    find_low_rate(analysis, out);
    find_work_in_step(analysis, out);
}

} // namespace clrscope::findings
