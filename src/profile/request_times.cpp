// Operations, lock waits and GC pauses are timed. Where they overlap, a pause comes before a wait,
// and that before the operation that began last. What they leave is shared out by the samples that
// were taken in it.

#include "profile/request_times.h"

#include "profile/operations.h"
#include "profile/request_choice.h"
#include <numeric>

namespace clrscope::profile {
namespace {

using Step = Waterfall::Step;

struct StepOfRequest {
    RequestId request;
    Step step;
};

TimePart part_of(const Operation& row) {
    constexpr std::array kParts{TimePart::Sql, TimePart::Http, TimePart::Redis, TimePart::File};
    return row.role == IoRole::Open ? TimePart::Connection : kParts[index_of(row.kind)];
}

// A stretch of a request, and the timed step that has it.
struct Stretch {
    Span span;
    const Step* step;
};

std::vector<Stretch> stretches_of(std::span<const Step> steps) {
    std::vector<std::pair<Nanos, size_t>> edges;
    for (size_t index = 0; index < steps.size(); ++index) {
        if (!steps[index].is_sampled && steps[index].span.length() != 0) {
            edges.emplace_back(steps[index].span.start, index);
            edges.emplace_back(steps[index].span.end, index);
        }
    }
    std::ranges::sort(edges);
    std::set<std::tuple<bool, bool, Nanos, size_t>> going;
    std::vector<Stretch> stretches;
    Nanos last = 0;
    for (const auto& [time, index] : edges) {
        if (!going.empty() && time > last) {
            stretches.push_back({{last, time}, &steps[std::get<3>(*going.rbegin())]});
        }
        last = time;
        const Step& step = steps[index];
        const std::tuple rank(step.part == TimePart::Gc, step.part == TimePart::Locks,
                              step.span.start, index);
        if (going.erase(rank) == 0) {
            going.insert(rank);
        }
    }
    return stretches;
}

class RequestSteps {
public:
    explicit RequestSteps(const Analysis& analysis)
        : analysis_(&analysis), profile_(&analysis.profile) {
        for (const Operation& row : profile_->operations) {
            if (row.role != IoRole::Hold) {
                add(row.stack, {{row.time, row.time + row.duration}, part_of(row), {}, &row});
            }
        }
        for (const Waited& wait : analysis.waits) {
            if (is_lock(wait.blocker)) {
                add(wait.stack, {wait.span, TimePart::Locks});
            }
        }
        add_samples();
        std::ranges::stable_sort(steps_, {}, &StepOfRequest::request);
    }

    // A sample ends at its moment, and is as long as its weight.
    std::vector<Step> of(RequestId id) {
        const Request& request = profile_->requests[id];
        const Span whole{request.start, request.start + request.duration};
        std::vector<Step> steps;
        for (const StepOfRequest& each :
             std::ranges::equal_range(steps_, id, {}, &StepOfRequest::request)) {
            Step step = each.step;
            step.span = step.is_sampled ? step.span : step.span.within(whole);
            if (step.span.length() != 0 && whole.start <= step.span.end &&
                step.span.end <= whole.end) {
                steps.push_back(step);
            }
        }
        const auto [pauses, is_new] = pauses_.try_emplace(request.process);
        if (is_new) {
            pauses->second = pauses_of(*profile_, request.process);
        }
        const std::vector<Span>& all = pauses->second.all();
        for (auto pause = std::ranges::upper_bound(all, whole.start, {}, &Span::end);
             pause != all.end() && pause->start < whole.end; ++pause) {
            steps.push_back({pause->within(whole), TimePart::Gc});
        }
        return steps;
    }

private:
    void add(StackId stack, Step step) {
        if (const RequestId request = profile_->context_of(stack).request;
            profile_->requests[request].is_timed) {
            const Site& site = analysis_->sites.of(logical_stack(*profile_, stack));
            step.site = step.operation != nullptr ? site : site.line_alone();
            steps_.push_back({request, step});
        }
    }

    void add_samples() {
        // A weight can be longer than the recording so far.
        const auto sample_at = [](Nanos time, Nanos weight, TimePart part) {
            return Step{{elapsed(weight, time), time}, part, {}, nullptr, true};
        };
        const bool has_cpu = analysis_->has_metric(kCpuMetric);
        for_each_sample(*profile_, kCpuMetric, [&](const Sample& sample) {
            add(sample.stack, sample_at(sample.time, sample.weight, TimePart::Cpu));
        });
        for_each_sample(*profile_, kWallMetric, [&](const Sample& sample) {
            const uint32_t count =
                sample.blocked ? std::clamp(sample.count, 1U, kMostObservations) : !has_cpu;
            for (uint32_t index = 0; index < count; ++index) {
                add(sample.stack, sample_at(elapsed(sample.weight / count * index, sample.time),
                                            sample.weight / count,
                                            sample.blocked ? TimePart::Blocked : TimePart::Cpu));
            }
        });
        for (const QueuedWork& each : profile_->queued_work) {
            steps_.push_back({each.request, sample_at(each.time, each.weight, TimePart::Queue)});
        }
    }

    static constexpr uint32_t kMostObservations = 64;

    const Analysis* analysis_;
    const Profile* profile_;
    std::vector<StepOfRequest> steps_;
    std::map<ProcessId, Spans> pauses_;
};

class EndpointSums {
public:
    EndpointSums(const Profile& profile, std::string_view name)
        : profile_(&profile), time_{name, {}} {}

    void add(RequestId id, std::span<const Step> steps) {
        time_.requests.push_back(id);
        time_.duration += profile_->requests[id].duration;
        const std::vector<Stretch> stretches = stretches_of(steps);
        for (const auto& [span, step] : stretches) {
            time_.parts[index_of(step->part)] += span.length();
            if (step->site) {
                time_.by_site[*step->site] += span.length();
            }
        }
        for (const Step& step : steps) {
            if (step.is_sampled) {
                add_sample(step, stretches);
            }
        }
    }

    EndpointTime finish() {
        Nanos rest = time_.duration;
        for (const Nanos part : time_.parts) {
            rest -= part;
        }
        // Work on several threads at once, and chance, can give more samples than there was time.
        const Nanos sampled = std::accumulate(sampled_.begin(), sampled_.end(), Nanos{0});
        const double scale =
            sampled > rest ? static_cast<double>(rest) / static_cast<double>(sampled) : 1;
        for (size_t part = 0; part < sampled_.size(); ++part) {
            const Nanos share =
                std::min(rest, static_cast<Nanos>(static_cast<double>(sampled_[part]) * scale));
            time_.parts[part] += share;
            rest -= share;
        }
        time_.parts[index_of(TimePart::Other)] = rest;
        for (const auto& [key, cpu] : cpu_in_operations_) {
            const Nanos moved = std::min(cpu, time_.by_site[key.first]);
            time_.by_site[key.first] -= moved;
            time_.parts[index_of(key.second)] -= moved;
            time_.parts[index_of(TimePart::Cpu)] += moved;
        }
        return std::move(time_);
    }

private:
    void add_sample(const Step& sample, std::span<const Stretch> stretches) {
        const Nanos moment = sample.span.end;
        const auto in = std::ranges::upper_bound(stretches, moment, {},
                                                 [](const Stretch& each) { return each.span.end; });
        if (in == stretches.end() || in->span.start > moment) {
            sampled_[index_of(sample.part)] += sample.span.length();
        } else if (const Step& step = *in->step;
                   sample.part == TimePart::Cpu && step.operation != nullptr && sample.site &&
                   step.site && is_other_line(*sample.site, *step.site)) {
            cpu_in_operations_[{*step.site, step.part}] += sample.span.length();
        }
    }

    // The program works while a reader is open, or before it awaits a call.
    bool is_other_line(const Site& running, const Site& of_operation) const {
        return running != of_operation.line_alone() &&
               own_category(*profile_, profile_->functions[running.function]) == Category::User;
    }

    const Profile* profile_;
    EndpointTime time_;
    std::array<Nanos, kTimePartKeys.size()> sampled_{};
    std::map<std::pair<Site, TimePart>, Nanos> cpu_in_operations_;
};

// Samples that follow each other on one line become one step.
std::vector<Step> with_samples_joined(std::vector<Step> steps, Span whole) {
    std::ranges::stable_sort(steps, {}, [](const Step& each) { return each.span.start; });
    const std::vector<Stretch> stretches = stretches_of(steps);
    std::vector<Step> joined;
    for (Step step : steps) {
        const bool is_covered = std::ranges::any_of(stretches, [&](const Stretch& each) {
            return each.span.start <= step.span.end && step.span.end < each.span.end;
        });
        if (step.is_sampled && is_covered) {
            continue;
        }
        step.span = step.span.within(whole);
        Step* last = joined.empty() ? nullptr : &joined.back();
        if (last != nullptr && last->is_sampled && last->part == step.part &&
            last->site == step.site && step.span.start <= last->span.end + step.span.length()) {
            last->span.end = step.span.end;
        } else {
            joined.push_back(step);
        }
    }
    return joined;
}

} // namespace

std::vector<EndpointTime> endpoint_times(const Analysis& analysis) {
    const auto by_endpoint = timed_requests(analysis.profile, analysis.selection);
    if (by_endpoint.empty()) {
        return {};
    }
    RequestSteps steps(analysis);
    std::vector<EndpointTime> times;
    for (const auto& [name, ids] : by_endpoint) {
        EndpointSums sums(analysis.profile, name);
        for (const RequestId id : ids) {
            if (analysis.selection.takes(id)) {
                sums.add(id, steps.of(id));
            }
        }
        if (EndpointTime time = sums.finish(); !time.requests.empty()) {
            times.push_back(std::move(time));
        }
    }
    std::ranges::stable_sort(times, std::greater{}, &EndpointTime::duration);
    return times;
}

std::optional<Waterfall> waterfall_of_slowest(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    RequestId slowest = RequestId::None;
    for (const auto& [name, ids] : timed_requests(profile, analysis.selection)) {
        const auto first =
            std::ranges::find_if(ids, [&](RequestId id) { return analysis.selection.takes(id); });
        if (first != ids.end() &&
            profile.requests[*first].duration >= profile.requests[slowest].duration) {
            slowest = *first;
        }
    }
    if (slowest == RequestId::None) {
        return std::nullopt;
    }
    const Request& request = profile.requests[slowest];
    std::vector<Step> steps = RequestSteps(analysis).of(slowest);
    EndpointSums sums(profile, profile.texts[request.endpoint]);
    sums.add(slowest, steps);
    return Waterfall{
        slowest, sums.finish(),
        with_samples_joined(std::move(steps), {request.start, request.start + request.duration})};
}

} // namespace clrscope::profile
