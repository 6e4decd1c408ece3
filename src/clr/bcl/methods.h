#pragma once

// Methods of the core library that the runtime uses for its own work, by the start of their names.

#include <algorithm>
#include <array>
#include <string_view>

namespace clrscope::clr::bcl {

// The JIT calls these for instructions that name no method, such as a cast or a box.
constexpr std::array<std::string_view, 26> kJitHelpers{
    "System.Runtime.CompilerServices.CastHelpers.",
    "System.Runtime.CompilerServices.StaticsHelpers.",
    "System.Runtime.CompilerServices.InitHelpers.",
    "System.Runtime.CompilerServices.GenericsHelpers.",
    "System.Runtime.CompilerServices.VirtualDispatchHelpers.",
    "System.Runtime.CompilerServices.RuntimeHelpers.",
    "System.Runtime.CompilerServices.AsyncHelpers.",
    "Internal.Runtime.CompilerHelpers.",
    "System.Runtime.EH.",
    "System.StubHelpers.",
    "System.Buffer.BulkMoveWithWriteBarrier",
    "System.Buffer.Memmove",
    "System.SpanHelpers.Memmove",
    "System.SpanHelpers.ClearWithoutReferences",
    "System.SpanHelpers.Fill",
    "System.Threading.Thread.PollGC",
    "System.Threading.Monitor.SynchronizedMethod",
    "System.Math.ConvertTo",
    "System.Array.Ctor",
    "System.Array.CreateInstanceMDArray",
    "System.String.StrCns",
    "System.RuntimeTypeHandle.GetRuntimeTypeFromHandle",
    "System.RuntimeTypeHandle.InternalAlloc",
    "System.RuntimeFieldInfoStub.",
    "System.RuntimeMethodInfoStub.",
    "System.MulticastDelegate.Ctor"};

// The runtime calls these parts of the core library by address, to cast, to throw and to collect.
constexpr std::array<std::string_view, 5> kCalledByAddress{
    "System.Runtime.", "System.StubHelpers.", "Internal.", "System.Threading.Thread.PollGC",
    "System.Diagnostics.Tracing."};

// The class whose methods give arrays their generic interfaces.
constexpr std::string_view kArrayInterfaces = "System.SZArrayHelper";
constexpr std::string_view kIntrinsicAttribute =
    "System.Runtime.CompilerServices.IntrinsicAttribute";

constexpr bool starts_with_any(std::string_view name, const auto& starts) {
    return std::ranges::any_of(starts,
                               [&](std::string_view each) { return name.starts_with(each); });
}

// Those that dispatch a managed exception.
constexpr std::string_view kExceptionDispatch = "System.Runtime.EH.";

// What a method of an event source works for: an EventPipe session, or an EventListener of the
// program.
enum class Tracing : unsigned char { None, ForSession, ForListener };

constexpr Tracing part_in_tracing(std::string_view method) {
    constexpr std::array<std::string_view, 4> kForListener{
        "System.Diagnostics.Tracing.EventListener.EnableEvents",
        "System.Diagnostics.Tracing.EventListener.DisableEvents",
        "System.Diagnostics.Tracing.EventSource.WriteToAllListeners",
        "System.Diagnostics.Tracing.EventSource.DispatchToAllListeners"};
    constexpr std::array<std::string_view, 11> kForSession{
        "System.Diagnostics.Tracing.ActivityTracker.",
        "System.Net.Http.HttpTelemetry.",
        "Npgsql.NpgsqlSqlEventSource.",
        "System.Diagnostics.Tracing.EventSource.DoCommand",
        "System.Diagnostics.Tracing.EventSource.Write",
        "System.Diagnostics.Tracing.EventPipeEventProvider.Callback",
        "System.Diagnostics.Tracing.CounterGroup.",
        "System.Diagnostics.Tracing.NativeRuntimeEventSource.Log",
        "System.Threading.Tasks.TplEventSource.Trace",
        "System.Runtime.CompilerServices.AsyncMethodBuilderCore.LogTraceOperationBegin",
        "Microsoft.AspNetCore.Hosting.HostingEventSource.Request"};
    return starts_with_any(method, kForListener)  ? Tracing::ForListener
           : starts_with_any(method, kForSession) ? Tracing::ForSession
                                                  : Tracing::None;
}

} // namespace clrscope::clr::bcl
