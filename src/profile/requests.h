#pragma once

// The part of the model that tells for whom work was done.

#include "profile/ids.h"
#include "profile/io.h"
#include "profile/labels.h"
#include "profile/memory.h"

namespace clrscope::profile {

// The first frame of a logical stack whose chain of awaiters does not go on.
constexpr std::string_view kNotAwaitedMarker = "[not awaited]";
constexpr std::string_view kBlockingWaitMarker = "[blocking wait]";
constexpr std::string_view kSeveralAwaitersMarker = "[several awaiters]";
constexpr std::string_view kLostAwaiterMarker = "[lost awaiter]";
constexpr std::string_view kUnloadableMarker = "[unloadable code]";
// These are followed by a name.
constexpr std::string_view kEndpointPrefix = "[endpoint] ";
constexpr std::string_view kAwaitPrefix = "[await] ";
constexpr std::string_view kTestPrefix = "[test] ";
constexpr std::string_view kRegionPrefix = "[region] ";
constexpr std::string_view kLabelPrefix = "[label] ";

// In place of an endpoint.
constexpr std::string_view kNoRoute = "(no route)";
constexpr std::string_view kUnfinishedEndpoint = "(not seen)";
constexpr std::string_view kUnreadEndpoint = "(unread)";

// A request of the web server, or else an outermost Activity, which has no times.
struct Request {
    ProcessId process{};
    TextId endpoint{};
    uint64_t trace_high = 0;
    uint64_t trace_low = 0;
    bool is_timed = false; // from its start to its end
    Nanos start = 0;
    Nanos duration = 0;

    bool operator==(const Request&) const = default;
};

// The test that work belongs to, and the regions and labels that the program has given it.
struct Scope {
    std::string test;
    std::vector<std::string> regions = {}; // the outermost first
    Labels labels = {};
    bool is_unread = false; // it may have been any

    auto operator<=>(const Scope&) const = default;
};

// One call of a test method.
struct TestRun {
    Nanos time = 0; // of its start
    ProcessId process{};
    TextId name{};
    bool is_timed = false;
    Nanos duration = 0;

    bool operator==(const TestRun&) const = default;
};

// What a stack does not show. A stack that has one is a row of its own.
struct Context {
    StackId logical = StackId::Empty; // if it differs
    RequestId request = RequestId::None;
    uint64_t span = 0;
    ScopeId scope = ScopeId::None;

    bool operator==(const Context&) const = default;
};

struct UnrecordedClient {
    std::string library;
    IoGap why = IoGap::NotSupported;

    auto operator<=>(const UnrecordedClient&) const = default;
};

// What was missed of one process's requests, awaits, operations and scopes.
struct Following {
    uint64_t lost_requests = 0;
    uint64_t lost_awaits = 0;
    Nanos lost_await_time = 0;
    uint64_t still_suspended = 0; // async methods, at the end
    uint64_t lost_operations = 0;
    std::vector<UnrecordedClient> unrecorded = {};
    uint64_t unmarked_tests = 0;
    std::vector<std::string> missed_regions = {}; // some that had begun before the recording

    bool operator==(const Following&) const = default;
};

} // namespace clrscope::profile
