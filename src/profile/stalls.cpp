#include "profile/stalls.h"

#include "base/patterns.h"
#include "profile/idle_waits.h"
#include "profile/sites.h"
#include "support/error.h"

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

    void add_to(Stalls& stalls, const Filter& filter) {
        const Span whole = history_->life(thread_);
        const IdleWaits idle = find_idle_waits(*profile_, blocking_, history_->blocked(thread_),
                                               whole, pauses_, filter.idle);
        Span life = whole.within({filter.from, filter.to});
        // Until a new thread first waits, its loop has not begun.
        const Process& process = profile_->processes[profile_->threads[thread_].process];
        const bool is_new = whole.start > std::max(process.start, filter.from) + kFirstRound ||
                            (profile_->settings.launched && filter.from == 0);
        if (is_new && !idle.spans.all().empty()) {
            life.start = std::max(life.start, idle.spans.all().front().start);
        }
        WatchedThread watched{thread_, idle.stack, life.length()};
        double squares = 0;
        for (const Span& busy : idle.spans.gaps_in(life)) {
            watched.longest = std::max(watched.longest, busy.length());
            squares += static_cast<double>(busy.length()) * static_cast<double>(busy.length());
            if (busy.length() > stalls.threshold) {
                watched.stalled += busy.length();
                ++watched.stalls;
                stalls.all.push_back(
                    explain(busy, busy.start == life.start || busy.end == life.end));
            }
        }
        if (watched.time != 0) {
            watched.mean_delay =
                static_cast<Nanos>(squares / 2 / static_cast<double>(watched.time));
            stalls.threads.push_back(watched);
        }
    }

private:
    Stall explain(Span span, bool is_cut) {
        Stall stall{0, thread_, span, is_cut, {}, {}};
        std::map<StackId, Nanos> stacks;
        std::map<std::pair<Cause, StackId>, Nanos> causes;
        history_->for_each_in(thread_, span, [&](const Sample& sample, Nanos time) {
            const auto add = [&](Cause cause, Nanos part) {
                stall.by_cause[index_of(cause)] += part;
                causes[{cause, sample.stack}] += part;
                time -= part;
            };
            stacks[sample.stack] += time;
            // A lock or a collection can stop a thread in a frame that shows neither.
            const Span own = span_of(sample).within(span);
            const Cause shown = cause_of(sample, blocking_.of(sample.stack));
            if (sample.blocked && shown != Cause::Io && shown != Cause::Sleep) {
                add(Cause::Lock, locks_.overlap(own));
                add(Cause::Gc, std::min(pauses_.overlap(own), time));
            }
            add(shown, time);
        });
        stall.stacks = ranked(stacks, std::identity{});
        for (const auto& [key, time] : ranked(causes, std::identity{})) {
            if (key.first == stall.cause() && stall.culprit == StackId::Empty) {
                stall.culprit = key.second;
            }
        }
        return stall;
    }

    const Profile* profile_;
    const History* history_;
    ThreadId thread_;
    Blocking blocking_;
    Spans pauses_;
    Spans locks_;
};

std::vector<Sample> samples_in(const History& history, const Stalls& stalls) {
    const uint32_t only = stalls.only;
    std::vector<Sample> samples;
    for (const Stall& stall : stalls.all) {
        history.for_each_in(stall.thread, only == 0 || only == stall.number ? stall.span : Span{},
                            [&](Sample sample, Nanos time) {
                                sample.time = std::min(sample.time, stall.span.end);
                                sample.weight = time;
                                samples.push_back(sample);
                            });
    }
    return samples;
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

Stalls derive_stalls(Profile& profile, const std::vector<Waited>& waits, const Filter& filter) {
    Stalls stalls{
        filter.stall_threshold.value_or(profile.settings.stall_threshold), {}, {}, filter.stall};
    if (profile.settings.watched.empty()) {
        return stalls;
    }
    Patterns patterns;
    for (const std::string& pattern : profile.settings.watched) {
        patterns.add(pattern);
    }
    const History history(profile);
    profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        if (patterns.match_thread(thread.tid, thread.name.c_str()) &&
            history.life(id).length() != 0) {
            ThreadStalls(profile, history, waits, id).add_to(stalls, filter);
        }
    });
    std::ranges::stable_sort(stalls.all, {}, &Stall::span);
    for (uint32_t number = 0; Stall & stall : stalls.all) {
        stall.number = ++number;
    }
    if (filter.stall > stalls.all.size()) {
        fail("there is no stall {}: the recording has {}. `--metric stalls` lists them.",
             filter.stall, stalls.all.size());
    }
    profile.samples[std::string(kStallsMetric)] = {samples_in(history, stalls)};
    return stalls;
}

} // namespace clrscope::profile
