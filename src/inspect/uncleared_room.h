#pragma once

#include "inspect/image.h"
#include "inspect/runtime_facts.h"

namespace clrscope::inspect {

// Room that a thread has taken for new objects, and that may still hold what died there before. No
// list of the runtime has it yet, so it is found in the registers and stacks of running threads.
// These can hold old values too: it explains damage, and is no reason to pass over an object.
std::vector<Range> find_uncleared_room(const Image& image, const HeapLayout& layout);

} // namespace clrscope::inspect
