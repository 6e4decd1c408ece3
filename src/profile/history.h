#pragma once

#include "profile/profile.h"

#include <span>

namespace clrscope::profile {

struct Span {
    Nanos start = 0;
    Nanos end = 0;

    Nanos length() const { return elapsed(start, end); }
    Span within(const Span& other) const {
        return {std::max(start, other.start), std::min(end, other.end)};
    }

    auto operator<=>(const Span&) const = default;
};

inline Span span_of(const Sample& sample) {
    return {elapsed(sample.weight, sample.time), sample.time};
}

// Stretches of time, which may overlap as they are added.
class Spans {
public:
    Spans() = default;
    explicit Spans(std::vector<Span> spans);

    const std::vector<Span>& all() const { return spans_; }
    // The parts of `whole` that none covers.
    std::vector<Span> gaps_in(Span whole) const;
    Nanos overlap(Span other) const;

private:
    std::vector<Span> spans_;
};

// When the GC had stopped a process.
Spans pauses_of(const Profile& profile, ProcessId process);

// What each thread did when, from the wall samples.
class History {
public:
    using Samples = std::span<const Sample* const>;

    explicit History(const Profile& profile);

    // In the order of time.
    Samples blocked(ThreadId thread) const { return threads_[thread].blocked; }
    // From its first sample to its last.
    Span life(ThreadId thread) const { return threads_[thread].life; }

    // `visit(sample, time)`. A blocked sample counts with its part in the span, and a running one
    // whole if it was taken there.
    template <class Visit> void for_each_in(ThreadId thread, Span span, const Visit& visit) const {
        for (const Sample* sample : from(threads_[thread].blocked, span.start)) {
            if (span_of(*sample).start >= span.end) {
                break;
            }
            visit(*sample, span_of(*sample).within(span).length());
        }
        for (const Sample* sample : from(threads_[thread].running, span.start)) {
            if (sample->time > span.end) {
                break;
            }
            visit(*sample, sample->weight);
        }
    }

    // Likewise, but a blocked sample counts only with those of its observations that were made in
    // the span. That is noisier, but lets nothing in from just after the span.
    template <class Visit>
    void for_each_seen_in(ThreadId thread, Span span, const Visit& visit) const {
        for_each_in(thread, span, [&](const Sample& sample, Nanos time) {
            const Nanos step = std::max<Nanos>(sample.weight / std::max(sample.count, 1U), 1);
            const auto made_after = [&](Nanos moment) {
                return std::min<uint64_t>((elapsed(moment, sample.time) + step - 1) / step,
                                          sample.count);
            };
            time = sample.blocked ? (made_after(span.start) - made_after(span.end)) * step : time;
            if (time != 0) {
                visit(sample, time);
            }
        });
    }

private:
    struct OfThread {
        std::vector<const Sample*> blocked;
        std::vector<const Sample*> running;
        Span life{UINT64_MAX, 0};
    };

    static Samples from(Samples samples, Nanos start) {
        return {std::ranges::upper_bound(samples, start, {}, &Sample::time), samples.end()};
    }

    Table<ThreadId, OfThread> threads_;
};

} // namespace clrscope::profile
