#pragma once

#include "inspect/heap/heap_reader.h"
#include "inspect/memory_watch.h"

namespace clrscope::inspect {

enum class Method : uint8_t { ForkOrStop, Fork, Stop };

struct LiveRequest {
    Depth depth = Depth::Objects;
    Method method = Method::ForkOrStop;
    std::string runtime_folder;
    // If set, it is called before each try at copying the values, and gives where they go.
    std::function<ValueSink()> begin_values;
};

// The process runs again, and its copy has ended, before the heap is put together.
heap::Heap read_live_heap(const os::Process& target, const LiveRequest& request,
                          MemoryWatch& watch);

} // namespace clrscope::inspect
