#include "profile/history.h"

namespace clrscope::profile {

Spans::Spans(std::vector<Span> spans) {
    std::ranges::sort(spans);
    for (const Span& span : spans) {
        if (!spans_.empty() && span.start <= spans_.back().end) {
            spans_.back().end = std::max(spans_.back().end, span.end);
        } else if (span.length() != 0) {
            spans_.push_back(span);
        }
    }
}

std::vector<Span> Spans::gaps_in(Span whole) const {
    std::vector<Span> gaps;
    for (auto span = std::ranges::upper_bound(spans_, whole.start, {}, &Span::end);
         span != spans_.end() && span->start < whole.end; ++span) {
        if (span->start > whole.start) {
            gaps.push_back({whole.start, span->start});
        }
        whole.start = span->end;
    }
    if (whole.length() != 0) {
        gaps.push_back(whole);
    }
    return gaps;
}

Nanos Spans::overlap(Span other) const {
    Nanos sum = 0;
    for (auto span = std::ranges::upper_bound(spans_, other.start, {}, &Span::end);
         span != spans_.end() && span->start < other.end; ++span) {
        sum += span->within(other).length();
    }
    return sum;
}

// When the second pause of a background collection came is not known.
Spans pauses_of(const Profile& profile, ProcessId process) {
    std::vector<Span> spans;
    for (const Collection& each : profile.collections) {
        if (profile.threads[each.thread].process == process && !each.pauses.empty()) {
            spans.push_back({each.time, each.time + each.pauses.front()});
        }
    }
    return Spans(std::move(spans));
}

History::History(const Profile& profile) : threads_(profile.threads.size()) {
    for_each_sample(profile, kWallMetric, [&](const Sample& sample) {
        OfThread& own = threads_[sample.thread];
        (sample.blocked ? own.blocked : own.running).push_back(&sample);
        own.life = {std::min(own.life.start, span_of(sample).start),
                    std::max(own.life.end, sample.time)};
    });
    for (OfThread& own : threads_) {
        std::ranges::stable_sort(own.blocked, {}, &Sample::time);
        std::ranges::stable_sort(own.running, {}, &Sample::time);
    }
}

} // namespace clrscope::profile
