#include "findings/native_owners.h"

#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {

std::string native_memory_text(const heap::NativeMemory& native, uint64_t managed_bytes) {
    if (native.used_bytes < heap::NativeMemory::least_of_interest(managed_bytes)) {
        return "";
    }
    std::string text = fmt::format("Native memory from malloc takes {}, and the managed heap {}.",
                                   format_bytes(native.used_bytes), format_bytes(managed_bytes));
    const uint64_t least = native.used_bytes / 10;
    for (const heap::NativeOwner& owner : native.owners) {
        if (owner.bytes >= least) {
            text += fmt::format(" {} in {} belong to {}{}{}.", format_bytes(owner.bytes),
                                counted(owner.blocks, "block"), owner.type,
                                owner.field.empty() ? "" : fmt::format(" (field {})", owner.field),
                                owner.dead_bytes * 2 > owner.bytes
                                    ? ", most of them dead and not disposed of"
                                    : "; `clrscope heap why` shows what holds those");
        }
    }
    if (native.unowned_bytes >= least && !native.unowned.empty()) {
        text += fmt::format(" No managed object points to {}, most of all {} of {}; `clrscope run "
                            "--nativemem` shows who allocates those.",
                            format_bytes(native.unowned_bytes),
                            counted(native.unowned[0].count, "block"),
                            format_bytes(native.unowned[0].size));
    }
    return text;
}

void find_native_memory(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    for (const heap::NativeMemory& native : heap.native) {
        if (std::string text = native_memory_text(native, heap::size_of(heap.regions));
            !text.empty()) {
            out.push_back({"native-memory", std::move(text), native.used_bytes, false,
                           native.owners.empty() ? 0 : native.owners[0].example});
        }
    }
}

} // namespace clrscope::findings
