#include "findings/heap_findings.h"
#include "heap/values.h"
#include "support/text.h"

namespace clrscope::findings {

void find_duplicate_strings(const HeapContext& context, std::vector<Finding>& out) {
    constexpr size_t kShown = 40;
    const heap::Heap& heap = context.analysis->heap();
    const heap::StringTotals totals = heap::find_duplicates(*context.analysis);
    if (!context.matters(totals.wasted.bytes)) {
        return;
    }
    const heap::Duplicates& worst = totals.groups.front();
    const auto text = heap::read_text(heap, worst.example, kShown);
    const uint64_t length = heap.length(worst.example);
    out.push_back(
        {"duplicate-strings",
         fmt::format("{} are copies of others, and waste {}, which is {} of all that is alive. The "
                     "worst, {}, is there {} times, as at {}. Keep one of each in a dictionary. "
                     "`clrscope heap strings` lists them.",
                     counted(totals.wasted.count, "string"), format_bytes(totals.wasted.bytes),
                     format_share(totals.wasted.bytes, context.alive_bytes),
                     text ? fmt::format("\"{}{}\"", *text, length > kShown ? "..." : "")
                          : "of " + counted(length, "character"),
                     format_count(worst.count), context.path_to(worst.example)),
         totals.wasted.bytes, false, heap.address(worst.example)});
}

} // namespace clrscope::findings
