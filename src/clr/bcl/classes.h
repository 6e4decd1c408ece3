#pragma once

// The classes on the way from a thread to its awaiters and its request, for the agent and the dump
// reader alike.

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr::bcl {

constexpr std::string_view kCoreLibrary = "System.Private.CoreLib.dll";
constexpr std::string_view kHostingLibrary = "Microsoft.AspNetCore.Hosting.dll";
constexpr std::string_view kRoutingLibrary = "Microsoft.AspNetCore.Routing.dll";
constexpr std::string_view kHttpLibrary = "System.Net.Http.dll";
constexpr std::string_view kDiagnosticsLibrary = "System.Diagnostics.DiagnosticSource.dll";

// clang-format off
// Role, assembly, and name with its namespace unless it is nested. A derived class has the role of
// its base. A TaskWaiter is a Continuation that stands for the await of a task, and a SourceWaiter
// for that of a ValueTask.
#define CLRSCOPE_CLASSES(ROW) \
    ROW(Task, kCoreLibrary, "System.Threading.Tasks.Task") \
    ROW(Delegate, kCoreLibrary, "System.Delegate") \
    ROW(AwaitContinuation, kCoreLibrary, "System.Threading.Tasks.AwaitTaskContinuation") \
    ROW(ContinueWith, kCoreLibrary, "System.Threading.Tasks.ContinueWithTaskContinuation") \
    ROW(Wrapper, kCoreLibrary, "ContinuationWrapper") \
    ROW(Invoker, kCoreLibrary, "System.Threading.Tasks.CompletionActionInvoker") \
    ROW(Event, kCoreLibrary, "System.Threading.ManualResetEventSlim") \
    ROW(Thread, kCoreLibrary, "System.Threading.Thread") \
    ROW(ExecutionContext, kCoreLibrary, "System.Threading.ExecutionContext") \
    ROW(ManyLocals, kCoreLibrary, "MultiElementAsyncLocalValueMap") \
    ROW(Activity, kDiagnosticsLibrary, "System.Diagnostics.Activity") \
    ROW(Connection, "Microsoft.AspNetCore.Server.Kestrel.Core.dll", \
        "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol") \
    ROW(HostContext, kHostingLibrary, "Context") \
    ROW(ActivityFeature, kHostingLibrary, "Microsoft.AspNetCore.Hosting.HttpActivityFeature") \
    ROW(HttpContext, "Microsoft.AspNetCore.Http.dll", \
        "Microsoft.AspNetCore.Http.DefaultHttpContext") \
    ROW(Endpoint, "Microsoft.AspNetCore.Http.Abstractions.dll", \
        "Microsoft.AspNetCore.Http.Endpoint") \
    ROW(RouteEndpoint, kRoutingLibrary, "Microsoft.AspNetCore.Routing.RouteEndpoint") \
    ROW(RoutePattern, kRoutingLibrary, "Microsoft.AspNetCore.Routing.Patterns.RoutePattern") \
    ROW(Continuation, kCoreLibrary, "System.Runtime.CompilerServices.Continuation") \
    ROW(TaskWaiter, kCoreLibrary, \
        "System.Runtime.CompilerServices.RuntimeAsyncTaskContinuation") \
    ROW(SourceWaiter, kCoreLibrary, "ValueTaskSourceContinuation") \
    ROW(TaskSource, kCoreLibrary, "System.Threading.Tasks.TaskCompletionSource") \
    ROW(FileJob, kCoreLibrary, "ThreadPoolValueTaskSource") \
    ROW(HttpRequest, kHttpLibrary, "System.Net.Http.HttpRequestMessage") \
    ROW(HttpMethod, kHttpLibrary, "System.Net.Http.HttpMethod") \
    ROW(Uri, "System.Private.Uri.dll", "System.Uri") \
    ROW(PgConnector, "Npgsql.dll", "Npgsql.Internal.NpgsqlConnector") \
    ROW(PgReader, "Npgsql.dll", "Npgsql.NpgsqlDataReader")

// Field, role, and name. A property stands for the field behind it.
#define CLRSCOPE_FIELDS(ROW) \
    ROW(TaskContinuation, Task, "m_continuationObject") \
    ROW(TaskFlags, Task, "m_stateFlags") \
    ROW(TaskId, Task, "m_taskId") \
    ROW(TaskAction, Task, "m_action") \
    ROW(TaskState, Task, "m_stateObject") \
    ROW(DelegateTarget, Delegate, "_target") \
    ROW(AwaitAction, AwaitContinuation, "m_action") \
    ROW(ContinueWithTask, ContinueWith, "m_task") \
    ROW(WrappedAction, Wrapper, "_continuation") \
    ROW(InvokedAction, Invoker, "m_action") \
    ROW(ThreadContext, Thread, "_executionContext") \
    ROW(ThreadInternal, Thread, "_DONT_USE_InternalThread") \
    ROW(Locals, ExecutionContext, "m_localValues") \
    ROW(ManyLocalsArray, ManyLocals, "_keyValues") \
    ROW(ActivityTrace, Activity, "_traceId") \
    ROW(ActivitySpan, Activity, "_spanId") \
    ROW(ActivityParent, Activity, "Parent") \
    ROW(ActivityName, Activity, "OperationName") \
    ROW(ConnectionEndpoint, Connection, "_endpoint") \
    ROW(ConnectionMethod, Connection, "_methodText") \
    ROW(HostHttpContext, HostContext, "HttpContext") \
    ROW(HostStart, HostContext, "StartTimestamp") \
    ROW(HostActivityFeature, HostContext, "HttpActivityFeature") \
    ROW(FeatureActivity, ActivityFeature, "Activity") \
    ROW(HttpIsActive, HttpContext, "_active") \
    ROW(EndpointName, Endpoint, "DisplayName") \
    ROW(EndpointPattern, RouteEndpoint, "RoutePattern") \
    ROW(PatternText, RoutePattern, "RawText") \
    ROW(ContinuationNext, Continuation, "Next") \
    ROW(ContinuationInfo, Continuation, "ResumeInfo") \
    ROW(WaitingTask, TaskWaiter, "RuntimeAsyncTask") \
    ROW(AwaitedTask, TaskWaiter, "Task") \
    ROW(AwaitedSource, SourceWaiter, "Source") \
    ROW(SourceTask, TaskSource, "_task") \
    ROW(FileJobSource, FileJob, "_source") \
    ROW(RequestMethod, HttpRequest, "_method") \
    ROW(RequestUri, HttpRequest, "_requestUri") \
    ROW(MethodText, HttpMethod, "_method") \
    ROW(UriText, Uri, "_string") \
    ROW(PgProcess, PgConnector, "BackendProcessId") \
    ROW(PgCommand, PgConnector, "_currentCommand") \
    ROW(PgCurrentReader, PgConnector, "CurrentReader") \
    ROW(PgReaderConnector, PgReader, "Connector")

#define CLRSCOPE_ID(id, ...) id,
#define CLRSCOPE_CLASS(id, file, name) {file, name},
#define CLRSCOPE_FIELD(id, role, name) {Role::role, name},

// The last four are generic, so each such class is learnt when it is first met. A LoopState is the
// TaskSource of a Parallel.ForEachAsync.
enum class Role : uint8_t { None, CLRSCOPE_CLASSES(CLRSCOPE_ID) PooledBox, List, DictionaryOfLocals, LoopState };
enum class Field : uint8_t { CLRSCOPE_FIELDS(CLRSCOPE_ID) Count };
constexpr size_t kNamedRoles = static_cast<size_t>(Role::PooledBox);

struct NamedClass {
    std::string_view file, name;
};
inline constexpr std::array<NamedClass, kNamedRoles> kClasses{{{}, CLRSCOPE_CLASSES(CLRSCOPE_CLASS)}};
inline constexpr std::array<std::pair<Role, std::string_view>, static_cast<size_t>(Field::Count)>
    kFields{{CLRSCOPE_FIELDS(CLRSCOPE_FIELD)}};
// clang-format on

constexpr std::string_view class_name(Role role) {
    return kClasses[static_cast<size_t>(role)].name;
}
constexpr Role role_of(Field field) {
    return kFields[static_cast<size_t>(field)].first;
}
constexpr std::string_view field_name(Field field) {
    return kFields[static_cast<size_t>(field)].second;
}

// The fields that lead on from a task's continuation to what awaits the task.
inline constexpr std::array kWaysToAwaiter{Field::WaitingTask,   Field::AwaitAction,
                                           Field::InvokedAction, Field::ContinueWithTask,
                                           Field::WrappedAction, Field::DelegateTarget};
// In Field::TaskFlags.
constexpr uint32_t kTaskDelegateInvoked = 0x20000;
constexpr uint32_t kTaskEnded = 0x1600000;

// A static field. `type` is as C# spells it, and `new_field` is the name in later releases.
struct Static {
    std::string_view type;
    std::string_view field;
    std::string_view new_field = {};
};

inline constexpr Static kCurrentActivity{class_name(Role::Activity), "s_current"};

} // namespace clrscope::clr::bcl
