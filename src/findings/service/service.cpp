#include "findings/service/service.h"

#include "support/text.h"

#include <ranges>

namespace clrscope::findings {
namespace {

using namespace profile;

struct Causation {
    std::string_view consequence;
    std::string_view cause;
    bool needs_same_function = true;
};

// A consequence of a consequence comes first.
constexpr auto kCausations = std::to_array<Causation>({
    {"thread-pool-starvation", "blocking-io"},
    {"thread-pool-starvation", "pool-exhausted"},
    {"thread-pool-starvation", "excessive-logging"},
    {"thread-pool-starvation", "lock-contention"},
    {"lock-contention", "blocking-io"},
    {"lock-contention", "excessive-logging"},
    {"lock-contention", "repeated-compilation"},
    {"exception-storm", "pool-exhausted"},
    {"blocking-io", "pool-exhausted"},
    {"jit-heavy", "repeated-compilation", false},
});

void put_under_causes(std::vector<Finding>& findings) {
    for (const Causation& rule : kCausations) {
        for (auto each = findings.begin(); each != findings.end();) {
            const auto cause = std::ranges::find_if(findings, [&](const Finding& other) {
                return each->kind == rule.consequence && other.kind == rule.cause &&
                       (!rule.needs_same_function || other.function == each->function);
            });
            if (cause == findings.end()) {
                ++each;
                continue;
            }
            std::vector<Finding> further = std::exchange(each->consequences, {});
            cause->consequences.push_back(std::move(*each));
            std::ranges::move(further, std::back_inserter(cause->consequences));
            each = findings.erase(each);
        }
    }
}

Nanos jit_time_in_requests(const Service& service) {
    const Profile& profile = service.profile;
    Blocking verdicts(profile);
    Nanos time = 0;
    for_each_selected(profile, service.analysis.selection.for_metric(std::string(kCpuMetric)),
                      [&](const Selected& each) {
                          if (profile.requests[each.context.request].is_timed &&
                              verdicts.of(each.stack).category == Category::Jit) {
                              time += each.weight.total;
                          }
                      });
    return time;
}

bool is_in_a_request(const Service& service, const Finding& finding) {
    return std::ranges::any_of(service.endpoints, [&](const EndpointTime& endpoint) {
        return std::ranges::any_of(endpoint.by_site | std::views::keys, [&](const Site& site) {
            return service.profile.functions[site.function].name == finding.function;
        });
    });
}

// How memory is used, warm-up, and the locks of a library's own threads matter to a service by what
// they cost its requests.
void drop_what_costs_little(const Service& service, std::vector<Finding>& findings) {
    constexpr size_t kFewestRequests = 20;
    constexpr Nanos kShare = 20;
    constexpr std::array<std::string_view, 5> kOfPauses{
        "boxing", "large-object-churn", "mid-life-promotion", "pinning", "gc-heavy"};
    size_t requests = 0;
    Nanos duration = 0;
    Nanos paused = 0;
    for (const EndpointTime& endpoint : service.endpoints) {
        requests += endpoint.requests.size();
        duration += endpoint.duration;
        paused += endpoint[TimePart::Gc];
    }
    if (requests < kFewestRequests) {
        return;
    }
    const bool has_short_pauses =
        service.analysis.has_metric(kGcMetric) && paused < duration / kShare;
    std::erase_if(findings, [&](const Finding& each) {
        if (each.kind == "lock-contention") {
            return each.line == 0 && !is_in_a_request(service, each);
        }
        if (each.kind == "jit-heavy") {
            return jit_time_in_requests(service) < duration / (kShare / 4);
        }
        return has_short_pauses && std::ranges::count(kOfPauses, each.kind) != 0;
    });
}

} // namespace

Service::Service(const Analysis& source)
    : analysis(source), profile(source.profile), endpoints(endpoint_times(source)),
      operations(operation_sites(source)) {}

double Service::Loss::share() const {
    return endpoint == nullptr
               ? 0
               : static_cast<double>(there) / static_cast<double>(endpoint->duration);
}

std::string Service::Loss::text() const {
    return fmt::format("{} of the time of {}", format_share(there, endpoint->duration),
                       endpoint->name);
}

Service::Loss Service::loss_at(std::span<const Site> sites) const {
    Loss worst;
    Nanos everywhere = 0;
    for (const EndpointTime& endpoint : endpoints) {
        Loss own{&endpoint};
        for (const Site& site : sites) {
            own.there += endpoint.at(site);
        }
        everywhere += own.there;
        worst = own.there != 0 && own.share() > worst.share() ? own : worst;
    }
    worst.everywhere = everywhere;
    return worst;
}

std::string Service::text_of(const OperationSite& operation) const {
    constexpr size_t kLongest = 140;
    return "`" + short_operation_text(leaf_of(profile, operation.site), kLongest) + "`";
}

std::string Service::place_and_caller(const OperationSite& operation) const {
    std::string place = place_of(profile, operation.site);
    for (const std::vector<Frame> frames = frames_of(profile, operation.stack);
         const Frame& frame : frames | std::views::reverse) {
        if (frame.function != operation.site.function && frame.line != 0 &&
            own_category(profile, profile.functions[frame.function]) == Category::User) {
            return place + ", called from " +
                   place_of(profile, {frame.function, frame.file, frame.line});
        }
    }
    return place;
}

void find_in_service(const Analysis& analysis, std::vector<Finding>& findings) {
    if (!analysis.profile.settings.has_requests) {
        return;
    }
    const Service service(analysis);
    for (const auto rule : {find_n_plus_one, find_exhausted_pools, find_slow_operations,
                            find_connection_churn, find_blocking_io, find_costly_calls}) {
        rule(service, findings);
    }
    drop_what_costs_little(service, findings);
    if (!service.endpoints.empty()) {
        put_under_causes(findings);
    }
}

} // namespace clrscope::findings
