#include "profile/waits.h"

#include "clr/versions.h"

#include <ranges>

namespace clrscope::profile {
namespace {

// A sample this near the start of a wait can be from before it.
constexpr Nanos kSampleBlur = 20 * kMillisecond;
constexpr Nanos kLongerThanAPause = 200 * kMillisecond;
// Segments meet where each thread's samples do, which is within this of the process's times.
constexpr Nanos kSeamBlur = 2 * kSecond;

class WaitFinder {
public:
    explicit WaitFinder(Profile& profile)
        : profile_(&profile), history_(profile), blocking_(profile),
          announced_(profile.threads.size()) {}

    std::vector<Waited> find() {
        for (const Wait& wait : profile_->waits) {
            add_announced(wait);
        }
        profile_->threads.for_each([&](ThreadId id, const Thread& thread) {
            // The runtime's sampler cannot tell waiting from native code.
            if (!profile_->import) {
                add_sampled(id, profile_->processes[thread.process]);
            }
        });
        return std::move(found_);
    }

private:
    void add_announced(const Wait& wait) {
        const Blocking::Verdict& verdict = blocking_.of(wait.stack);
        Waited waited{{wait.time, wait.time + wait.duration},
                      wait.thread,
                      wait.stack,
                      verdict.blocker,
                      0,
                      wait.end,
                      wait.lock,
                      wait.holder};
        if (wait.end == WaitEnd::Unseen) {
            end_where_it_moved_on(waited);
        }
        announced_[wait.thread].push_back(waited.span);
        if (wait.lock != 0) {
            waited.blocker = verdict.blocker == Blocker::Lock ? Blocker::Lock : Blocker::Monitor;
        } else if (!is_synchronisation(waited.blocker) || waited.blocker == Blocker::Monitor) {
            waited.blocker = Blocker::Handle;
        }
        add(waited, wait.lock != 0 ? verdict.of_lock : verdict.plumbing);
    }

    // An exception can end a wait unannounced, and an announcement can be lost.
    void end_where_it_moved_on(Waited& waited) {
        const FunctionId waiter = blocking_.of(waited.stack).waiter.function;
        Nanos end = std::min(waited.span.end, history_.life(waited.thread).end + kSampleBlur);
        const Span later{waited.span.start + kSampleBlur, waited.span.end};
        const auto waiter_of = [&](const Sample& sample) {
            return blocking_.of(sample.stack).waiter.function;
        };
        // Running time that got no sample of its own is written late, with an earlier stack. So it
        // says nothing where it ends together with the thread's last blocked sample in the waiter.
        Nanos blocked_until = 0;
        history_.for_each_in(waited.thread, later, [&](const Sample& sample, Nanos) {
            if (sample.blocked && waiter_of(sample) == waiter) {
                blocked_until = std::max(blocked_until, sample.time);
            }
        });
        history_.for_each_in(waited.thread, later, [&](const Sample& sample, Nanos) {
            // Nor does a sample without a stack.
            const FunctionId now = waiter_of(sample);
            if (now != waiter && profile_->functions[now].kind != FunctionKind::Marker &&
                (sample.blocked || sample.time != blocked_until)) {
                end = std::min(end, span_of(sample).start);
            }
        });
        if (end + kSampleBlur < waited.span.end) {
            waited.span.end = std::max(end, waited.span.start);
            waited.end = WaitEnd::GaveUp;
        }
    }

    // When the wait began that the thread is in as a segment ends. A later one will announce it.
    static Nanos start_of_open_wait(const History::Samples& samples, const Spans& announced,
                                    const Process& process) {
        if (process.labels.empty() || samples.empty() ||
            samples.back()->time + kSeamBlur < process.totals.end) {
            return kNever;
        }
        Nanos start = samples.back()->time;
        for (const Sample* sample : samples | std::views::reverse) {
            if (sample->time < start || sample->stack != samples.back()->stack) {
                break;
            }
            start = span_of(*sample).start;
        }
        const Nanos last_announced = announced.all().empty() ? 0 : announced.all().back().end;
        return samples.back()->time > last_announced + kSampleBlur ? std::max(start, last_announced)
                                                                   : kNever;
    }

    // Of the one that it was in at the attach, or else zero. A signal or a debugger's stop wakes
    // the thread for a moment, so the wait lasts until the thread is seen somewhere else.
    Nanos end_of_first_wait(ThreadId thread, const Process& process) {
        const History::Samples samples = history_.blocked(thread);
        const Nanos blur = process.labels.empty() ? kSampleBlur : kSeamBlur;
        if (profile_->settings.launched || samples.empty() ||
            span_of(*samples.front()).start > process.start + blur) {
            return 0;
        }
        const Blocking::Verdict first = blocking_.of(samples.front()->stack);
        Nanos end = kNever;
        history_.for_each_in(
            thread, {samples.front()->time, kNever}, [&](const Sample& sample, Nanos) {
                const Blocking::Verdict& now = blocking_.of(sample.stack);
                const bool has_stack =
                    profile_->functions[now.waiter.function].kind != FunctionKind::Marker;
                if (has_stack && (now.waiter != first.waiter || now.blocker != first.blocker)) {
                    end = std::min(end, sample.time - 1);
                }
            });
        return std::max(end, samples.front()->time);
    }

    // .NET 8 announces no wait for a handle, and no runtime one that began before the attach.
    void add_sampled(ThreadId thread, const Process& process) {
        const bool announces_handles = clr::nearest_version(process.runtime).announces_handle_waits;
        const Spans announced(std::move(announced_[thread]));
        const History::Samples samples = history_.blocked(thread);
        const Nanos first_announced =
            announced.all().empty() ? UINT64_MAX : announced.all()[0].start;
        const Nanos open_since = start_of_open_wait(samples, announced, process);
        const Nanos unmoved_until = std::min(end_of_first_wait(thread, process), first_announced);
        for (const Sample* sample : samples) {
            const Span span = span_of(*sample);
            const bool from_before = sample->time <= unmoved_until;
            const Blocking::Verdict& verdict = blocking_.of(sample->stack);
            // Before .NET 10 a wait for a Monitor can have no frame that names it.
            const bool is_unnamed = verdict.blocker == Blocker::Native && verdict.is_in_runtime &&
                                    samples.front()->weight >= kLongerThanAPause;
            if (!is_synchronisation(verdict.blocker) && !is_unnamed) {
                continue;
            }
            if ((announces_handles || verdict.blocker == Blocker::Monitor || is_unnamed) &&
                !from_before && sample->time <= open_since) {
                continue;
            }
            for (const Span& part : announced.gaps_in(span)) {
                add({part, thread, sample->stack, verdict.blocker, std::max(sample->count, 1U)},
                    verdict.plumbing);
            }
        }
    }

    void add(Waited waited, size_t plumbing) {
        // The runtime's own threads wait for work in this way.
        if (blocking_.of(waited.stack).user_frames == 0 && !is_lock(waited.blocker) &&
            waited.blocker != Blocker::Task) {
            return;
        }
        Context context = profile_->context_of(waited.stack);
        waited.whole = waited.stack;
        waited.stack = trimmed(waited.stack, plumbing);
        if (context != Context{}) {
            context.logical = context.logical != StackId::Empty ? trimmed(context.logical, plumbing)
                                                                : context.logical;
            waited.stack = profile_->add_variant(profile_->stacks[waited.stack], context);
        }
        found_.push_back(waited);
    }

    StackId trimmed(StackId stack, size_t frames) {
        const auto [place, is_new] = trimmed_.try_emplace({stack, frames});
        if (is_new) {
            place->second = without_frames(*profile_, stack, frames);
        }
        return place->second;
    }

    Profile* profile_;
    History history_;
    Blocking blocking_;
    Table<ThreadId, std::vector<Span>> announced_;
    std::map<std::pair<StackId, size_t>, StackId> trimmed_;
    std::vector<Waited> found_;
};

} // namespace

std::vector<Waited> derive_waits(Profile& profile) {
    if (std::ranges::count(profile.settings.metrics, kLocksMetric) == 0 ||
        profile.import.only_stacks) {
        return {};
    }
    std::vector<Waited> waits = WaitFinder(profile).find();
    std::vector<Sample> samples;
    samples.reserve(waits.size());
    for (const Waited& each : waits) {
        samples.push_back({each.span.end, each.span.length(), each.stack, each.thread,
                           std::max(each.observations, 1U), true});
    }
    profile.samples[std::string(kLocksMetric)] = {std::move(samples)};
    return waits;
}

} // namespace clrscope::profile
