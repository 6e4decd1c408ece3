#pragma once

// What a method of the task library, or of the web server, does, by its name.

#include "clr/bcl/clients.h"
#include "clr/bcl/tasks.h"

namespace clrscope::clr::bcl {

inline bool is_of_task(std::string_view name, std::string_view method) {
    return name.starts_with(class_name(Role::Task)) && name.ends_with(method) &&
           name.substr(class_name(Role::Task).size()).find_first_of(".<") == 0;
}

inline bool is_of_box(std::string_view name) {
    return is_box_or_member(name) &&
           (name.ends_with(".MoveNext") || name.ends_with(".ExecutionContextCallback") ||
            name.ends_with(".ExecuteFromThreadPool") || name.ends_with(".Execute"));
}

inline bool runs_in_context(std::string_view name) {
    return name.starts_with("System.Threading.ExecutionContext.Run");
}

inline bool is_task_library(std::string_view name) {
    return name.starts_with("System.Threading.Tasks.");
}

// It runs the delegate of a task.
inline bool runs_task(std::string_view name) {
    return is_of_task(name, ".ExecuteWithThreadLocal");
}

// It runs work that is awaited through an object which is no task.
inline bool runs_job(std::string_view name) {
    return (name.starts_with("System.Threading.Tasks.Parallel.For") &&
            name.find("Async") != name.npos && name.find(".lambda") != name.npos) ||
           (name.starts_with(kAsyncFileWork) && name.ends_with(".ExecuteInternal"));
}

inline bool waits_for_task(std::string_view name) {
    return name.starts_with(class_name(Role::Task)) &&
           (name.find("Wait") != name.npos || name.find("RunSynchronously") != name.npos);
}

// It runs the methods that the runtime has suspended in one task.
inline bool dispatches(std::string_view name) {
    return name.starts_with(kRuntimeTask) && name.ends_with("DispatchContinuations");
}

// It may be the caller of a method that goes on after an await.
// Without a context to run in, all between these and the method can be inlined.
inline bool resumes(std::string_view name) {
    return runs_in_context(name) || is_of_box(name) || is_of_task(name, ".RunContinuations") ||
           name.starts_with("System.Threading.Tasks.AwaitTaskContinuation.") ||
           name.starts_with(kDispatchWork);
}

// It may be how a method is suspended or ends.
inline bool may_leave(std::string_view name) {
    return name.starts_with(kCompilerServices) || is_task_library(name) ||
           name.ends_with("OnCompleted");
}

// It only leads from one method of the program to the next.
inline bool is_plumbing(std::string_view name) {
    return runs_in_context(name) || is_of_box(name) || dispatches(name) ||
           name.starts_with("[stub] IL_STUB_AsyncResume") ||
           (name.starts_with(kCompilerServices) && name.find("MethodBuilder") != name.npos &&
            (name.find(".Start<") != name.npos || name.find(".MoveNext<") != name.npos)) ||
           is_of_task(name, ".InnerInvoke") || runs_task(name) ||
           name.starts_with("System.Threading.Tasks.Task.static Task.lambda");
}

inline bool serves_requests(std::string_view name) {
    return name.find(".HttpProtocol.ProcessRequests") != name.npos;
}

inline bool is_loop_worker(std::string_view name) {
    return name.starts_with("System.Threading.Tasks.Parallel.ForEachAsync.") ||
           name.starts_with("System.Threading.Tasks.Parallel.ForAsync.");
}

} // namespace clrscope::clr::bcl
