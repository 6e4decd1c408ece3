#include "capture/task_methods.h"

#include "clr/generated_names.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

constexpr std::string_view kTask = "System.Threading.Tasks.Task";
constexpr std::string_view kCompilerServices = "System.Runtime.CompilerServices.";

bool is_of_task(std::string_view name, std::string_view method) {
    return name.starts_with(kTask) && name.ends_with(method) &&
           name.substr(kTask.size()).find_first_of(".<") == 0;
}

bool is_of_box(std::string_view name) {
    return name.starts_with(kCompilerServices) && contains(name, "StateMachineBox<") &&
           (name.ends_with(".MoveNext") || name.ends_with(".ExecutionContextCallback") ||
            name.ends_with(".ExecuteFromThreadPool") || name.ends_with(".Execute"));
}

bool runs_in_context(std::string_view name) {
    return name.starts_with("System.Threading.ExecutionContext.Run");
}

} // namespace

bool is_task_library(std::string_view name) {
    return name.starts_with("System.Threading.Tasks.");
}

bool runs_task(std::string_view name) {
    return is_of_task(name, ".ExecuteWithThreadLocal");
}

bool waits_for_task(std::string_view name) {
    return name.starts_with(kTask) &&
           (contains(name, "Wait") || contains(name, "RunSynchronously"));
}

bool dispatches(std::string_view name) {
    return name.starts_with(clr::kRuntimeTask) && name.ends_with("DispatchContinuations");
}

// Without a context to run in, all between these and the method can be inlined.
bool resumes(std::string_view name) {
    return runs_in_context(name) || is_of_box(name) || is_of_task(name, ".RunContinuations") ||
           name.starts_with("System.Threading.Tasks.AwaitTaskContinuation.") ||
           name.starts_with("System.Threading.ThreadPoolWorkQueue.Dispatch");
}

bool may_leave(std::string_view name) {
    return name.starts_with(kCompilerServices) || is_task_library(name) ||
           name.ends_with("OnCompleted");
}

bool is_plumbing(std::string_view name) {
    return runs_in_context(name) || is_of_box(name) || dispatches(name) ||
           name.starts_with("[stub] IL_STUB_AsyncResume") ||
           (name.starts_with(kCompilerServices) && contains(name, "MethodBuilder") &&
            (contains(name, ".Start<") || contains(name, ".MoveNext<"))) ||
           is_of_task(name, ".InnerInvoke") || runs_task(name) ||
           name.starts_with("System.Threading.Tasks.Task.static Task.lambda");
}

bool serves_requests(std::string_view name) {
    return contains(name, ".HttpProtocol.ProcessRequests");
}

} // namespace clrscope::capture
