#pragma once

#include "unwind/walk.h"

namespace clrscope::agent {

// The place of IGCHeap::Alloc in the collector's table of virtual methods, or zero. The runtime has
// no symbols, but `stack` is that of a thread inside that method: it is the one long table whose
// method at that slot has a frame there.
Address find_allocator_slot(const unwind::StackView& stack, Address in_runtime);

} // namespace clrscope::agent
