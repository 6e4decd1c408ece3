#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// Puts a frame that holds the method between the runtime and the JIT, so that a sample in the JIT
// tells what is being compiled. The runtime's JIT callbacks would tell it too, but a profiler that
// asks for those turns multi-core JIT off.
class JitHook final : public Feature {
public:
    void start() override;
    void on_batch(Nanos now) override;
    void stop(bool process_exits) override;

    // No rule may be kept for such an address, as the walk must come to `method_in`.
    static bool holds(Address address);
    // Of the hook's frame at this stack pointer, while it calls the JIT. Zero if it cannot be read.
    static clr::FunctionId method_in(const unwind::StackView& stack, Address stack_pointer);

private:
    bool has_started_ = false;
    bool is_in_place_ = false;
};

} // namespace clrscope::agent
