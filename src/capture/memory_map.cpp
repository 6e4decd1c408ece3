#include "capture/memory_map.h"

#include "profile/table.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

using os::Mapping;
using profile::ResidentPart;

constexpr uint64_t kArenaSize = uint64_t{64} << 20U;
constexpr uint64_t kSmallestRegion = uint64_t{1} << 20U;
// Above the thread's own data, which libc keeps at the top of its stack.
constexpr uint64_t kStackTopSlack = 2 * kSmallestPage;

bool is_anonymous(const Mapping& mapping) {
    return mapping.path.empty() || mapping.path.starts_with("[anon");
}

// The collector keeps what it has only reserved out of core dumps.
bool is_reserved_by_runtime(const Mapping& mapping) {
    return is_anonymous(mapping) && mapping.access == "---p" && mapping.is_kept_out_of_dumps;
}

bool is_arena(const Mapping& mapping) {
    return mapping.path == "[heap]" ||
           (is_anonymous(mapping) && mapping.access == "rw-p" && mapping.start % kArenaSize == 0 &&
            mapping.is_unreserved && !mapping.is_kept_out_of_dumps);
}

bool is_agents(const Mapping& mapping) {
    return is_anonymous(mapping) && mapping.access == "rw-p" && mapping.is_unreserved &&
           mapping.is_kept_out_of_dumps;
}

// The collector reserves one range for all its regions, by far the largest of the process, and
// fills it from the bottom. Free regions that it keeps are in no generation, so only the shape of
// the mappings shows them: each run of regions starts on a region's boundary.
std::pair<Address, Address> region_range(const std::vector<Mapping>& mappings) {
    const auto size_of = [](const Mapping& each) {
        return is_reserved_by_runtime(each) ? each.end - each.start : 0;
    };
    const auto largest = std::ranges::max_element(mappings, {}, size_of);
    if (largest == mappings.end() || size_of(*largest) == 0) {
        return {};
    }
    const auto belongs = [](const Mapping& each) {
        return is_reserved_by_runtime(each) ||
               (is_anonymous(each) && each.access == "rw-p" && each.start % kSmallestRegion == 0 &&
                !each.is_unreserved);
    };
    auto first = largest;
    while (first != mappings.begin() && first[-1].end == first->start && belongs(first[-1])) {
        --first;
    }
    return {first->start, largest->end};
}

bool holds_region(const Mapping& mapping, const std::vector<profile::Region>& regions) {
    const auto after = std::ranges::lower_bound(regions, mapping.end, {}, &profile::Region::start);
    return after != regions.begin() && after[-1].start + after[-1].size >= mapping.start;
}

// The kernel joins a stack with a like mapping just above it.
uint64_t stack_bytes(const Mapping& mapping, const MemoryFacts& facts) {
    const auto top = std::ranges::lower_bound(facts.stack_tops, mapping.start);
    if (top == facts.stack_tops.end() || *top >= mapping.end) {
        return 0;
    }
    return mapping.end - *top <= kStackTopSlack
               ? mapping.resident
               : std::min(mapping.resident, facts.resident_between(mapping.start, *top));
}

} // namespace

std::vector<uint64_t> divide_resident(const std::vector<Mapping>& mappings,
                                      const MemoryFacts& facts) {
    std::vector<uint64_t> parts(profile::kResidentParts);
    const auto part = [&](ResidentPart which) -> uint64_t& {
        return parts[profile::index_of(which)];
    };
    const auto move = [&](uint64_t most, ResidentPart from, ResidentPart to) {
        const uint64_t bytes = std::min(most, part(from));
        part(from) -= bytes;
        part(to) += bytes;
    };
    const auto [heap_start, heap_end] = region_range(mappings);
    for (const Mapping& mapping : mappings) {
        ResidentPart which = ResidentPart::Other;
        if (mapping.resident == 0) {
            continue;
        }
        if (contains(mapping.path, "doublemapper") ||
            (is_anonymous(mapping) && contains(mapping.access, "x"))) {
            which = ResidentPart::Code;
        } else if (mapping.path.starts_with('/')) {
            which = ResidentPart::Files;
        } else if (mapping.path == "[stack]") {
            which = ResidentPart::Stacks;
        } else if ((heap_start <= mapping.start && mapping.end <= heap_end) ||
                   holds_region(mapping, facts.regions)) {
            which = ResidentPart::ManagedUndivided;
        } else if (is_arena(mapping)) {
            which = ResidentPart::MallocFree;
        } else if (is_agents(mapping)) {
            which = ResidentPart::Agent;
        }
        part(which) += mapping.resident;
        if (which == ResidentPart::Other) {
            move(stack_bytes(mapping, facts), which, ResidentPart::Stacks);
        }
    }
    // What is in use may not all be resident, so each of these is an upper bound.
    move(facts.arena_bytes_in_use, ResidentPart::MallocFree, ResidentPart::MallocUsed);
    move(facts.large_block_bytes, ResidentPart::Other, ResidentPart::MallocUsed);
    if (facts.object_bytes) {
        move(*facts.object_bytes, ResidentPart::ManagedUndivided, ResidentPart::ManagedUsed);
        move(UINT64_MAX, ResidentPart::ManagedUndivided, ResidentPart::ManagedFree);
    }
    return parts;
}

} // namespace clrscope::capture
