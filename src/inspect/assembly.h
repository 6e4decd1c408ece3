#pragma once

#include "inspect/walk.h"

namespace clrscope::inspect {

// Each step moves its part from the walk into the heap, and needs those before it.

void place_objects(Walk& walk, heap::Heap& heap);

// The heap has its handles by now. `loaders` has the loader object of each collectible type.
void link_objects(Walk& walk, const std::vector<heap::ObjectId>& loaders, heap::Heap& heap);

void find_twins(Walk& walk, heap::Heap& heap);

} // namespace clrscope::inspect
