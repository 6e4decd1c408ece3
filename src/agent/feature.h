#pragma once

#include "agent/managed_objects.h"
#include "agent/notes.h"
#include "agent/orphaned_handles.h"
#include "agent/subscriptions.h"
#include "agent/thread_table.h"

namespace clrscope::agent {

// A call of ICorProfilerCallback. Where an argument has 32 bits, the upper ones are arbitrary.
struct Callback {
    size_t slot;
    std::array<uint64_t, 3> arguments;
};

// An event of EventPipe, on the thread that caused it.
struct Event {
    uint64_t provider;
    bool is_runtimes_own;
    uint32_t id;
    uint32_t version;
    Bytes metadata;
    Bytes payload;
    // Each is null, or zero, if there is none.
    const clr::Guid* activity = nullptr;
    const clr::Guid* related_activity = nullptr;

    bool is(clr::EventId wanted) const {
        return is_runtimes_own && id == static_cast<uint32_t>(wanted);
    }
};

// A call from a probe, while no object can move. The thread must not wait.
struct ProbeCall {
    wire::Io io;
    bcl::Client client;
    std::optional<wire::IoStep> step; // nothing for a start
    uint32_t key;
    Address object; // a string or null, and for an await its task
    Address stack_pointer;
};

// A system call on a file that has just returned.
struct FileCall {
    wire::Io io;
    int file;
    const char* path; // null unless it was opened
    Nanos start;
    Nanos duration;
    bool has_failed;
};

struct FeatureContext {
    clr::ProfilerInfo runtime;
    Notes* notes;
    OrphanedHandles* orphans;
    const Suspensions* suspensions;
    // For the session's thread alone.
    ByteWriter* out;
    Resolver* resolver;
    ThreadTable* threads;
    ManagedObjects* objects;
    Subscriptions* subscriptions;
    size_t slot;
};

// One thing that a session records beside its samples of time.
class Feature {
public:
    virtual void add_needs(Needs&) const {}

    // On the target's threads. It gets those that other features asked for too.
    virtual void on_callback(const Callback&) {}
    virtual void on_event(const Event&) {}
    virtual void on_probe(const ProbeCall&) {}
    virtual void on_file_call(const FileCall&) {}
    virtual void on_test_step(const wire::TestStep&) {}

    // On the session's thread.
    // Returns why it cannot run, and maybe on a second line what to do. Or nothing.
    virtual std::string_view claim() { return {}; }
    virtual void start() {}
    // Callbacks and events come from now on, and the client is told next.
    virtual void started() {}
    // Deals with the threads and the code that the program has already. It comes after `started`,
    // so that no callback is missed, and again whenever `needs_sync` is true.
    virtual void sync_with_runtime() {}
    virtual bool needs_sync() const { return false; }
    // Whether `sync_with_runtime`, `stop` or a callback can wait for a thread that is unloading
    // code.
    virtual bool waits_for_program() const { return false; }
    virtual void on_batch(Nanos) {}
    // After `on_batch`: true once for each call of `change_events` that it wants.
    virtual bool take_need_for_other_events() { return false; }
    // Unlike the rest, it runs on another thread, while the queue is drained.
    virtual void change_events() {}
    virtual void on_message(const wire::Received&) {}
    // The queue is about to be drained up to a point that has been read already.
    virtual void before_drain() {}
    // No callback or event comes any more.
    virtual void stop(bool /*process_exits*/) {}
    // The queue has been drained for the last time.
    virtual void finish() {}
    // The client reads /proc for it, and should find the process still there.
    virtual bool delays_exit() const { return false; }

protected:
    ~Feature() = default;
};

} // namespace clrscope::agent
