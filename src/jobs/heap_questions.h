#pragma once

#include "reports/heap_reports.h"

namespace clrscope::jobs {

// Writes a line about the heap, and then one for each line on stdin, until that is closed. All are
// JSON: see docs/heap.md.
void answer_heap_questions(const reports::HeapView& view);

} // namespace clrscope::jobs
