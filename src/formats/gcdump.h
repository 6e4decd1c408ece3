#pragma once

// The heap graphs of dotnet-gcdump and PerfView.

#include "formats/input.h"
#include "formats/output.h"
#include "heap/analysis.h"

namespace clrscope::formats {

// By this many of the first bytes of a file.
constexpr size_t kGcdumpMark = 80;
bool is_gcdump(std::string_view start);

heap::Heap read_gcdump(Input& input);
// It holds the reachable objects. The heap must have its graph.
void write_gcdump(heap::Analysis& analysis, Output& out);

} // namespace clrscope::formats
