#pragma once

#include "unwind/walk.h"

namespace clrscope::agent {

// The part of the calling thread's stack that has been proved readable. Zeroed memory is a
// thread of which nothing is known yet.
class StackBounds {
public:
    // From just below `sp` up to `top`. On a stack that is not the thread's own, such as a
    // fiber's, it is a readable piece above `sp`.
    unwind::StackView view(Address sp, Address top);

private:
    Address top_;
    Address proved_from_;
    Address hole_; // an unreadable page below the stack, once one has been met
};

} // namespace clrscope::agent
