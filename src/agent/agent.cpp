#include "agent/agent.h"

#include "agent/launch_variables.h"
#include "agent/session.h"
#include "agent/system/own_thread.h"
#include "agent/thread_stacks.h"
#include "clr/names.h"

#include <new>

namespace clrscope::agent {
namespace {

constexpr Nanos kGreetingLimit = 10 * kSecond;
// All of these are open to a notification-only profiler, on attach too, and none changes how the
// runtime compiles or collects.
constexpr clr::EventMask kEvents = clr::kMonitorThreads | clr::kMonitorSuspends |
                                   clr::kMonitorModuleLoads | clr::kMonitorAssemblyLoads |
                                   clr::kMonitorDynamicMethodUnloads | clr::kMonitorEventPipe;

// Never destroyed, since callbacks can come while the process exits.
alignas(Agent) constinit std::array<std::byte, sizeof(Agent)> g_storage{};
constinit std::atomic<Agent*> g_agent{nullptr};

} // namespace

Agent* Agent::get() {
    return g_agent.load();
}

Agent* Agent::create(clr::ProfilerInfo runtime) {
    if (!runtime) {
        return nullptr;
    }
    auto* agent = new (g_storage.data()) Agent(runtime);
    // On other versions the agent only says who it is, so that the client can explain.
    if (agent->is_supported()) {
        agent->pins_.begin(runtime);
        if (!agent->subscriptions_.begin(runtime, kEvents)) {
            return nullptr;
        }
        agent->interrupter_.begin(runtime.address_in_runtime());
    }
    g_agent.store(agent);
    return agent;
}

Agent::Agent(clr::ProfilerInfo runtime) : runtime_(runtime), version_(runtime.version()) {
    note_own_process();
}

void Agent::greet(ByteWriter& out) const {
    clr::Path path;
    append_own_path(path);
    wire::Message(out, wire::Type::Hello)
        .text(wire::kGreeting)
        .numbers(wire::kVersion, is_supported(), version_.major, version_.minor, version_.patch,
                 g_main_profiler.is_loaded())
        .text(path.view());
}

SessionSlot* Agent::serve(Endpoint client, bool is_launcher) {
    std::string_view reason = "it already has as many recordings running as it allows (4)";
    for (size_t number = 0; number < slots_.size(); ++number) {
        SessionSlot& slot = slots_[number];
        if (!slot.claim()) {
            continue;
        }
        clients_[number] = {this, number, client.get(), is_launcher};
        if (start_own_thread<run_client>(&clients_[number])) {
            client.release();
            return &slot;
        }
        slot.release();
        reason = "it cannot start another thread";
        break;
    }
    Channel channel(std::move(client));
    greet(channel.out());
    channel.refuse(reason);
    return nullptr;
}

void Agent::run_client(void* client) {
    const Client own = *static_cast<Client*>(client);
    own.agent->serve_connection(own);
    SessionSlot& slot = own.agent->slots_[own.slot];
    // A process on a runtime that is not supported may yet start one that can be recorded.
    if (own.is_launcher && own.agent->is_supported() && !slot.must_stop()) {
        restore_launch_variables(own.agent->runtime_.address_in_runtime());
    }
    slot.release();
}

void Agent::serve_connection(const Client& client) {
    Channel channel{Endpoint(client.socket)};
    greet(channel.out());
    channel.send_some();
    learn_thread_stacks();
    const auto start = channel.receive(kGreetingLimit);
    if (start && start->type == wire::Type::Freeze && is_supported()) {
        const std::string_view refusal =
            freezer_.serve({runtime_, &suspensions_, &slots_[client.slot], &channel},
                           Freezer::Limits(start->fields));
        if (!refusal.empty()) {
            channel.refuse(refusal);
        }
        return;
    }
    if (!start || start->type != wire::Type::Start) {
        return;
    }
    const Request request{ByteReader(start->fields)};
    if (!is_supported() || request.rate == 0 || request.rate > wire::kHighestRate) {
        channel.refuse("its agent does not support what was asked");
        return;
    }
    std::string_view refusal = "it is short of memory";
    if (const Pages<Sampler> sampler; sampler) {
        Session session({runtime_, &names_, &subscriptions_, &interrupter_, &orphans_,
                         &suspensions_, &slots_[client.slot], client.slot, &channel, &*sampler},
                        request);
        refusal = session.run();
    }
    if (!refusal.empty()) {
        channel.refuse(refusal);
    }
}

void Agent::shut_down() {
    if (has_lost_own_threads()) {
        return;
    }
    std::ranges::for_each(slots_, &SessionSlot::stop_permanently);
    std::ranges::for_each(slots_, &SessionSlot::wait_for_end);
}

void Agent::thread_started(clr::ThreadId thread, int tid) {
    names_.started(thread, tid);
    pins_.thread_started(thread, tid);
    for (SessionSlot& slot : slots_) {
        slot.with_threads([&](ThreadTable& threads) { threads.thread_started(tid); });
    }
}

void Agent::thread_renamed(clr::ThreadId thread, std::u16string_view name) {
    const int tid = names_.renamed(thread, runtime_.os_thread_id(thread), name);
    for (SessionSlot& slot : slots_) {
        slot.with_threads([&](ThreadTable& threads) { threads.thread_renamed(tid); });
    }
}

void Agent::thread_ended(clr::ThreadId thread) {
    pins_.thread_ended(thread);
    const int tid = names_.ended(thread);
    for (SessionSlot& slot : slots_) {
        slot.with_threads([&](ThreadTable& threads) { threads.thread_ending(tid); });
    }
}

void Agent::runtime_suspended() {
    orphans_.free_some(runtime_);
    pins_.runtime_suspended(orphans_);
}

void Agent::before_unload(Lifetime longest_affected) {
    freezer_.before_unload();
    interrupter_.before_unload();
    for (SessionSlot& slot : slots_) {
        slot.before_unload(longest_affected, suspensions_.running_epoch());
    }
}

template <class News>
void Agent::tell_features(void (Feature::*listen)(const News&), const News& news) {
    for (SessionSlot& slot : slots_) {
        slot.features().pass([&](const FeatureSet& features) {
            const SavedError saved;
            for (Feature* feature : features.listening()) {
                (feature->*listen)(news);
            }
        });
    }
}

void Agent::notify(const Callback& callback) {
    tell_features(&Feature::on_callback, callback);
}

void Agent::notify(const ProbeCall& call) {
    tell_features(&Feature::on_probe, call);
}

void Agent::notify(const FileCall& call) {
    tell_features(&Feature::on_file_call, call);
}

void Agent::notify(wire::TestStep step) {
    tell_features(&Feature::on_test_step, step);
}

void Agent::notify(Event event) {
    event.is_runtimes_own =
        event.provider == runtime_provider_.load() ||
        (event.provider != other_provider(event.provider) && is_runtime_provider(event.provider));
    tell_features(&Feature::on_event, event);
}

// Ids mean something else in every provider. The runtime's own lasts as long as the process.
[[gnu::noinline]] bool Agent::is_runtime_provider(uint64_t provider) {
    ProviderName name;
    runtime_.provider_name(provider, name);
    const bool own = name.view() == clr::kRuntimeProvider;
    (own ? runtime_provider_ : other_provider(provider)) = provider;
    return own;
}

} // namespace clrscope::agent
