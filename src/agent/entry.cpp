// The COM objects that the runtime loads, each with its factory: a notification-only profiler,
// which leaves the main profiler's place to an APM agent, and for hooks a second one that takes it.

#include "agent/agent.h"
#include "agent/calls/main_profiler.h"
#include "agent/calls/unload_guard.h"
#include "agent/control_socket.h"
#include "agent/features/allocator_hook.h"
#include "agent/features/test_marks.h"
#include "agent/io/probes.h"
#include "agent/launch_variables.h"
#include "wire/launch.h"

namespace clrscope::agent {
namespace {

namespace slot = clr::callback;
using clr::HResult;
using Methods = std::array<void*, slot::kSlotCount>;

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
    Endpoint launcher = Agent::get() == nullptr ? connect_to_launcher() : Endpoint();
    Agent* agent = launcher ? create_agent(runtime) : nullptr;
    if (agent == nullptr) {
        if (!launcher && Agent::get() == nullptr) {
            // Any interface of the runtime has its methods in the runtime's library.
            restore_launch_variables(address_of(static_cast<ComObject*>(runtime)->methods[0]));
        }
        return clr::kCancelActivation;
    }
    if (SessionSlot* session = agent->serve(std::move(launcher), true)) {
        session->wait_for_start();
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

// What the core does with a callback, before the features get it.
template <size_t Slot> void handle_in_core(Agent& agent, const std::array<uint64_t, 3>& arguments) {
    const auto [first, second, third] = arguments;
    switch (Slot) {
    case slot::kThreadAssignedToOsThread:
        return agent.thread_started(first, static_cast<int>(second));
    case slot::kThreadNameChanged:
        return agent.thread_renamed(first, {pointer_to<const char16_t>(third),
                                            third != 0 ? static_cast<uint32_t>(second) : 0});
    case slot::kThreadDestroyed:
        return agent.thread_ended(first);
    case slot::kAssemblyUnloadFinished:
        return g_unload_guard.unload_finishes();
    case slot::kAssemblyUnloadStarted:
        g_unload_guard.unload_starts();
        [[fallthrough]];
    case slot::kModuleUnloadStarted:
        return agent.before_unload(Lifetime::UntilAssemblyUnload);
    case slot::kDynamicMethodUnloaded:
        return agent.before_unload(Lifetime::UntilMethodUnload);
    case slot::kExceptionThrown:
        return agent.exception_thrown();
    case slot::kRuntimeSuspendStarted:
        agent.suspensions().starting();
        g_unload_guard.runtime_suspends();
        agent.runtime_suspends(clr::is_for_collection(first));
        // A workstation collection runs on the thread that suspends the others for it.
        return set_collecting(clr::is_for_collection(first));
    case slot::kRuntimeSuspendFinished:
        agent.suspensions().all_stopped();
        allocator_hook::program_stopped();
        return agent.runtime_suspended();
    case slot::kRuntimeResumeStarted:
        return agent.suspensions().restarting();
    case slot::kRuntimeSuspendAborted:
    case slot::kRuntimeResumeFinished:
        agent.suspensions().ended();
        return set_collecting(false);
    default:
        return;
    }
}

template <size_t Slot> HResult callback(void*, uint64_t first, uint64_t second, uint64_t third) {
    if (Agent* agent = Agent::get()) {
        const Callback call{Slot, {first, second, third}};
        handle_in_core<Slot>(*agent, call.arguments);
        agent->notify(call);
    }
    return clr::kOk;
}

HResult event_delivered(void*, uint64_t provider, uint32_t id, uint32_t version,
                        uint32_t metadata_size, const uint8_t* metadata, uint32_t size,
                        const uint8_t* payload, const clr::Guid* activity,
                        const clr::Guid* related) {
    Agent::get()->notify(Event{provider,
                               false,
                               id,
                               version,
                               {metadata, metadata_size},
                               {payload, size},
                               activity,
                               related});
    return clr::kOk;
}

constinit bool g_is_main_unwanted = false;

template <bool Late> HResult initialize_main(void*, void* runtime) {
    return !g_is_main_unwanted && g_main_profiler.begin(clr::ProfilerInfo::from(runtime), Late)
               ? clr::kOk
               : clr::kCancelActivation;
}

// The place is taken for good, which a process that starts after the recording has no use for. It
// must not decline as a main profiler: see wire::kSpareClass.
HResult load_as_main(void*, int32_t* notification_only) {
    g_is_main_unwanted = Agent::get() == nullptr && !connect_to_launcher();
    *notification_only = g_is_main_unwanted ? 1 : 0;
    return clr::kOk;
}

HResult compilation_starts() {
    g_main_profiler.compilations().compilation_starts();
    return clr::kOk;
}

HResult compilation_ends() {
    g_main_profiler.compilations().compilation_ends();
    return clr::kOk;
}

HResult get_rejit_parameters(void*, clr::ModuleId module, clr::Token token, void* control) {
    bool is_hooked = probes::give_body(module, token, clr::ComPointer(control)) ||
                     test_marks::give_body(module, token, clr::ComPointer(control));
    g_main_profiler.listener().pass([&](MainProfiler::Listener& listener) {
        if (is_hooked) {
            listener.on_failure(module, token);
        } else {
            is_hooked = listener.on_body_wanted(module, token, clr::ComPointer(control));
        }
    });
    // The runtime asks when the method is next called, which can be after the recording.
    if (!is_hooked) {
        g_main_profiler.rejit().give_optimised_body(module, token, clr::ComPointer(control));
    }
    return clr::kOk;
}

HResult rejit_error(void*, clr::ModuleId module, clr::Token token) {
    probes::note_failure(module, token);
    g_main_profiler.listener().pass(
        [&](MainProfiler::Listener& listener) { listener.on_failure(module, token); });
    return clr::kOk;
}

template <class Function> void* method(Function* function) {
    return reinterpret_cast<void*>(function);
}

// The caller clears the arguments, so a method may leave out those at the end.
constinit Methods g_profiler_methods{};
constinit ComObject g_profiler{g_profiler_methods.data()};
constinit Methods g_main_methods{};
constinit ComObject g_main{g_main_methods.data()};
constinit Methods g_spare_methods{};
constinit ComObject g_spare{g_spare_methods.data()};

template <size_t... Slots> void route() {
    ((g_profiler_methods[Slots] = method(callback<Slots>)), ...);
}

void fill_basics(Methods& methods, void* choose_slot, void* on_start) {
    methods.fill(method(ignore));
    methods[slot::kQueryInterface] = method(query_profiler);
    methods[slot::kLoadAsNotificationOnly] = choose_slot;
    methods[slot::kInitialize] = on_start;
}

[[gnu::constructor]] void fill_profiler_methods() {
    auto& methods = g_profiler_methods;
    fill_basics(methods, method(load_as_notification_only), method(initialize));
    methods[slot::kInitializeForAttach] = method(initialize_for_attach);
    methods[slot::kProfilerAttachComplete] = method(attach_complete);
    methods[slot::kShutdown] = method(shut_down);
    methods[slot::kEventPipeEventDelivered] = method(event_delivered);
    route<slot::kAssemblyUnloadStarted, slot::kAssemblyUnloadFinished, slot::kModuleLoadFinished,
          slot::kModuleUnloadStarted, slot::kClassLoadFinished, slot::kJitCompilationStarted,
          slot::kJitCompilationFinished, slot::kThreadCreated, slot::kThreadDestroyed,
          slot::kThreadAssignedToOsThread, slot::kRuntimeSuspendStarted,
          slot::kRuntimeSuspendFinished, slot::kRuntimeSuspendAborted, slot::kRuntimeResumeStarted,
          slot::kRuntimeResumeFinished, slot::kObjectAllocated, slot::kExceptionThrown,
          slot::kExceptionCatcherEnter, slot::kThreadNameChanged, slot::kGarbageCollectionStarted,
          slot::kGarbageCollectionFinished, slot::kDynamicMethodJitCompilationStarted,
          slot::kDynamicMethodJitCompilationFinished, slot::kDynamicMethodUnloaded>();
}

[[gnu::constructor]] void fill_main_methods() {
    auto& methods = g_main_methods;
    fill_basics(methods, method(load_as_main), method(initialize_main<false>));
    methods[slot::kInitializeForAttach] = method(initialize_main<true>);
    for (const size_t each : {slot::kJitCompilationStarted, slot::kRejitCompilationStarted,
                              slot::kDynamicMethodJitCompilationStarted}) {
        methods[each] = method(compilation_starts);
    }
    for (const size_t each : {slot::kJitCompilationFinished, slot::kRejitCompilationFinished,
                              slot::kDynamicMethodJitCompilationFinished}) {
        methods[each] = method(compilation_ends);
    }
    methods[slot::kGetRejitParameters] = method(get_rejit_parameters);
    methods[slot::kRejitError] = method(rejit_error);
}

HResult initialize_spare() {
    return connect_to_launcher() ? clr::kOk : clr::kCancelActivation;
}

[[gnu::constructor]] void fill_spare_methods() {
    fill_basics(g_spare_methods, method(load_as_notification_only), method(initialize_spare));
}

struct Factory {
    void* const* methods;
    ComObject* product;
};

HResult query_factory(void* self, const clr::Guid* interface, void** out) {
    return answer_query(self, *interface == clr::kIUnknown || *interface == clr::kIClassFactory,
                        out);
}

HResult create_instance(const Factory* self, void*, const clr::Guid* interface, void** out) {
    return query_profiler(self->product, interface, out);
}

const std::array<void*, 5> g_factory_methods{method(query_factory), method(ignore), method(ignore),
                                             method(create_instance), method(ignore)};
constinit Factory g_factory{g_factory_methods.data(), &g_profiler};
constinit Factory g_main_factory{g_factory_methods.data(), &g_main};
constinit Factory g_spare_factory{g_factory_methods.data(), &g_spare};

} // namespace
} // namespace clrscope::agent

// NOLINTBEGIN(readability-identifier-naming): the runtime looks for this name
extern "C" [[gnu::visibility("default")]] uint32_t
DllGetClassObject(const clrscope::clr::Guid* type, const clrscope::clr::Guid* interface,
                  void** out) {
    using namespace clrscope;
    agent::Factory* factory = *type == wire::kAgentClass   ? &agent::g_factory
                              : *type == wire::kMainClass  ? &agent::g_main_factory
                              : *type == wire::kSpareClass ? &agent::g_spare_factory
                                                           : nullptr;
    return factory != nullptr ? agent::query_factory(factory, interface, out) : clr::kFailed;
}
// NOLINTEND(readability-identifier-naming)
