#pragma once

#include "agent/feature.h"
#include "agent/features/native_hooks.h"

namespace clrscope::agent {

// Native blocks until they are freed, and malloc's own totals.
class NativeMemory final : public Feature {
public:
    explicit NativeMemory(const FeatureContext& context)
        : context_(context), blocks_(*context.notes, block_filter()) {}
    NativeMemory(const NativeMemory&) = delete;
    NativeMemory& operator=(const NativeMemory&) = delete;
    ~NativeMemory();

    std::string_view claim() override;
    void start() override;
    void on_batch(Nanos now) override;
    void stop(bool process_exits) override;
    void finish() override { send_totals(true); }
    bool delays_exit() const override { return true; }

private:
    void send_totals(bool last);

    FeatureContext context_;
    NativeBlocks blocks_;
    bool claimed_ = false;
    Nanos totals_due_ = 0;
    Nanos spread_due_ = 0;
};

} // namespace clrscope::agent
