#pragma once

#include "agent/calls/main_profiler.h"
#include "agent/feature.h"
#include "agent/io/probes.h"
#include "agent/system/own_thread.h"
#include "agent/unload_hold.h"

namespace clrscope::agent {

// Puts probes into the libraries that are loaded, now or later, and tells the client which
// have none.
class ClientProbes final : public Feature {
public:
    ClientProbes(const FeatureContext& context, uint64_t features)
        : context_(context), for_operations_((features & wire::kIo) != 0),
          for_awaits_((features & wire::kAwaits) != 0 &&
                      context.runtime.traits().suspends_async_methods) {}

    void started() override {
        const UnloadHold hold(context_.notes->sampler());
        Vec<clr::ModuleId> modules;
        context_.runtime.modules(modules);
        for (const clr::ModuleId module : modules) {
            search(module, at_start_);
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
            search(callback.arguments[0], methods);
            probes::request(methods);
        }
    }

    void on_batch(Nanos) override { send_coverages(); }
    void finish() override { send_coverages(); }

private:
    void search(clr::ModuleId module, clr::MethodList& out) const {
        if (for_operations_) {
            probes::search(context_.runtime, probes::Use::Operations, module, out);
        }
        if (for_awaits_) {
            probes::search(context_.runtime, probes::Use::Awaits, module, out);
        }
    }

    void send_coverages() {
        probes::Coverages now = probes::coverages();
        if (auto& of_awaits = now[static_cast<size_t>(bcl::Client::RuntimeAsync)];
            std::exchange(of_awaits, {}) > wire::IoCoverage::Recorded &&
            for_awaits_.exchange(false)) {
            wire::Message(*context_.out, wire::Type::Refused)
                .text("the awaits that its runtime suspends itself cannot be followed")
                .text("Leave out --awaits");
        }
        if (for_operations_ && std::exchange(sent_, now) != now) {
            wire::Message(*context_.out, wire::Type::IoCoverage)
                .blob(bytes_of_items(std::span(now).subspan(0)));
        }
    }

    FeatureContext context_;
    bool for_operations_;
    std::atomic<bool> for_awaits_;
    clr::MethodList at_start_;
    probes::Coverages sent_{};
};

} // namespace clrscope::agent
