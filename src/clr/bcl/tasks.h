#pragma once

// Tasks, the boxes in which async methods wait, and the maps of async locals.

#include "clr/bcl/thread_pool.h"

namespace clrscope::clr::bcl {

constexpr std::string_view kBoxSuffix = "StateMachineBox`1"; // of its name in metadata
constexpr std::string_view kBoxMachine = "StateMachine";
constexpr std::string_view kBoxContext = "Context";
// A pooled box is no task. It has a ManualResetValueTaskSourceCore, as an async iterator has.
constexpr std::string_view kBoxSource = "_valueTaskSource";
constexpr std::string_view kSourceCompleted = "_completed";
constexpr std::string_view kSourceContinuation = "_continuation";
constexpr std::string_view kSourceAwaiter = "_continuationState";
constexpr uint16_t kSourceAwaiterOffset = 8;
// The state machine of Kestrel's loop over the requests of a connection.
constexpr std::string_view kRequestLoopPrefix = "<ProcessRequests>d";
// Nothing awaits the workers of Parallel.ForEachAsync and ForAsync. They share one state, whose
// task the last of them completes.
constexpr std::array<std::string_view, 2> kLoopWorkerPrefixes{"<<ForEachAsync>b__",
                                                              "<<ForAsync>b__"};
constexpr std::string_view kLoopWorkerState = "<state>5__";
constexpr std::string_view kLoopStateSuffix = "ForEachAsyncState`1";
constexpr std::string_view kLoopOverNumbersState = "ForEachState`1";

constexpr std::string_view kManyLocalsType = "ManyElementAsyncLocalValueMap"; // a dictionary

constexpr std::string_view kTaskExtras = "m_contingentProperties";
constexpr std::string_view kExtrasContext = "m_capturedContext";
// Of a Continuation. One of the last two is what it awaits.
constexpr std::string_view kContinuationFlags = "Flags";
constexpr std::string_view kContinuationTask = "Task";
constexpr std::string_view kContinuationSource = "Source";
// Where an item of the thread pool may keep its delegate.
constexpr std::array<std::string_view, 3> kCallbacksOfWork{field_name(Field::TaskAction),
                                                           "_callback", kTimerCallback};

// The names below are as C# spells them.
constexpr std::string_view kCompilerServices = "System.Runtime.CompilerServices.";
// How the name of a task begins whose methods the runtime suspends itself.
constexpr std::string_view kRuntimeTask =
    "System.Runtime.CompilerServices.AsyncHelpers.RuntimeAsyncTask<";

inline bool is_box_or_member(std::string_view name) {
    return name.starts_with(kCompilerServices) && name.find("StateMachineBox<") != name.npos;
}
inline bool is_box(std::string_view type) {
    return is_box_or_member(type) && type.ends_with('>');
}
inline bool is_runtime_task(std::string_view type) {
    return type.starts_with(kRuntimeTask) && type.ends_with('>');
}
inline bool holds_methods(std::string_view type) {
    return is_box(type) || is_runtime_task(type);
}

} // namespace clrscope::clr::bcl
