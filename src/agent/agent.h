#pragma once

#include "agent/feature.h"
#include "agent/freezer.h"
#include "agent/session_slot.h"

namespace clrscope::agent {

// What lives for as long as the process: the runtime, and the slots of the clients' sessions.
class Agent {
public:
    // Null until the runtime has accepted the agent.
    static Agent* get();
    // Null if the runtime is not one that the agent can work in.
    static Agent* create(clr::ProfilerInfo runtime);

    // Gives the client a session on a new thread. Null if it was turned away.
    SessionSlot* serve(Endpoint client, bool is_launcher = false);
    // Ends every session, with its last samples. No call reaches the runtime afterwards.
    void shut_down();

    void thread_started(clr::ThreadId thread, int tid);
    void thread_renamed(clr::ThreadId thread, std::u16string_view name);
    void thread_ended(clr::ThreadId thread);
    void before_unload(Lifetime longest_affected);
    void runtime_suspends(bool for_collection) { pins_.runtime_suspends(for_collection); }
    void runtime_suspended();
    void exception_thrown() const { interrupter_.unblock_after_fault(); }
    Suspensions& suspensions() { return suspensions_; }

    // To the features of every session.
    void notify(const Callback& callback);
    void notify(Event event);
    void notify(const ProbeCall& call);
    void notify(const FileCall& call);
    void notify(wire::TestStep step);

private:
    struct Client {
        Agent* agent = nullptr;
        size_t slot = 0;
        int socket = -1;
        bool is_launcher = false;
    };

    explicit Agent(clr::ProfilerInfo runtime);
    static void run_client(void* client);
    void serve_connection(const Client& client);
    bool is_supported() const { return clr::is_supported(version_.major); }
    void greet(ByteWriter& out) const;
    template <class News>
    void tell_features(void (Feature::*listen)(const News&), const News& news);
    bool is_runtime_provider(uint64_t provider);
    std::atomic<uint64_t>& other_provider(uint64_t provider) {
        return other_providers_[mix_bits(provider) % other_providers_.size()];
    }

    clr::ProfilerInfo runtime_;
    clr::RuntimeVersion version_;
    ManagedThreads names_;
    ExceptionPins pins_;
    Subscriptions subscriptions_{pins_};
    Interrupter interrupter_{subscriptions_};
    OrphanedHandles orphans_;
    Suspensions suspensions_;
    Freezer freezer_;
    std::atomic<uint64_t> runtime_provider_{0};
    std::array<std::atomic<uint64_t>, 16> other_providers_{};
    std::array<SessionSlot, kMostSessions> slots_;
    std::array<Client, kMostSessions> clients_;
};

} // namespace clrscope::agent
