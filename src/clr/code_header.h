#pragma once

// Private layout of the runtime: the header that it keeps for each body of JIT code.

#include "base/processor.h"
#include "clr/pe_image.h"
#include "clr/profiler_info.h"

namespace clrscope::clr {

constexpr uint32_t kRuntimeFunctionSize = kIsArm64 ? 8 : 12;

struct CodeHeader {
    Address debug_info = 0;
    Region runtime_functions; // the main body, then its funclets
    Address unwind_base = 0;  // what their offsets count from
};

// The header must name the function that the documented interface gave for this code. That check
// also tells JIT code from ReadyToRun code, which has no header.
inline std::optional<CodeHeader> read_code_header(Memory& memory, Address code_start,
                                                  FunctionId function) {
    struct Layout {
        Address debug_info;
        Address exception_info;
        Address gc_info;
        FunctionId function;
        uint32_t function_count;
        uint32_t first_begin;
    };
    static_assert(offsetof(Layout, first_begin) == 36);
    constexpr uint32_t kMostFunclets = 1U << 20U;

    const Address at = memory.get<Address>(code_start - sizeof(Address)).value_or(0);
    const auto layout = memory.get<Layout>(at);
    if (!layout || layout->function != function || layout->function_count - 1 >= kMostFunclets) {
        return std::nullopt;
    }
    return CodeHeader{
        layout->debug_info,
        {at + offsetof(Layout, first_begin), layout->function_count * kRuntimeFunctionSize},
        code_start - layout->first_begin};
}

} // namespace clrscope::clr
