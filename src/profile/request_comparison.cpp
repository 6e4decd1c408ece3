#include "profile/request_comparison.h"

#include "profile/operations.h"
#include "profile/request_choice.h"

#include "profile/comparison.h"
#include <cmath>

namespace clrscope::profile {
namespace {

constexpr size_t kFewestRequests = 5;
// Durations depend on the other servers and on the scheduler too.
constexpr double kNoiseOfDurations = 0.25;
constexpr double kNoiseOfCounts = 0.05;

// An amount that each of an endpoint's requests has, or lacks.
class PerRequest {
public:
    void add(RequestId request, double amount) { amounts_[request] += amount; }

    double mean(size_t requests) const { return sum(1) / static_cast<double>(requests); }
    // Of one request's amount.
    double variance(size_t requests) const {
        return std::max(sum(2) / static_cast<double>(requests) - std::pow(mean(requests), 2), 0.);
    }

private:
    double sum(int power) const {
        double all = 0;
        for (const auto& [request, amount] : amounts_) {
            all += std::pow(amount, power);
        }
        return all;
    }

    std::unordered_map<RequestId, double> amounts_;
};

struct EndpointSide {
    struct Calls {
        PerRequest count;
        PerRequest time;
    };

    std::vector<Nanos> durations; // the longest first
    PerRequest cost;
    std::map<std::pair<IoKind, std::string>, Calls> calls;

    void add_connections(RequestId request, const Operation& row) {
        if (row.connections != 0) {
            Calls& made = calls[{row.kind, "(new connection)"}];
            made.count.add(request, row.connections);
            made.time.add(request, static_cast<double>(row.dns + row.connect + row.tls));
        }
    }
    size_t requests() const { return durations.size(); }
    double quantile(double share) const {
        const double rank = (1 - std::clamp(share, 0., 1.)) * static_cast<double>(requests() - 1);
        return static_cast<double>(durations[static_cast<size_t>(std::lround(rank))]);
    }
};

struct ServiceSide {
    explicit ServiceSide(const Analysis& analysis) {
        const Profile& profile = analysis.profile;
        Table<RequestId, EndpointSide*> of_request(profile.requests.size());
        Span busy{kNever, 0};
        for (const auto& [name, ids] : timed_requests(profile, analysis.selection)) {
            for (const RequestId id : ids) {
                if (const Request& request = profile.requests[id]; analysis.selection.takes(id)) {
                    (of_request[id] = &endpoints[std::string(name)])
                        ->durations.push_back(request.duration);
                    busy = {std::min(busy.start, request.start),
                            std::max(busy.end, request.start + request.duration)};
                    rate += 1;
                    concurrency += static_cast<double>(request.duration);
                }
            }
        }
        rate /= static_cast<double>(std::max<Nanos>(busy.length(), 1));
        concurrency /= static_cast<double>(std::max<Nanos>(busy.length(), 1));
        for_each_selected(profile, analysis.selection, [&](const Selected& each) {
            if (EndpointSide* endpoint = of_request[each.context.request]) {
                endpoint->cost.add(each.context.request, static_cast<double>(each.weight.total));
            }
        });
        for (const OperationSite& site : operation_sites(analysis)) {
            const std::pair key(site.kind, leaf_of(profile, site.site));
            for (const Operation* row : site.rows) {
                const RequestId request = profile.context_of(row->stack).request;
                if (EndpointSide* endpoint = of_request[request]) {
                    endpoint->calls[key].count.add(request, row->count);
                    endpoint->calls[key].time.add(request, static_cast<double>(row->duration));
                    endpoint->add_connections(request, *row);
                }
            }
        }
    }

    std::map<std::string, EndpointSide> endpoints;
    double rate = 0;
    double concurrency = 0;
};

double ratio_of(double one, double other) {
    return std::min(one, other) > 0 ? std::max(one, other) / std::min(one, other) : 1;
}

class EndpointJudge {
public:
    EndpointJudge(const EndpointSide& before, const EndpointSide& after, size_t rows)
        : sides_{&before, &after}, deviations_(deviations_for(rows)) {}

    // The side with fewer requests may lack by chance what the other has, so each takes the larger
    // variance.
    Figure of(const PerRequest& before, const PerRequest& after, double noise) const {
        const size_t old_count = sides_[0]->requests();
        const size_t new_count = sides_[1]->requests();
        const double variance = std::max(before.variance(old_count), after.variance(new_count));
        return judged({before.mean(old_count), after.mean(new_count)},
                      std::sqrt(variance / static_cast<double>(old_count) +
                                variance / static_cast<double>(new_count)),
                      noise);
    }

    // Under more load requests wait for each other, but the quickest stay quick.
    Figure duration(double noise) const {
        constexpr double kQuickest = 0.05;
        const auto deviation = [](const EndpointSide* side) {
            const double step = 0.5 / std::sqrt(static_cast<double>(side->requests()));
            return (side->quantile(0.5 + step) - side->quantile(0.5 - step)) / 2;
        };
        Figure median = judged({sides_[0]->quantile(0.5), sides_[1]->quantile(0.5)},
                               std::hypot(deviation(sides_[0]), deviation(sides_[1])), noise);
        const Figure quickest =
            judged({sides_[0]->quantile(kQuickest), sides_[1]->quantile(kQuickest)}, 0, noise);
        median.verdict = quickest.verdict == median.verdict ? median.verdict : Verdict::Same;
        return median;
    }

private:
    Figure judged(std::array<double, 2> sides, double deviation, double noise) const {
        Figure figure{sides, kUsualDeviations * deviation};
        if (std::abs(figure.change()) >
            deviations_ * deviation + noise * std::min(sides[0], sides[1])) {
            figure.verdict = figure.change() > 0 ? Verdict::More : Verdict::Less;
        }
        return figure;
    }

    std::array<const EndpointSide*, 2> sides_;
    double deviations_;
};

std::vector<OperationChange> operation_changes(EndpointSide& before, EndpointSide& after,
                                               const EndpointJudge& judge, double noise_of_times,
                                               Verdict of_duration) {
    for (const auto& [key, calls] : after.calls) {
        before.calls.try_emplace(key);
    }
    std::vector<OperationChange> changes;
    for (const auto& [key, old_calls] : before.calls) {
        const EndpointSide::Calls& new_calls = after.calls[key];
        OperationChange change{key.first, key.second,
                               judge.of(old_calls.count, new_calls.count, kNoiseOfCounts),
                               judge.of(old_calls.time, new_calls.time, noise_of_times)};
        // A time alone counts where it explains a change of the whole.
        if (change.count.verdict == Verdict::Same && change.time.verdict != of_duration) {
            change.time.verdict = Verdict::Same;
        }
        changes.push_back(std::move(change));
    }
    std::ranges::stable_sort(changes, std::greater{}, [](const OperationChange& each) {
        return std::abs(each.time.change());
    });
    return changes;
}

} // namespace

double deviations_for(size_t rows) {
    // That any row of a table is called changed although nothing is.
    constexpr double kChanceOfFalseChange = 0.01;
    constexpr double kStep = 0.01;
    double deviations = kUsualDeviations;
    while (std::erfc(deviations / std::sqrt(2.0)) * static_cast<double>(rows) >
           kChanceOfFalseChange) {
        deviations += kStep;
    }
    return deviations;
}

std::optional<RequestComparison> RequestComparison::of(const Analysis& before,
                                                       const Analysis& after, double noise) {
    if (!after.selection.is_logical || !has_contexts(before.profile, before.selection.metric) ||
        !before.profile.settings.has_requests || !after.profile.settings.has_requests) {
        return std::nullopt;
    }
    ServiceSide old_side(before);
    ServiceSide new_side(after);
    RequestComparison result;
    // More load raises both. A faster build raises the rate, or lowers the concurrency, or both.
    if ((new_side.rate > old_side.rate) == (new_side.concurrency > old_side.concurrency)) {
        result.load_ratio = std::min(ratio_of(old_side.rate, new_side.rate),
                                     ratio_of(old_side.concurrency, new_side.concurrency));
    }
    const double of_durations = (1 + std::max(noise, kNoiseOfDurations)) * result.load_ratio - 1;
    const Metric& metric = after.metric();
    result.noise = metric.unit != Unit::Nanoseconds ? noise
                   : metric.name == kCpuMetric      ? (1 + noise) * std::sqrt(result.load_ratio) - 1
                                                    : of_durations;
    size_t rows = 0;
    for (const auto& [name, endpoint] : new_side.endpoints) {
        old_side.endpoints.try_emplace(name);
        rows += 2 + endpoint.calls.size();
    }
    for (auto& [name, old_one] : old_side.endpoints) {
        EndpointSide& new_one = new_side.endpoints[name];
        if (std::min(old_one.requests(), new_one.requests()) < kFewestRequests) {
            result.left_out.push_back(name);
            continue;
        }
        const EndpointJudge judge(old_one, new_one, rows);
        EndpointChange change{name,
                              {old_one.requests(), new_one.requests()},
                              judge.duration(of_durations),
                              judge.of(old_one.cost, new_one.cost, result.noise)};
        change.operations =
            operation_changes(old_one, new_one, judge, of_durations, change.duration.verdict);
        result.scales[std::string(kEndpointPrefix) + name] =
            static_cast<double>(new_one.requests()) / static_cast<double>(old_one.requests());
        result.endpoints.push_back(std::move(change));
    }
    std::ranges::stable_sort(result.endpoints, std::greater{}, [](const EndpointChange& each) {
        return std::ranges::max(each.duration.sides) * static_cast<double>(each.requests[1]);
    });
    return result.endpoints.empty() ? std::nullopt : std::optional(std::move(result));
}

} // namespace clrscope::profile
