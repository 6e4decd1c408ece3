#pragma once

// What tells for whom suspended methods, threads and requests wait.

#include "clr/bcl/classes.h"

namespace clrscope::clr::bcl {

// The names of types are as C# spells them.
constexpr std::string_view kSemaphoreNode = "System.Threading.SemaphoreSlim.TaskNode";
constexpr std::string_view kThreadContext = "_synchronizationContext";
// Of the task that WaitAsync returns, if it has a time limit.
constexpr std::string_view kPromiseTimer = "_timer";
// These end with the first of their tasks.
constexpr std::array<std::string_view, 2> kAnyOfTasks{
    "System.Threading.Tasks.Task.TwoTaskWhenAnyPromise",
    "System.Threading.Tasks.TaskFactory.CompleteOnInvokePromise"};

// The field of a state machine for the resource of a `using` statement.
constexpr std::string_view kUsingFieldPrefix = "<>7__wrap";

// The runtime calls the handlers of ProcessExit on the finalizer thread, after Main has returned or
// while a thread is in Environment.Exit. The frame of OnProcessExit can be missing.
constexpr std::array<std::string_view, 3> kExiting{
    "System.AppContext.OnProcessExit", "System.Environment.Exit", "System.Environment._Exit"};

// Of Kestrel's connection, or its stream from HTTP/2 on.
constexpr std::string_view kRequestStatus = "_requestProcessingStatus";
constexpr int64_t kAppStarted = 3;
constexpr int64_t kResponseCompleted = 6;
constexpr std::string_view kRequestMethod = "Method";
constexpr std::array<std::string_view, 9> kHttpMethods{
    "GET", "PUT", "DELETE", "POST", "HEAD", "TRACE", "PATCH", "CONNECT", "OPTIONS"};
constexpr std::string_view kRequestPathBase = "PathBase";
constexpr std::string_view kRequestPath = "Path";
constexpr std::string_view kHostContextSuffix = "HostContext";
constexpr std::string_view kRequestLoop =
    "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol.ProcessRequests";
constexpr std::string_view kActivityStart = "StartTimeUtc";
// Kestrel renews the text of its Date header every second.
constexpr std::string_view kDateHeader =
    "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.DateHeaderValueManager";
constexpr std::array<std::string_view, 2> kDateHeaderText{"_dateValues", "String"};

// Where this is the innermost method of its library, it waits for a connection to be given back.
struct PoolWait {
    std::string_view library;
    std::string_view method; // a part of its name
};
constexpr auto kPoolWaits = std::to_array<PoolWait>({
    {"Npgsql.", ".RentAsync"},
    {"MySqlConnector.", ".ConnectionPool.GetSessionAsync"},
    {"Microsoft.Data.", "DbConnectionPool.TryGetConnection"},
});

} // namespace clrscope::clr::bcl
