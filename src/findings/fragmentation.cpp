#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

constexpr uint64_t kLeastFree = 10'000'000;
constexpr std::array<std::string_view, heap::kGenerations> kNames{
    "Generation 0",          "Generation 1",           "Generation 2",
    "The large object heap", "The pinned object heap", "The frozen heap"};

std::string advice(heap::Generation generation, const heap::Occupancy& own) {
    if (generation == heap::Generation::Large) {
        return "It is not compacted unless asked: rent large buffers from ArrayPool, or set "
               "DOTNET_GCConserveMemory=5.";
    }
    if (generation == heap::Generation::Pinned) {
        return "It is never compacted: keep pinned arrays in a pool, or of one size.";
    }
    return own.pinned > 0
               ? fmt::format("Pinned objects cannot be moved, and it has {}: `clrscope heap "
                             "handles` shows their types.",
                             format_count(own.pinned))
               : "Background GCs do not compact: DOTNET_GCConserveMemory=5 asks for GCs that do.";
}

} // namespace

void find_fragmentation(const HeapContext& context, std::vector<Finding>& out) {
    const auto generations =
        heap::by_generation(context.analysis->heap(), heap::occupancy_by_region(*context.analysis));
    for (size_t index = 0; index < generations.size(); ++index) {
        const heap::Occupancy& own = generations[index];
        if (own.free_bytes >= kLeastFree && own.free_bytes >= own.size * 2 / 5 &&
            context.matters(own.free_bytes / 2)) {
            out.push_back(
                {"fragmentation",
                 fmt::format("{} is {} free space: {} of its {}, and the largest gap is {}. {}",
                             kNames[index], format_share(own.free_bytes, own.size),
                             format_bytes(own.free_bytes), format_bytes(own.size),
                             format_bytes(own.largest_free),
                             advice(static_cast<heap::Generation>(index), own)),
                 own.free_bytes});
        }
    }
}

} // namespace clrscope::findings
