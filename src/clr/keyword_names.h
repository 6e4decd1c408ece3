#pragma once

#include <array>
#include <string_view>

namespace clrscope::clr {

// Of the runtime's own provider, by bit. Those that are not in use are empty.
// A row is one hexadecimal digit of a mask.
// clang-format off
constexpr std::array<std::string_view, 44> kKeywordNames{
    "GC", "GCHandle", "AssemblyLoader", "Loader",
    "JIT", "NGen", "StartEnumeration", "EndEnumeration",
    "", "", "Security", "AppDomainResourceManagement",
    "JitTracing", "Interop", "Contention", "Exception",
    "Threading", "JittedMethodILToNativeMap", "OverrideAndSuppressNGenEvents", "Type",
    "GCHeapDump", "GCSampledObjectAllocationHigh", "GCHeapSurvivalAndMovement", "GCHeapCollect",
    "GCHeapAndTypeNames", "GCSampledObjectAllocationLow", "", "",
    "", "PerfTrack", "Stack", "ThreadTransfer",
    "Debugger", "Monitoring", "CodeSymbols", "EventSource",
    "Compilation", "CompilationDiagnostic", "MethodDiagnostic", "TypeDiagnostic",
    "JitInstrumentationData", "Profiler", "WaitHandle", "AllocationSampling",
};
// clang-format on

} // namespace clrscope::clr
