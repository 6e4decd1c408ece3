#pragma once

#include "agent/calls/main_profiler.h"
#include "agent/feature.h"
#include "agent/io/probes.h"
#include "agent/own_thread.h"
#include "agent/unload_hold.h"

namespace clrscope::agent {

// Puts probes into the database clients that are loaded, now or later, and tells the client which
// have none.
class ClientProbes final : public Feature {
public:
    explicit ClientProbes(const FeatureContext& context) : context_(context) {}

    void started() override {
        const UnloadHold hold(context_.notes->sampler());
        Vec<clr::ModuleId> modules;
        context_.runtime.modules(modules);
        for (const clr::ModuleId module : modules) {
            probes::search(context_.runtime, module, at_start_);
        }
    }

    void sync_with_runtime() override {
        const auto put_in = [this] {
            run_on_temporary_thread([this] { probes::request(at_start_); });
        };
        if (at_start_.size() != 0 && !g_main_profiler.at_a_safe_moment(put_in)) {
            probes::forget(at_start_);
        }
    }

    bool waits_for_program() const override { return true; }

    // None of the module's code has run yet.
    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kModuleLoadFinished &&
            clr::succeeded(static_cast<clr::HResult>(callback.arguments[1]))) {
            clr::MethodList methods;
            probes::search(context_.runtime, callback.arguments[0], methods);
            probes::request(methods);
        }
    }

    void on_batch(Nanos) override { send_coverages(); }
    void finish() override { send_coverages(); }

private:
    void send_coverages() {
        if (const probes::Coverages now = probes::coverages(); std::exchange(sent_, now) != now) {
            wire::Message(*context_.out, wire::Type::IoCoverage)
                .blob(bytes_of_items(std::span(now).subspan(0)));
        }
    }

    FeatureContext context_;
    clr::MethodList at_start_;
    probes::Coverages sent_{};
};

} // namespace clrscope::agent
