#pragma once

#include "agent/signal/gate.h"
#include "agent/thread_table.h"

namespace clrscope::agent {

class FeatureSet;

// The place of one session, and the way in to it for the runtime's callbacks. Slots outlive
// their sessions.
class SessionSlot {
public:
    enum Stage : uint8_t { Free, Greeting, Sampling };

    // For the session.
    bool claim();
    void open(Sampler& sampler);
    void follow_threads(ThreadTable& threads);
    void close();
    void started() { stage_.set(Sampling); }
    void release() { stage_.set(Free); }
    bool must_stop() const { return must_stop_.load(); }

    // Unloads wait for the stacks that were taken before them. Read the ticket before the end of
    // the queue, and serve it once the queue is drained to there.
    uint32_t unload_ticket() const { return unloads_asked_.load(); }
    void serve_unloads(uint32_t ticket) { unloads_served_.set(ticket); }
    // The sample was taken before an unload that gave up waiting.
    bool is_abandoned(uint64_t queue_position) const { return queue_position < abandoned_.load(); }

    // For work that can wait for a thread that is unloading: meanwhile no unload waits for this
    // session, and the stacks before it are abandoned.
    template <class Work> void while_ignoring_unloads(const Work& work) {
        set_ignoring_unloads(true);
        work();
        set_ignoring_unloads(false);
    }

    Gate<FeatureSet>& features() { return features_; }

    // For the runtime's callbacks.
    void wait_for_start();
    void stop_permanently();
    void wait_for_end();
    // `running_epoch` is that of Suspensions.
    void before_unload(Lifetime longest_affected, std::optional<uint64_t> running_epoch);

    template <class Use> void with_threads(const Use& use) {
        const Lock lock(mutex_);
        if (threads_ != nullptr) {
            use(*threads_);
        }
    }

private:
    void wake(const Lock&);
    void set_ignoring_unloads(bool ignores);

    Mutex mutex_;
    Sampler* sampler_ = nullptr;
    ThreadTable* threads_ = nullptr;
    bool ignores_unloads_ = false;
    std::optional<uint64_t> settled_; // the `running_epoch` in which an unload was last served
    Gate<FeatureSet> features_;
    Progress stage_;
    std::atomic<bool> must_stop_{false};
    std::atomic<uint32_t> unloads_asked_{0};
    Progress unloads_served_;
    std::atomic<uint64_t> abandoned_{0};
};

} // namespace clrscope::agent
