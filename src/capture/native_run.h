#pragma once

#include "symbols/frame.h"
#include "symbols/runtime_functions.h"

namespace clrscope::capture {

// The native frames between two managed ones, or at an end of a stack, and what they are for.
class NativeRun {
public:
    // From the innermost on. `compilation` is empty for all but the frame of the agent's JIT hook.
    void add(symbols::Role role, std::string_view compilation);

    // If the last frame is a hook that only passes a call from `caller` on to the C library,
    // forgets it.
    bool forget_hook(symbols::Role caller);

    // The frame that goes above them, or empty for none.
    // `caller` is null where no managed code is above them.
    std::string marker(bool is_at_leaf, const symbols::Role* caller) const;
    // Of the run at the root of a stack: all that is under it is the agent's work.
    bool starts_in_agent() const { return is_agent_outermost_ && is_in_runtime_; }

private:
    bool is_agent_outermost_ = false; // apart from the C library
    bool is_in_runtime_ = false;
    bool is_in_jit_ = false;
    bool is_in_agent_ = false;
    bool has_frames_ = false;
    bool ends_in_hook_ = false;
    std::string_view compilation_;
    std::string_view inner_;
    std::string_view entry_;
    std::string_view called_;
};

} // namespace clrscope::capture
