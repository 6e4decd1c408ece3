#pragma once

#include "formats/output.h"
#include "heap/analysis.h"
#include "inspect/heap/live_heap.h"
#include "runtime/dac_search.h"

namespace clrscope::jobs {

struct HeapSource {
    std::string target; // a file, a process id or a process's name
    runtime::FileChoice files;
    inspect::Method method = inspect::Method::ForkOrStop;
    // If null, one is made that ends clrscope when the process runs short of memory.
    inspect::MemoryWatch* watch = nullptr;
    bool hides_values = false; // as if the file had none
};

struct OpenHeap {
    // For a live process, since the analysis takes memory too.
    std::unique_ptr<inspect::MemoryWatch> watch;
    std::unique_ptr<heap::Analysis> analysis;
};

// A snapshot has values if it was taken with them. A core has their bytes in any case.
OpenHeap open_heap(const HeapSource& source, inspect::Depth depth, bool with_values);

void export_gcdump(const HeapSource& source, formats::Output& out);

// `output` may be empty.
void take_snapshot(const HeapSource& source, const std::string& output, bool with_values);

} // namespace clrscope::jobs
