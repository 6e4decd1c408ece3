#pragma once

#include "agent/calls/hooks.h"
#include "agent/calls/main_profiler.h"
#include "agent/calls/method_search.h"
#include "agent/feature.h"

namespace clrscope::agent {

// Puts hooks into the methods that match, also in modules that are loaded later, sends what they
// count, and takes them out again.
class ExactCalls final : public Feature, MainProfiler::Listener, hooks::Reader {
public:
    ExactCalls(const FeatureContext& context, const Patterns& methods)
        : context_(context), search_(context.runtime, methods) {}
    ~ExactCalls();

    std::string_view claim() override;
    void start() override;
    void started() override;
    void sync_with_runtime() override;
    bool needs_sync() const override { return hooks::must_any_go(); }
    bool waits_for_program() const override { return true; }
    void on_callback(const Callback& callback) override;
    void on_batch(Nanos now) override;
    void stop(bool process_exits) override;

private:
    bool on_body_wanted(clr::ModuleId module, clr::Token method, clr::ComPointer control) override;
    void on_failure(clr::ModuleId module, clr::Token method) override;
    void read(int tid, ThreadCalls& calls, bool has_ended) override;

    void list_new(const Lock&, size_t first, clr::MethodList& out);
    void take_out_for_recursion();
    void request(const clr::MethodList& methods);
    void send(bool only_ended);
    void send_hooks();
    void send_note(wire::Type type, uint64_t thread, bool has_ended);

    FeatureContext context_;
    bool claimed_ = false;
    bool has_synced_ = false;
    uint64_t cost_ = 0;
    Nanos due_ = 0;
    Nanos end_ = 0;
    size_t described_ = 0;
    ByteWriter rows_;

    Mutex mutex_;
    MethodSearch search_;
    Vec<FoundMethod> methods_;
    KeyMap<uint32_t> numbers_; // by module and token
    std::array<bool, wire::kMostHooks> failed_{};
    clr::MethodList inliners_; // the methods that had them inlined, and have been compiled again
    clr::MethodList at_start_;
    size_t loaded_at_start_ = 0; // the first so many methods
};

} // namespace clrscope::agent
