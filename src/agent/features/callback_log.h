#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The runtime's notifications, one note each, and the tier of each compiled method.
class CallbackLog final : public Feature {
public:
    explicit CallbackLog(const FeatureContext& context)
        : runtime_(context.runtime), notes_(context.notes) {}

    void add_needs(Needs& needs) const override;
    void on_callback(const Callback& callback) override;
    void on_event(const Event& event) override;

private:
    void log(size_t slot, Subject subject = {}, uint64_t number = 0, std::string_view text = {});
    void log_module(const Callback& callback, clr::HResult result);
    void log_thread_name(const Callback& callback);

    clr::ProfilerInfo runtime_;
    Notes* notes_;
};

} // namespace clrscope::agent
