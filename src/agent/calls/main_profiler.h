#pragma once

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
        virtual void on_body_wanted(clr::ModuleId module, clr::Token method,
                                    clr::ComPointer control) = 0;
        virtual void on_failure(clr::ModuleId module, clr::Token method) = 0;

    protected:
        ~Listener() = default;
    };

    bool begin(clr::ProfilerInfo runtime) {
        rejit_ = clr::Rejit(runtime);
        loaded_ = runtime && runtime.set_events(clr::kEnableRejit);
        return loaded_;
    }

    bool is_loaded() const { return loaded_.load(); }
    const clr::Rejit& rejit() const { return rejit_; }
    Gate<Listener>& listener() { return listener_; }

private:
    clr::Rejit rejit_;
    std::atomic<bool> loaded_{false};
    Gate<Listener> listener_;
};

inline constinit MainProfiler g_main_profiler;

} // namespace clrscope::agent
