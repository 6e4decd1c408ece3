#include "capture/sampling.h"

#include "base/patterns.h"
#include "clr/names.h"
#include "clr/runtime_events.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

constexpr size_t kLongestProviderName = 255;
// With these the runtime collects and walks its heap as the session starts or at each collection.
constexpr uint64_t kHeapWalkKeywords = 0x1F0'0000;
// The keywords that cost little: GC, loader, JIT, contention, exceptions and threads.
constexpr uint64_t kUsualRuntimeKeywords = 0x1'C019;

constexpr auto kSwitches = std::to_array<Switch>({
    {"--cpu", wire::kCpu, "Where threads use CPU time (the default)"},
    {"--wall", wire::kWall, "Where every thread is, running or blocked"},
    {"--alloc", wire::kAlloc, "Which code allocates, from samples"},
    {"--alloc-exact", wire::kAllocExact,
     "Which code allocates, from every object; slow, and only with run"},
    {"--live", wire::kLive, "Which objects stay alive, and leaks; implies --alloc and --gc"},
    {"--nativemem", wire::kNativeMemory,
     "Native memory that is not freed, and what is resident; implies --gc"},
    {"--gc", wire::kGc, "Every garbage collection"},
    {"--locks", wire::kLocks,
     "Waits for locks, wait handles and tasks, and the lock owners; implies --wall"},
    {"--exceptions", wire::kExceptions,
     "Every exception, with its message and the method that catches it"},
    {"--async", wire::kContexts, "Call stacks include the async methods that await them"},
    {"--awaits", wire::kAwaits, "Time spent awaiting, and for what; costly, and implies --async"},
    {"--requests", wire::kRequests, "Samples carry their request's endpoint, trace id and span id"},
    {"--io", wire::kIo,
     "Every SQL statement, HTTP request, Redis command and file operation; costly, and implies "
     "--async and --requests"},
    {"--callbacks", wire::kCallbacks, "A log of what the runtime does, and JIT time"},
    // These take a pattern, and so are added to the command line on their own.
    {"--stalls THREAD_GLOB", wire::kStalls, ""},
    {"--calls GLOB", wire::kCalls, ""},
});

// Any of these gives the metric.
uint64_t features_of(const profile::Metric& metric) {
    const auto* own = std::ranges::find(kSwitches, metric.flag, &Switch::flag);
    if (own == kSwitches.end()) {
        fail("no option records the metric '{}'.", metric.name);
    }
    return own->feature == wire::kAlloc ? wire::kAlloc | wire::kAllocExact : own->feature;
}

uint64_t flagged_of(const Sampling& sampling) {
    const auto when = [](bool wanted, uint64_t features) { return wanted ? features : 0; };
    return sampling.flagged | when(!sampling.providers.empty(), wire::kEvents) |
           when(!sampling.watched.empty(), wire::kStalls) |
           when(!sampling.hooked.empty(), wire::kCalls) | when(sampling.assertions, wire::kLive) |
           when(sampling.all, wire::kCpu | wire::kWall | wire::kAlloc | wire::kGc | wire::kLocks |
                                  wire::kExceptions) |
           when(sampling.all && (sampling.flagged & wire::kAllocExact) == 0,
                wire::kContexts | wire::kRequests | wire::kIo) |
           when(sampling.all && !sampling.is_continuous, wire::kLive);
}

uint64_t asked_of(const Sampling& sampling) {
    const uint64_t asked = flagged_of(sampling);
    uint64_t with_contexts = 0;
    for (const profile::Metric& metric : profile::all_metrics()) {
        with_contexts |= metric.has_contexts && !metric.has_blocked_time ? features_of(metric) : 0;
    }
    // Awaiters and endpoints say little without one of those metrics, and events alone give no
    // report.
    const uint64_t needed =
        (asked & (wire::kContexts | wire::kRequests)) != 0 ? with_contexts : ~wire::kEvents;
    return (asked & needed) != 0 ? asked : asked | wire::kCpu | (sampling.tests ? wire::kAlloc : 0);
}

void add_pattern(std::vector<std::string>& patterns, const std::string& text,
                 std::string_view flag) {
    if (text.empty() || text.size() > Patterns::kLongest || patterns.size() == Patterns::kMost) {
        throw UsageError(fmt::format(
            "{} takes at most {} patterns, of 1 to {} bytes. Use * for a part of a name.", flag,
            Patterns::kMost, Patterns::kLongest));
    }
    patterns.push_back(text);
}

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

} // namespace

std::span<const Switch> all_switches() {
    return {kSwitches.begin(), std::ranges::find(kSwitches, "", &Switch::help)};
}

void add_thread_pattern(std::vector<std::string>& patterns, const std::string& text) {
    add_pattern(patterns, text, "--stalls");
}

void add_method_pattern(std::vector<std::string>& patterns, const std::string& text) {
    std::string plain;
    clr::append_without_type_arguments(plain, text);
    add_pattern(patterns, plain, "--calls");
}

Provider parse_provider(const std::string& text) {
    const std::vector<std::string> parts = split(text, ':');
    Provider provider{parts.empty() ? "" : parts[0]};
    const bool is_runtime = to_lower(provider.name) == to_lower(clr::kRuntimeProvider);
    if (is_runtime) {
        provider = {std::string(clr::kRuntimeProvider), kUsualRuntimeKeywords, clr::kInformational};
    }
    std::optional<uint64_t> keywords = provider.keywords;
    if (parts.size() > 1 && !parts[1].empty()) {
        keywords = parse_number(parts[1].substr(to_lower(parts[1]).starts_with("0x") ? 2 : 0), 16);
    }
    const auto level =
        parts.size() > 2 && !parts[2].empty() ? parse_number(parts[2], 10) : provider.level;
    const std::string arguments =
        parts.size() > 3 ? text.substr(parts[0].size() + parts[1].size() + parts[2].size() + 3)
                         : "";
    const bool named =
        !provider.name.empty() && provider.name.size() <= kLongestProviderName && is_ascii(text);
    if (!named || arguments.size() > clr::kLongestProviderArguments || !keywords || !level ||
        *level < 1 || *level > clr::kVerbose) {
        throw UsageError(
            fmt::format("--events: '{}' is not NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]], with an ASCII "
                        "name, hexadecimal "
                        "keywords and a level from 1 to 5. Write it like System.Net.Http:0x1:4.",
                        text));
    }
    if (is_runtime && (*keywords & kHeapWalkKeywords) != 0) {
        throw UsageError(fmt::format(
            "--events: with the keywords {:#x} the runtime stops the program to walk its heap. "
            "Leave them out.",
            *keywords & kHeapWalkKeywords));
    }
    if (to_lower(provider.name) == "microsoft-dotnetcore-sampleprofiler") {
        throw UsageError(
            "--events: that provider suspends the program for every sample. Use --cpu or --wall.");
    }
    return {provider.name, *keywords, static_cast<uint32_t>(*level), arguments};
}

bool Sampling::asks_for_any() const {
    return flagged_of(*this) != 0;
}

uint64_t Sampling::features() const {
    if (only != 0) {
        return only;
    }
    uint64_t features = asked_of(*this);
    features |= (flagged & wire::kAwaits) != 0 ? wire::kContexts : 0;
    features |= (flagged & wire::kIo) != 0 ? wire::kContexts | wire::kRequests : 0;
    features |= trap ? wire::kTrap : 0;
    features |=
        is_continuous || (all && (flagged & (wire::kWall | wire::kLocks)) == 0 && watched.empty())
            ? wire::kAdaptiveWallRate
            : 0;
    features |= (features & wire::kStalls) != 0 ? wire::kLocks | wire::kGc : 0;
    features |= (features & wire::kLocks) != 0 ? wire::kWall : 0;
    features |= (features & wire::kWall) != 0 ? wire::kThreadPool : 0;
    features |= (features & wire::kExceptions) != 0 && !no_messages ? wire::kMessages : 0;
    features |= (features & wire::kLive) != 0 ? wire::kAlloc | wire::kGc : 0;
    features |= (features & wire::kNativeMemory) != 0 ? wire::kGc : 0;
    // Reading a scope for every object would be too slow.
    features |= (features & wire::kAllocExact) == 0 ? wire::kRegions : 0;
    features |= tests ? wire::kTests : 0;
    features |= assertions ? wire::kAssertions : 0;
    return (features & wire::kAllocExact) != 0 ? features & ~wire::kAlloc : features;
}

bool Sampling::enables_event_sources() const {
    return has(wire::kAlloc | wire::kAllocExact | wire::kGc | wire::kLocks | wire::kAwaits |
               wire::kRequests | wire::kIo | wire::kEvents | wire::kCallbacks);
}

std::vector<std::string> Sampling::metrics() const {
    std::vector<std::string> names;
    for (const uint64_t mask : {asked_of(*this), features()}) {
        for (const profile::Metric& metric : profile::all_metrics()) {
            if ((mask & features_of(metric)) != 0 && std::ranges::count(names, metric.name) == 0) {
                names.emplace_back(metric.name);
            }
        }
    }
    return names;
}

void Sampling::write_start_message(ByteWriter& out) const {
    wire::Message start(out, wire::Type::Start);
    start.numbers(features(), rate);
    for (const auto* patterns : {&watched, &hooked}) {
        start.numbers(patterns->size());
        for (const std::string& pattern : *patterns) {
            start.text(pattern);
        }
    }
    start.numbers(providers.size());
    for (const Provider& provider : providers) {
        start.text(provider.name)
            .numbers(provider.keywords, provider.level)
            .text(provider.arguments);
    }
}

} // namespace clrscope::capture
