#include "clr/bcl/holders.h"
#include "findings/heap_findings.h"
#include "heap/choice.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

struct CacheEntries {
    uint64_t count = 0;
    // Of those whose times are known.
    uint64_t lasting = 0;
    uint64_t expiring = 0;
    std::map<heap::TypeId, uint64_t> types;
};

} // namespace

void find_unbounded_caches(const HeapContext& context, std::vector<Finding>& out) {
    namespace bcl = clr::bcl;
    constexpr uint64_t kFewestEntries = 1000;
    const heap::Heap& heap = context.analysis->heap();
    heap::HeapValues values(heap);
    std::map<heap::ObjectId, CacheEntries> caches;
    for (const heap::ObjectId entry : context.objects_of_class(bcl::kCacheEntry)) {
        CacheEntries& entries = caches[heap.follow(entry, bcl::kCacheOfEntry)];
        ++entries.count;
        if (const heap::ObjectId value = heap.follow(entry, bcl::kCachedValue);
            value != heap::kNoObject) {
            ++entries.types[heap.type_id(value)];
        }
        const heap::Place it = values[entry];
        if (const auto end = it[bcl::kAbsoluteExpiry].number()) {
            const bool expires = *end >= 0 || it[bcl::kSlidingExpiry].bits() != 0 ||
                                 follow_path(it, bcl::kExpiryTokens).place;
            ++(expires ? entries.expiring : entries.lasting);
        }
    }
    caches.erase(heap::kNoObject);
    for (const auto& [cache, entries] : caches) {
        const uint64_t bytes = context.analysis->dominators().retained[cache];
        const auto limit = values[cache][bcl::kOptionsOfCache][bcl::kSizeLimit].number();
        if (entries.count >= kFewestEntries && context.matters(bytes) && limit.value_or(0) < 0 &&
            entries.lasting > entries.expiring) {
            out.push_back(
                {"unbounded-cache",
                 fmt::format(
                     "The MemoryCache at {} has {} entries ({}), which retain {}. It has no "
                     "SizeLimit, and {} entries never expire. Give it a limit, or give them "
                     "an expiration.",
                     context.path_to(cache), format_count(entries.count),
                     commonest_type(heap, entries.types), format_bytes(bytes),
                     entries.expiring == 0 ? "its" : "most of its"),
                 bytes, false, heap.address(cache)});
        }
    }
}

} // namespace clrscope::findings
