#include "profile/stalls.h"

#include "base/patterns.h"
#include "profile/idle_waits.h"
#include "profile/sites.h"
#include "support/error.h"

#include <cmath>

namespace clrscope::profile {
namespace {

// A thread whose first sample is later than this has started during the recording.
constexpr Nanos kFirstRound = 50 * kMillisecond;

Spans lock_waits_of(const std::vector<Waited>& waits, ThreadId thread) {
    std::vector<Span> spans;
    for (const Waited& wait : waits) {
        if (wait.thread == thread && is_lock(wait.blocker)) {
            spans.push_back(wait.span);
        }
    }
    return Spans(std::move(spans));
}

Cause cause_of(const Sample& sample, const Blocking::Verdict& verdict) {
    if (verdict.category == Category::Gc || verdict.category == Category::Jit) {
        return verdict.category == Category::Gc ? Cause::Gc : Cause::Jit;
    }
    if (!sample.blocked) {
        return Cause::Cpu;
    }
    if (verdict.blocker == Blocker::Io || verdict.blocker == Blocker::Sleep) {
        return verdict.blocker == Blocker::Io ? Cause::Io : Cause::Sleep;
    }
    return is_lock(verdict.blocker) || verdict.blocker == Blocker::Semaphore ? Cause::Lock
                                                                             : Cause::Wait;
}

class ThreadStalls {
public:
    ThreadStalls(const Profile& profile, const History& history, const std::vector<Waited>& waits,
                 ThreadId thread)
        : profile_(&profile), history_(&history), thread_(thread), blocking_(profile),
          pauses_(pauses_of(profile, profile.threads[thread].process)),
          locks_(lock_waits_of(waits, thread)) {}

    void add_to(BusyPeriods& periods, const std::string& idle_function) {
        Span life = history_->life(thread_);
        const IdleWaits idle = find_idle_waits(*profile_, blocking_, history_->blocked(thread_),
                                               life, pauses_, idle_function);
        // Until a new thread first waits, its loop has not begun.
        const Process& process = profile_->processes[profile_->threads[thread_].process];
        const bool is_new = life.start > process.start + kFirstRound || profile_->settings.launched;
        if (is_new && !idle.spans.all().empty()) {
            life.start = std::max(life.start, idle.spans.all().front().start);
        }
        periods.threads.push_back({thread_, idle.stack, life, idle.spans.gaps_in(life)});
        for (const Span& busy : periods.threads.back().busy) {
            if (busy.length() > periods.threshold) {
                periods.stalls.push_back({thread_, busy,
                                          busy.start == life.start || busy.end == life.end,
                                          pieces_of(busy)});
            }
        }
    }

private:
    std::vector<BusyPeriods::Piece> pieces_of(Span span) {
        std::vector<BusyPeriods::Piece> pieces;
        history_->for_each_in(thread_, span, [&](const Sample& sample, Nanos time) {
            const Span own =
                sample.blocked ? span_of(sample).within(span) : Span{sample.time, sample.time};
            const auto add = [&](Cause cause, Nanos part) {
                pieces.push_back({own, part, cause, sample.stack});
                time -= part;
            };
            // A lock or a collection can stop a thread in a frame that shows neither.
            const Cause shown = cause_of(sample, blocking_.of(sample.stack));
            if (sample.blocked && shown != Cause::Io && shown != Cause::Sleep) {
                add(Cause::Lock, locks_.overlap(own));
                add(Cause::Gc, std::min(pauses_.overlap(own), time));
            }
            add(shown, time);
        });
        return pieces;
    }

    const Profile* profile_;
    const History* history_;
    ThreadId thread_;
    Blocking blocking_;
    Spans pauses_;
    Spans locks_;
};

std::vector<Sample> samples_in(const History& history, const BusyPeriods& periods) {
    std::vector<Sample> samples;
    for (uint32_t number = 0; const BusyPeriods::Long& stall : periods.stalls) {
        const bool is_wanted = ++number == periods.only || periods.only == 0;
        history.for_each_in(stall.thread, is_wanted ? stall.span : Span{},
                            [&](Sample sample, Nanos time) {
                                sample.time = std::min(sample.time, stall.span.end);
                                sample.weight = time;
                                samples.push_back(sample);
                            });
    }
    return samples;
}

Nanos time_within(const BusyPeriods::Piece& piece, Span range) {
    if (piece.span.length() == 0) {
        return range.start <= piece.span.end && piece.span.end < range.end ? piece.time : 0;
    }
    const double share = static_cast<double>(piece.span.within(range).length()) /
                         static_cast<double>(piece.span.length());
    return static_cast<Nanos>(std::llround(static_cast<double>(piece.time) * share));
}

Stall explain(const BusyPeriods::Long& whole, uint32_t number, Span range) {
    const Span span = whole.span.within(range);
    Stall stall{number, whole.thread, span, whole.is_cut || span != whole.span, {}, {}};
    std::map<StackId, Nanos> stacks;
    std::map<std::pair<Cause, StackId>, Nanos> causes;
    for (const BusyPeriods::Piece& piece : whole.pieces) {
        if (const Nanos time = time_within(piece, range); time != 0) {
            stall.by_cause[index_of(piece.cause)] += time;
            causes[{piece.cause, piece.stack}] += time;
            stacks[piece.stack] += time;
        }
    }
    stall.stacks = ranked(stacks, std::identity{});
    for (const auto& [key, time] : ranked(causes, std::identity{})) {
        if (key.first == stall.cause() && stall.culprit == StackId::Empty) {
            stall.culprit = key.second;
        }
    }
    return stall;
}

WatchedThread watched_within(const BusyPeriods::OfThread& own, Nanos threshold, Span range) {
    WatchedThread watched{own.thread, own.wait, own.life.within(range).length()};
    double squares = 0;
    for (const Span& busy : own.busy) {
        const Nanos length = busy.within(range).length();
        watched.longest = std::max(watched.longest, length);
        squares += static_cast<double>(length) * static_cast<double>(length);
        if (busy.length() > threshold && length != 0) {
            watched.stalled += length;
            ++watched.stalls;
        }
    }
    watched.mean_delay =
        static_cast<Nanos>(squares / 2 / static_cast<double>(std::max<Nanos>(watched.time, 1)));
    return watched;
}

} // namespace

std::vector<const Stall*> selected_stalls(const Stalls& stalls, const Selection& selection) {
    std::vector<const Stall*> chosen;
    for (const Stall& each : stalls.all) {
        if (selection.threads[each.thread] != 0 &&
            (stalls.only == 0 || stalls.only == each.number)) {
            chosen.push_back(&each);
        }
    }
    return chosen;
}

Stalls stalls_within(const BusyPeriods& periods, Span range) {
    Stalls stalls{periods.threshold, {}, {}, periods.only};
    for (const BusyPeriods::OfThread& own : periods.threads) {
        if (own.life.within(range).length() != 0) {
            stalls.threads.push_back(watched_within(own, periods.threshold, range));
        }
    }
    for (uint32_t number = 0; const BusyPeriods::Long& whole : periods.stalls) {
        ++number;
        if (whole.span.within(range).length() != 0) {
            stalls.all.push_back(explain(whole, number, range));
        }
    }
    return stalls;
}

BusyPeriods derive_stalls(Profile& profile, const std::vector<Waited>& waits,
                          const Filter& filter) {
    BusyPeriods periods{
        filter.stall_threshold.value_or(profile.settings.stall_threshold), filter.stall, {}, {}};
    if (profile.settings.watched.empty()) {
        return periods;
    }
    Patterns patterns;
    for (const std::string& pattern : profile.settings.watched) {
        patterns.add(pattern);
    }
    const History history(profile);
    profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        if (patterns.match_thread(thread.tid, thread.name.c_str()) &&
            history.life(id).length() != 0) {
            ThreadStalls(profile, history, waits, id).add_to(periods, filter.idle);
        }
    });
    std::ranges::stable_sort(periods.stalls, {}, &BusyPeriods::Long::span);
    if (filter.stall > periods.stalls.size()) {
        fail("there is no stall {}: the recording has {}. `--metric stalls` lists them.",
             filter.stall, periods.stalls.size());
    }
    profile.samples[std::string(kStallsMetric)] = {samples_in(history, periods)};
    return periods;
}

} // namespace clrscope::profile
