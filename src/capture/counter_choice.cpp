#include "capture/counter_choice.h"

#include "clr/runtime_events.h"
#include "formats/counter_events.h"
#include "support/text.h"

#include <unistd.h>

#include <set>

namespace clrscope::capture {
namespace {

constexpr std::string_view kRuntimeCounters = "System.Runtime";
// Counters are published at any level, and this one brings the fewest other events.
constexpr uint32_t kCritical = 1;
constexpr uint64_t kMessagesAndValues = 0x3;
constexpr size_t kRoomForOtherArguments = 200;

bool is_wanted(const std::string& name, const std::vector<std::string>& patterns) {
    // Others could not be told apart in the arguments of a session.
    const bool is_plain = !name.empty() && std::ranges::all_of(name, [](char letter) {
        return letter >= ' ' && letter <= '~' && !contains(",;=\\\"", {&letter, 1});
    });
    if (!is_plain || patterns.empty()) {
        return is_plain && !name.starts_with("System.") && !name.starts_with("Microsoft") &&
               !name.starts_with("Private.") && !name.starts_with("Experimental.");
    }
    return std::ranges::any_of(patterns,
                               [&](const std::string& each) { return matches_glob(each, name); });
}

} // namespace

CounterChoice choose_counters(const profile::Inventory& inventory,
                              const std::vector<std::string>& patterns) {
    CounterChoice choice;
    std::string meters;
    for (const std::string& name : std::set(inventory.meters.begin(), inventory.meters.end())) {
        if (is_wanted(name, patterns) &&
            meters.size() + name.size() + kRoomForOtherArguments < clr::kLongestProviderArguments) {
            meters += (meters.empty() ? "" : ",") + name;
            choice.names.push_back(name);
        }
    }
    if (!meters.empty()) {
        choice.providers.push_back(
            {std::string(formats::kMetricsProvider), kMessagesAndValues, clr::kInformational,
             fmt::format("SessionId=SHARED;ClientId=clrscope-{};Metrics={};RefreshInterval=1;"
                         "MaxTimeSeries=1000;MaxHistograms=10",
                         getpid(), meters)});
    }
    for (const profile::EventSource& source : inventory.sources) {
        const bool wanted = is_wanted(source.name, patterns);
        if ((wanted || source.name == kRuntimeCounters) && source.name != clr::kRuntimeProvider &&
            source.name != formats::kMetricsProvider &&
            choice.providers.size() < wire::kMostProviders) {
            // A source has one interval for all who listen, so that of another listener is kept.
            choice.providers.push_back(
                {source.name, 0, kCritical,
                 source.counter_interval == 0 ? "EventCounterIntervalSec=1" : ""});
            choice.names.insert(choice.names.end(), wanted ? 1 : 0, source.name);
        }
    }
    return choice;
}

} // namespace clrscope::capture
