#include "profile/contention.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

std::string causes_of(const Stall& stall) {
    std::map<size_t, Nanos> times;
    Nanos all = 0;
    for (size_t cause = 0; cause < stall.by_cause.size(); ++cause) {
        times[cause] = stall.by_cause[cause];
        all += stall.by_cause[cause];
    }
    std::vector<std::string> parts;
    for (const auto& [cause, time] : ranked(times, std::identity{})) {
        if (time > all / 10) {
            parts.push_back(fmt::format("{} {}", kCauseNames[cause], format_share(time, all)));
        }
    }
    return parts.empty() ? "no samples" : fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace

void write_responsiveness(const Analysis& analysis, size_t rows, Output& out) {
    std::vector<WatchedThread> threads;
    std::ranges::copy_if(
        analysis.stalls.threads, std::back_inserter(threads),
        [&](const auto& each) { return analysis.selection.threads[each.thread] != 0; });
    std::ranges::stable_sort(threads, std::greater{}, &WatchedThread::stalled);
    if (!threads.empty()) {
        out.print("\n{:>10} {:>10} {:>7} {:>8}  Watched threads, with stalls over {}\n",
                  "responsive", "mean delay", "stalls", "longest",
                  format_time(analysis.stalls.threshold));
    }
    Blocking blocking(analysis.profile);
    for (const WatchedThread& each : first_of(threads, rows)) {
        out.print("{:>10} {:>10} {:>7} {:>8}  {}\n",
                  format_share(each.time - each.stalled, each.time), format_time(each.mean_delay),
                  format_count(each.stalls), format_time(each.longest),
                  printable(describe(analysis.profile.threads[each.thread])));
        if (each.wait) {
            out.print("{:42}waits for work in {} ({})\n", "",
                      name_text(place_of(analysis.profile, analysis.sites.of(*each.wait))),
                      kBlockerNames[index_of(blocking.of(*each.wait).blocker)]);
        }
    }
}

void write_stalls(const Analysis& analysis, size_t rows, Output& out) {
    std::vector<const Stall*> stalls = selected_stalls(analysis.stalls, analysis.selection);
    const bool all = stalls.size() <= rows;
    std::ranges::stable_sort(stalls, std::greater{},
                             [](const Stall* each) { return each->span.length(); });
    stalls.resize(std::min(rows, stalls.size()));
    std::ranges::stable_sort(stalls, {}, &Stall::number);
    out.print("\n{:>7} {:>8} {:>8} {:>8}  {}\n", "number", "at", "length", "thread",
              all ? "Stalls and their causes (--stall)" : "The longest stalls (--top, --stall)");
    for (const Stall* each : stalls) {
        out.print("{:>7} {:>8} {:>8} {:>8}  {}{}\n", each->number, format_time(each->span.start),
                  format_time(each->span.length()), analysis.profile.threads[each->thread].tid,
                  causes_of(*each), each->is_cut ? "; it may be longer than was recorded" : "");
        if (each->culprit != StackId::Empty) {
            out.print("{:38}in {}\n", "",
                      name_text(place_of(analysis.profile, analysis.sites.of(each->culprit))));
        }
    }
}

} // namespace clrscope::reports
