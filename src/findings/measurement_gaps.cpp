#include "findings/finding.h"
#include "profile/share_error.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

void find_low_rate(const profile::Analysis& analysis, std::vector<Finding>& out) {
    for (const profile::ProcessId id : analysis.selection.processes) {
        const profile::Process& process = analysis.profile.processes[id];
        if (!process.rate_shortfall.empty() &&
            process.cpu_period * analysis.profile.settings.rate > kSecond + kSecond / 50) {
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

void find_work_in_step(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const auto error = profile::share_error(analysis);
    if (!error || error->in_step < std::max(0.03, error->by_chance)) {
        return;
    }
    std::string_view why =
        "the work is in the kernel, or on threads that switch too often for perf events";
    for (const profile::ProcessId id : analysis.selection.processes) {
        const std::string& shortfall = analysis.profile.processes[id].rate_shortfall;
        why = shortfall.empty() ? why : shortfall;
    }
    out.push_back(
        {"in-step-with-tick",
         fmt::format("Work repeats in step with the kernel's tick, so shares can be up to "
                     "{:.0f} points off. The tick takes samples here because {}. "
                     "--calls times methods exactly.",
                     100 * error->total(), why)});
}

void find_unsampled(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::ProcessTotals& totals = analysis.totals;
    if (totals.taken_signals != 0) {
        out.push_back(
            {"signal-taken",
             fmt::format("A library in the process has put its own handler on the sampling signal. "
                         "Sampling moved to a free signal; until then, {} of CPU time got no "
                         "samples.",
                         format_time(totals.taken_signal_cpu))});
    }
    if (totals.small_stack_threads != 0) {
        out.push_back({"small-stacks",
                       fmt::format("{} had too little stack left for a signal, and got no CPU "
                                   "samples. A thread needs 32 kB to spare.",
                                   counted(totals.small_stack_threads, "thread"))});
    }
    if (totals.skipped_threads != 0) {
        out.push_back({"skipped-threads",
                       fmt::format("{} got no CPU timer. Raise the process's limit on pending "
                                   "signals (ulimit -i).",
                                   counted(totals.skipped_threads, "thread"))});
    }
    const Nanos gap = profile::notable_unsampled_cpu(analysis);
    if (gap > 2 * totals.taken_signal_cpu) {
        const auto is_from = [&](std::string_view source) {
            return std::ranges::any_of(analysis.selection.processes, [&](profile::ProcessId id) {
                return analysis.profile.processes[id].cpu_source == source;
            });
        };
        const bool is_of_windows = is_from(profile::kThreadSource);
        const std::string_view cause =
            totals.small_stack_threads != 0 ? "the threads with small stacks"
            : is_of_windows ? "system calls, or to bursts that fell between two samples. --wall "
                              "shows where those threads wait"
            : !is_from(profile::kTimerSource)
                ? "system calls that keep falling between the kernel's ticks. They would add "
                  "to the functions that make them; --wall shows those that wait"
                : "work that keeps falling between the kernel's ticks. Perf events would "
                  "sample it: see `clrscope doctor`";
        out.push_back({"unsampled-cpu",
                       fmt::format("{} of CPU time ({}) has no samples. Most likely it went to {}. "
                                   "Short-lived native threads{} get no samples either.",
                                   format_time(gap), format_share(gap, totals.kernel_cpu), cause,
                                   is_of_windows ? "" : ", and threads that block signals,")});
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
    find_unsampled(analysis, out);
    find_low_rate(analysis, out);
    find_work_in_step(analysis, out);
}

} // namespace clrscope::findings
