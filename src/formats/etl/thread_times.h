#pragma once

#include "formats/etl/record.h"
#include "formats/traces/code.h"

namespace clrscope::formats::etl {

// Turns the kernel's samples into CPU time, and those and its context switches into wall time.
class ThreadTimes {
public:
    explicit ThreadTimes(ProfileBuilder& builder) : builder_(&builder) {}

    // For every event, before any of the calls below.
    void learn(const Record& record);

    // These come in the order of time.
    void on_interval(const Record& record);
    void on_sample(const traces::Happening& at, profile::StackId stack);
    void on_switch_out(const traces::Happening& at, bool is_ready);
    void on_ready(const traces::Happening& at);
    // The stack is where the thread goes on, and so where it has waited.
    void on_switch_in(const traces::Happening& at, profile::StackId stack);
    void on_thread_start(const traces::Happening& at);
    // Of the runtime's own provider.
    void on_runtime_event(uint32_t id, traces::Happening at);

    // When the locations have their names.
    void finish();

private:
    struct OfThread {
        bool is_known = false;
        std::optional<Nanos> left;  // its processor
        std::optional<Nanos> ready; // to run again
        bool is_collecting = false;
        bool is_of_collector = false; // it does nothing else
    };
    struct Taken {
        profile::Sample sample;
        bool is_in_collection = false;
        bool is_cpu = false;
    };

    OfThread& of(profile::ThreadId thread);
    profile::StackId with_purpose(profile::StackId stack, bool is_in_collection);
    void add_remarks();

    ProfileBuilder* builder_;
    Nanos period_ = kMillisecond;
    uint64_t period_ticks_ = UINT64_MAX;
    std::optional<Nanos> first_switch_;
    bool has_packed_switches_ = false;
    bool has_collections_ = false;
    bool has_runtime_frames_ = false;
    std::vector<OfThread> threads_;
    std::deque<Taken> taken_;
    absl::flat_hash_map<std::pair<profile::StackId, bool>, profile::StackId> with_purposes_;
};

} // namespace clrscope::formats::etl
