// The COM objects that the runtime loads: a class factory and a notification-only profiler, which
// leaves the main profiler's place to an APM agent.

#include "agent/agent.h"
#include "agent/control_socket.h"

namespace clrscope::agent {
namespace {

using clr::HResult;

struct ComObject {
    void* const* methods;
};

HResult ignore() {
    return clr::kOk;
}

HResult answer_query(void* self, bool known, void** out) {
    *out = known ? self : nullptr;
    return known ? clr::kOk : clr::kNoInterface;
}

HResult query_profiler(void* self, const clr::Guid* interface, void** out) {
    return answer_query(self, std::ranges::count(clr::kCallbackInterfaces, *interface) != 0, out);
}

HResult load_as_notification_only(void*, int32_t* answer) {
    *answer = 1;
    return clr::kOk;
}

HResult shut_down() {
    remove_control_socket();
    Agent::get()->shut_down();
    return clr::kOk;
}

Agent* create_agent(void* runtime) {
    Agent* agent = Agent::create(clr::ProfilerInfo::from(runtime));
    // Native code may call exit() without the runtime's shutdown.
    if (agent != nullptr && std::atexit([] { shut_down(); }) != 0) {
        agent->shut_down();
    }
    return agent;
}

HResult initialize(void*, void* runtime) {
    // A child may outlive the recording, and a nested launch may list the agent twice.
    Fd launcher = Agent::get() == nullptr ? connect_to_launcher() : Fd();
    Agent* agent = launcher ? create_agent(runtime) : nullptr;
    if (agent == nullptr) {
        return clr::kCancelActivation;
    }
    if (Seat* seat = agent->serve(std::move(launcher))) {
        seat->wait_for_start();
    }
    return clr::kOk;
}

HResult initialize_for_attach(void*, void* runtime, const char* socket_path, uint32_t size) {
    if (!bind_control_socket({socket_path, size})) {
        return clr::kFailed;
    }
    if (Agent::get() != nullptr) {
        // Resident already: declining keeps this attach from taking another of the 32 places.
        accept_clients();
        return clr::kCancelActivation;
    }
    if (create_agent(runtime) == nullptr) {
        remove_control_socket();
        return clr::kFailed;
    }
    return clr::kOk;
}

// Only from here on are unloads announced.
HResult attach_complete() {
    accept_clients();
    return clr::kOk;
}

HResult thread_assigned(void*, clr::ThreadId thread, uint32_t tid) {
    Agent::get()->thread_started(thread, static_cast<int>(tid));
    return clr::kOk;
}

HResult thread_renamed(void*, clr::ThreadId thread, uint32_t length, const char16_t* name) {
    Agent::get()->thread_renamed(thread, {name, name != nullptr ? length : 0});
    return clr::kOk;
}

HResult thread_destroyed(void*, clr::ThreadId thread) {
    Agent::get()->thread_ended(thread);
    return clr::kOk;
}

template <Lifetime Affected> HResult unloading() {
    Agent::get()->before_unload(Affected);
    return clr::kOk;
}

// A workstation collection runs on the thread that suspends the others for it.
HResult suspending(void*, uint32_t reason) {
    set_collecting(reason == clr::kSuspendForGc || reason == clr::kSuspendForGcPreparation);
    return clr::kOk;
}

HResult resumed() {
    set_collecting(false);
    return clr::kOk;
}

template <class Function> void* method(Function* function) {
    return reinterpret_cast<void*>(function);
}

// The caller clears the arguments on x86-64, so a method may leave out those at the end.
constinit std::array<void*, clr::callback::kSlotCount> g_profiler_methods{};
constinit ComObject g_profiler{g_profiler_methods.data()};

[[gnu::constructor]] void fill_profiler_methods() {
    namespace slot = clr::callback;
    auto& methods = g_profiler_methods;
    methods.fill(method(ignore));
    methods[slot::kQueryInterface] = method(query_profiler);
    methods[slot::kLoadAsNotificationOnly] = method(load_as_notification_only);
    methods[slot::kInitialize] = method(initialize);
    methods[slot::kInitializeForAttach] = method(initialize_for_attach);
    methods[slot::kProfilerAttachComplete] = method(attach_complete);
    methods[slot::kShutdown] = method(shut_down);
    methods[slot::kThreadAssignedToOsThread] = method(thread_assigned);
    methods[slot::kThreadNameChanged] = method(thread_renamed);
    methods[slot::kThreadDestroyed] = method(thread_destroyed);
    methods[slot::kAssemblyUnloadStarted] = method(unloading<Lifetime::UntilAssemblyUnload>);
    methods[slot::kModuleUnloadStarted] = method(unloading<Lifetime::UntilAssemblyUnload>);
    methods[slot::kDynamicMethodUnloaded] = method(unloading<Lifetime::UntilMethodUnload>);
    methods[slot::kRuntimeSuspendStarted] = method(suspending);
    methods[slot::kRuntimeSuspendAborted] = method(resumed);
    methods[slot::kRuntimeResumeFinished] = method(resumed);
}

HResult query_factory(void* self, const clr::Guid* interface, void** out) {
    return answer_query(self, *interface == clr::kIUnknown || *interface == clr::kIClassFactory,
                        out);
}

HResult create_instance(void*, void*, const clr::Guid* interface, void** out) {
    return query_profiler(&g_profiler, interface, out);
}

const std::array<void*, 5> g_factory_methods{method(query_factory), method(ignore), method(ignore),
                                             method(create_instance), method(ignore)};
constinit ComObject g_factory{g_factory_methods.data()};

} // namespace
} // namespace clrscope::agent

// NOLINTBEGIN(readability-identifier-naming): the runtime looks for this name
extern "C" [[gnu::visibility("default")]] uint32_t
DllGetClassObject(const clrscope::clr::Guid* type, const clrscope::clr::Guid* interface,
                  void** out) {
    using namespace clrscope;
    if (*type != wire::kAgentClass) {
        return clr::kFailed;
    }
    return agent::query_factory(&agent::g_factory, interface, out);
}
// NOLINTEND(readability-identifier-naming)
