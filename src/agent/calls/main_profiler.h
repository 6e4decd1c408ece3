#pragma once

#include "agent/calls/compile_guard.h"
#include "agent/calls/unload_guard.h"
#include "agent/signal/gate.h"
#include "clr/rejit.h"

namespace clrscope::agent {

// What the agent can do once its second profiler has the main place. It keeps that for good, as
// the runtime lets no profiler go that has changed code.
class MainProfiler {
public:
    // Answers the runtime's questions about methods that are compiled again.
    class Listener {
    public:
        // False if the method gets no hook.
        virtual bool on_body_wanted(clr::ModuleId module, clr::Token method,
                                    clr::ComPointer control) = 0;
        virtual void on_failure(clr::ModuleId module, clr::Token method) = 0;

    protected:
        ~Listener() = default;
    };

    // `is_late` if the program has been running.
    bool begin(clr::ProfilerInfo runtime, bool is_late) {
        // A compilation that has begun is not announced, and gets this long to finish its inlining.
        constexpr Nanos kHeadStart = 250 * kMillisecond;
        rejit_ = clr::Rejit(runtime);
        const bool can_deadlock = runtime && runtime.traits().rejit_can_deadlock;
        known_from_ = monotonic_now() + (is_late && can_deadlock ? kHeadStart : 0);
        loaded_ = runtime && runtime.set_events(clr::kEnableRejit | clr::kMonitorJitCompilation);
        return loaded_;
    }

    // For a request about methods that may be in use. False, without the work done, if the program
    // leaves no safe moment.
    template <class Work> bool at_a_safe_moment(const Work& work) {
        sleep_for(elapsed(monotonic_now(), known_from_));
        bool done = false;
        g_unload_guard.between_unloads([&] { done = compilations_.between_compilations(work); });
        return done;
    }

    bool is_loaded() const { return loaded_.load(); }
    const clr::Rejit& rejit() const { return rejit_; }
    Gate<Listener>& listener() { return listener_; }
    CompileGuard& compilations() { return compilations_; }

private:
    clr::Rejit rejit_;
    std::atomic<bool> loaded_{false};
    Gate<Listener> listener_;
    CompileGuard compilations_;
    Nanos known_from_ = 0;
};

inline constinit MainProfiler g_main_profiler;

} // namespace clrscope::agent
