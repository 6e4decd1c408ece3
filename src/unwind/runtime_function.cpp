#include "unwind/runtime_function.h"

#include "clr/code_header.h"
#include "unwind/arm64/windows_codes.h"

namespace clrscope::unwind {

std::optional<RuntimeFunction> find_runtime_function(Memory& memory, clr::Region table,
                                                     Address base, uint64_t offset) {
    std::optional<std::array<uint32_t, clr::kRuntimeFunctionSize / 4>> found;
    for (size_t low = 0, high = table.size / clr::kRuntimeFunctionSize; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const auto entry = memory.get<decltype(found)::value_type>(
            table.address + middle * clr::kRuntimeFunctionSize);
        if (!entry) {
            return std::nullopt;
        }
        if (entry->front() <= offset) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!found) {
        return std::nullopt;
    }
    const uint32_t end = kIsArm64
                             ? found->front() + arm64::function_length(memory, base + found->back())
                             : (*found)[1];
    return offset < end ? std::optional(RuntimeFunction{found->front(), end, found->back()})
                        : std::nullopt;
}

} // namespace clrscope::unwind
