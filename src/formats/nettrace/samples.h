#pragma once

#include "formats/nettrace/stream.h"
#include "formats/traces/code.h"

namespace clrscope::formats::nettrace {

using traces::Happening;

// Turns samples into time. The runtime's sampler goes round all threads and then sleeps, so its
// samples are further apart than the trace states, and each stands for the time since the last.
class Samples {
public:
    Samples(ProfileBuilder& builder, const Header& header);

    void on_thread_sample(Happening& event, profile::StackId stack, bool follows_loss);
    // Of collect-linux.
    void on_cpu_sample(Happening& event, profile::StackId stack);
    void on_switch(Happening& event, profile::StackId stack);

    void finish();

private:
    struct OfThread {
        uint64_t round = 0;
        Nanos seen = 0;
        // Samples in a row with the same stack are stored as one.
        profile::Sample wall{.count = 0};
        profile::Sample cpu{.count = 0};
    };

    OfThread& of(profile::ThreadId thread);
    void add(profile::SampleBlocks& blocks, profile::Sample& open, const profile::Sample& sample);

    ProfileBuilder* builder_;
    const Header* header_;
    Nanos stated_period_;
    Nanos usual_period_;
    uint64_t round_ = 2;
    bool is_from_kernel_ = false;
    bool has_switches_ = false;
    std::vector<OfThread> threads_;
    profile::SampleBlocks cpu_;
    profile::SampleBlocks wall_;
};

} // namespace clrscope::formats::nettrace
