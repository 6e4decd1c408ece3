// Code that is generated for each request, and logging: both are found by where samples lie.

#include "clr/bcl/costly_calls.h"
#include "clr/bcl/dynamic_methods.h"
#include "findings/service/service.h"
#include "profile/comparison.h"
#include "profile/start_up.h"
#include "support/text.h"
#include <cmath>

namespace clrscope::findings {
namespace {

using namespace profile;
using clr::bcl::Costly;
using clr::bcl::CostlyCall;

// Warm-up happens in the first requests only.
constexpr size_t kPeriods = 6;
constexpr size_t kFewestPeriods = 4;
constexpr uint64_t kFewestSamples = 8;

struct Advice {
    std::string_view what;
    std::string_view cure;
};
// By Costly.
constexpr auto kAdvice = std::to_array<Advice>({
    {"A Regex is built", "Keep it in a static field, or use [GeneratedRegex]."},
    {"JSON serializer metadata is built",
     "Make the JsonSerializerOptions or the contract resolver once, in a static field."},
    {"An XmlSerializer is built", "Keep it in a static field."},
    {"An EF Core query is compiled",
     "Pass its values as variables and not as constants, and build the context's options once."},
    {"A mapper is configured", "Make the MapperConfiguration once."},
    {"An expression tree is compiled", "Compile it once, and keep the delegate."},
    {"Code is generated and compiled", "Generate it once, and keep the delegate."},
});

bool is_compiled_expression(const Function& function) {
    return function.kind == FunctionKind::Dynamic &&
           contains(function.name, clr::bcl::kCompiledExpression);
}

const CostlyCall* costly_call_of(const Function& function) {
    const auto* call = std::ranges::find_if(clr::bcl::kCostlyCalls, [&](const CostlyCall& each) {
        return function.name.starts_with(each.start);
    });
    return call != clr::bcl::kCostlyCalls.end() ? call : nullptr;
}

struct CallVerdict {
    Costly what;
    Site site;
    bool makes = false;
    bool is_direct = false;  // the user's line calls it itself
    bool is_message = false; // a logger allocates this once for each
};

bool allocates_message(const Profile& profile, StackId stack) {
    std::vector<std::string_view> names;
    for (const Frame& frame : frames_of(profile, stack)) {
        names.emplace_back(profile.functions[frame.function].name);
    }
    return std::ranges::any_of(clr::bcl::kLogMessages, [&](const clr::bcl::LogMessage& each) {
        const auto is_call = [&](std::string_view caller, std::string_view callee) {
            return caller.starts_with(each.from) && callee.starts_with(each.by);
        };
        return names.back() == each.allocated &&
               std::ranges::adjacent_find(names, is_call) != names.end();
    });
}

class CallClassifier {
public:
    explicit CallClassifier(const Profile& profile) : profile_(&profile) {}

    const std::optional<CallVerdict>& of(StackId stack) {
        const auto [place, is_new] = known_.try_emplace(stack);
        if (is_new) {
            place->second = classify(stack);
        }
        return place->second;
    }

private:
    std::optional<CallVerdict> classify(StackId stack) const {
        std::optional<Site> own;
        std::optional<Costly> used;
        bool is_direct = false;
        for (const Frame& frame : frames_of(*profile_, stack)) {
            const Function& function = profile_->functions[frame.function];
            // The frame of a handler that is inlined into its request delegate can be missing.
            if (own_category(*profile_, function) == Category::User ||
                (!own && is_compiled_expression(function))) {
                own = Site{frame.function, frame.file, frame.line, frame.function};
                used.reset();
                is_direct = function.kind != FunctionKind::Dynamic;
                continue;
            }
            const CostlyCall* call = costly_call_of(function);
            const bool is_known = call != nullptr;
            if (own && is_known && call->kind != CostlyCall::Uses) {
                const bool is_part = used && call->what == Costly::Expression;
                return CallVerdict{is_part ? *used : call->what, *own,
                                   call->kind == CostlyCall::Makes && !is_part, is_direct,
                                   call->what == Costly::Logging &&
                                       allocates_message(*profile_, stack)};
            }
            if (own && compiles_generated_code(function)) {
                return CallVerdict{used.value_or(Costly::GeneratedCode), *own};
            }
            used = is_known && !used ? call->what : used;
            is_direct = is_direct && function.kind != FunctionKind::Managed;
        }
        return std::nullopt;
    }

    const Profile* profile_;
    std::unordered_map<StackId, std::optional<CallVerdict>> known_;
};

// Samples of time are too few to tell the loggers of a request apart, where each message takes
// microseconds. Those of allocations also count the messages.
struct Amount {
    Nanos time = 0;
    double messages = 0;

    Amount& operator+=(const Amount& other) {
        time += other.time;
        messages += other.messages;
        return *this;
    }
    // By the messages, if the whole has any.
    double share_of(const Amount& whole) const {
        return whole.messages != 0
                   ? messages / whole.messages
                   : static_cast<double>(time) / std::max(static_cast<double>(whole.time), 1.);
    }
};

struct CallCost : Amount {
    Amount direct;
    Nanos in_background = 0; // its share of the time of the loggers' own threads
    uint64_t samples = 0;
    uint64_t message_samples = 0;
    std::map<Site, Amount> lines;
    std::map<Site, uint64_t> makers;
    std::set<size_t> periods;

    bool is_mostly_direct() const { return direct.share_of(*this) > 0.5; }
    Site heaviest_line() const {
        return ranked(lines, [&](const Amount& each) { return each.share_of(*this); })[0].first;
    }
};

using CallKey = std::pair<Costly, FunctionId>;

// What one endpoint spends on each.
struct EndpointCosts {
    const EndpointTime* endpoint = nullptr;
    Nanos cpu = 0;
    std::map<CallKey, CallCost> calls;
};

class CostFinder {
public:
    explicit CostFinder(const Service& service)
        : service_(&service), classifier_(service.profile),
          places_(service.profile.requests.size()), costs_(service.endpoints.size()) {
        for (size_t index = 0; index < costs_.size(); ++index) {
            costs_[index].endpoint = &service.endpoints[index];
            std::vector<RequestId> ids = service.endpoints[index].requests;
            std::ranges::sort(ids, {},
                              [&](RequestId id) { return service.profile.requests[id].start; });
            for (size_t rank = 0; rank < ids.size(); ++rank) {
                places_[ids[rank]] = {&costs_[index], rank * kPeriods / ids.size()};
            }
        }
    }

    std::vector<EndpointCosts> find() {
        for (const std::string_view metric : {kCpuMetric, kLocksMetric, kAllocMetric}) {
            Selection selection = service_->analysis.selection.for_metric(std::string(metric));
            selection.is_logical = true;
            for_each_selected(service_->profile, selection,
                              [&](const Selected& each) { add(metric, each); });
        }
        for (EndpointCosts& own : costs_) {
            for (auto& [key, cost] : own.calls) {
                // Code that is compiled on its first call is known only by what was made before it.
                if (key.first == Costly::Expression) {
                    take_over(own, {Costly::GeneratedCode, key.second}, cost);
                }
            }
            const auto made = [](const CallCost& cost) {
                return cost.makers.empty() ? 0 : ranked(cost.makers, std::identity{})[0].second;
            };
            for (const auto& [key, cost] : ranked(own.calls, made)) {
                if (const auto left = own.calls.find(key);
                    left != own.calls.end() && made(cost) != 0) {
                    take_from_request_delegates(own, key, left->second);
                }
            }
        }
        share_out_background();
        return std::move(costs_);
    }

private:
    static void take_over(EndpointCosts& own, CallKey from, CallCost& cost) {
        if (const auto other = own.calls.extract(from)) {
            cost.time += other.mapped().time;
            cost.samples += other.mapped().samples;
            cost.periods.insert(other.mapped().periods.begin(), other.mapped().periods.end());
        }
    }

    void take_from_request_delegates(EndpointCosts& own, CallKey key, CallCost& cost) const {
        const auto delegate = std::ranges::find_if(own.calls, [&](const auto& other) {
            return other.first != key && other.first.first == key.first &&
                   is_compiled_expression(service_->profile.functions[other.first.second]);
        });
        if (delegate != own.calls.end()) {
            take_over(own, delegate->first, cost);
        }
    }

    void share_out_background() {
        for (EndpointCosts& own : costs_) {
            for (auto& [key, cost] : own.calls) {
                if (key.first == Costly::Logging) {
                    cost.in_background = static_cast<Nanos>(static_cast<double>(of_loggers_) *
                                                            cost.share_of(all_logging_));
                }
            }
        }
    }

    bool is_on_loggers_thread(StackId stack) {
        const auto [place, is_new] = of_loggers_thread_.try_emplace(stack, false);
        if (!is_new) {
            return place->second;
        }
        const Profile& profile = service_->profile;
        for (const Frame& frame : frames_of(profile, stack)) {
            const Function& function = profile.functions[frame.function];
            if (own_category(profile, function) == Category::Agent) {
                return place->second = false;
            }
            const CostlyCall* call = costly_call_of(function);
            place->second = place->second || (call != nullptr && call->what == Costly::Logging);
        }
        return place->second;
    }

    void add(std::string_view metric, const Selected& each) {
        const auto [own, period] = places_[each.context.request];
        const std::optional<CallVerdict>& verdict = classifier_.of(each.stack);
        const Amount amount{
            metric != kAllocMetric ? each.weight.total : 0,
            metric == kAllocMetric && verdict && verdict->is_message ? each.weight.objects : 0};
        if (verdict && verdict->what == Costly::Logging) {
            all_logging_ += amount;
        }
        if (own == nullptr) {
            if (metric == kCpuMetric && !verdict && each.context.request == RequestId::None &&
                is_on_loggers_thread(each.stack)) {
                of_loggers_ += amount.time;
            }
            return;
        }
        own->cpu += metric == kCpuMetric ? amount.time : 0;
        if (!verdict) {
            return;
        }
        CallCost& cost = own->calls[{verdict->what, verdict->site.function}];
        if (verdict->makes) {
            ++cost.makers[verdict->site];
        }
        if (metric != kAllocMetric || verdict->is_message) {
            cost += amount;
            cost.direct += verdict->is_direct ? amount : Amount{};
            (metric != kAllocMetric ? cost.samples : cost.message_samples) += each.weight.samples;
            cost.lines[verdict->site] += amount;
            cost.periods.insert(period);
        }
    }

    const Service* service_;
    CallClassifier classifier_;
    Table<RequestId, std::pair<EndpointCosts*, size_t>> places_;
    std::vector<EndpointCosts> costs_;
    Nanos of_loggers_ = 0;
    Amount all_logging_;
    std::unordered_map<StackId, bool> of_loggers_thread_;
};

std::string cost_text(const EndpointCosts& own, const CallCost& cost) {
    return fmt::format("That takes {} of each request to {}, which takes {}",
                       format_time(cost.time / own.endpoint->requests.size()), own.endpoint->name,
                       format_time(own.endpoint->duration / own.endpoint->requests.size()));
}

Finding compilation_finding(const Profile& profile, const EndpointCosts& own, Costly what,
                            const CallCost& cost) {
    const Site made =
        cost.makers.empty() ? cost.heaviest_line() : ranked(cost.makers, std::identity{})[0].first;
    const Site heaviest = cost.lines.empty() ? made : cost.heaviest_line();
    const auto& [subject, cure] = kAdvice[index_of(what)];
    return at_site(
        profile, made,
        {"repeated-compilation",
         fmt::format("{} again and again in {}{}. {}. {}", subject, place_of(profile, made),
                     made == heaviest
                         ? ""
                         : fmt::format(", and on its first use at line {}", heaviest.line),
                     cost_text(own, cost), cure),
         cost.time});
}

// Beside what the endpoint would take without the code that it generates in vain.
bool is_much_logging(const EndpointCosts& own, const CallCost& cost, Nanos generating) {
    constexpr Nanos kLeastInRequest = 150'000;
    const Nanos time = cost.time + cost.in_background;
    return time >= kLeastInRequest * own.endpoint->requests.size() &&
           (time >= elapsed(generating, own.endpoint->duration) / 3 ||
            (cost.is_mostly_direct() && time >= elapsed(generating, own.cpu) / 6));
}

// The 95% interval of an estimate from this many random samples.
std::string range_text(double estimate, uint64_t samples) {
    const auto bound = [&](double count, double side) {
        return estimate * std::pow(std::sqrt(count) + side * kUsualDeviations / 2, 2) /
               static_cast<double>(samples);
    };
    return fmt::format(
        "{} to {}", format_count(static_cast<uint64_t>(bound(static_cast<double>(samples), -1))),
        format_count(static_cast<uint64_t>(std::ceil(bound(static_cast<double>(samples + 1), 1)))));
}

Finding logging_finding(const Profile& profile, const EndpointCosts& own, const CallCost& cost) {
    const Site site = cost.heaviest_line();
    const bool is_own = cost.is_mostly_direct();
    const size_t requests = own.endpoint->requests.size();
    const std::string where =
        fmt::format("{} {}", is_own ? "in" : "by what is called from", place_of(profile, site));
    const double messages = cost.messages / static_cast<double>(requests);
    const std::string head =
        cost.message_samples >= kFewestSamples && messages > 2
            ? fmt::format("An estimated {} messages are logged for each request {}",
                          range_text(messages, cost.message_samples), where)
            : "Much is logged " + where;
    const std::string evidence =
        cost.in_background < cost.time / 10
            ? cost_text(own, cost)
            : fmt::format("With the logger's own thread, that takes about {} for each request to "
                          "{}, which takes {}",
                          format_time((cost.time + cost.in_background) / requests),
                          own.endpoint->name, format_time(own.endpoint->duration / requests));
    return at_site(
        profile, site,
        {"excessive-logging",
         fmt::format("{}. {}. {}", head, evidence,
                     is_own
                         ? "Log less there, or at a level that is off, and with a message template."
                         : "Raise the log level of that library's category."),
         cost.time});
}

// Several endpoints can share the line.
void add_once(Finding finding, std::vector<Finding>& found) {
    const auto same = std::ranges::find_if(found, [&](const Finding& other) {
        return std::tie(other.kind, other.function, other.line) ==
               std::tie(finding.kind, finding.function, finding.line);
    });
    if (same == found.end()) {
        found.push_back(std::move(finding));
    } else {
        same->cost += finding.cost;
    }
}

} // namespace

void find_costly_calls(const Service& service, std::vector<Finding>& out) {
    constexpr Nanos kShareOfCpu = 25;
    std::vector<Finding> found;
    for (const EndpointCosts& own :
         service.endpoints.empty() ? std::vector<EndpointCosts>() : CostFinder(service).find()) {
        Nanos generating = 0;
        // Logging comes last.
        for (const auto& [key, cost] : own.calls) {
            if (cost.samples + cost.message_samples < kFewestSamples ||
                cost.periods.size() < kFewestPeriods ||
                (cost.lines.empty() && cost.makers.empty())) {
                continue;
            }
            if (key.first != Costly::Logging && cost.time >= own.cpu / kShareOfCpu) {
                generating += cost.time;
                add_once(compilation_finding(service.profile, own, key.first, cost), found);
            } else if (key.first == Costly::Logging && is_much_logging(own, cost, generating)) {
                add_once(logging_finding(service.profile, own, cost), found);
            }
        }
    }
    // The rule for any program knows less.
    if (std::ranges::count(found, "repeated-compilation", &Finding::kind) != 0) {
        std::erase_if(out, [](const Finding& each) { return each.kind == "repeated-compilation"; });
    }
    std::ranges::move(found, std::back_inserter(out));
}

} // namespace clrscope::findings
