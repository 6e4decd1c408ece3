#include "clr/bcl/classes.h"
#include "clr/bcl/holders.h"
#include "findings/heap_findings.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

namespace bcl = clr::bcl;
using heap::kNoObject;
using heap::ObjectId;

constexpr size_t kFewestRegistrations = 1000;

// A damaged list can go round in a circle.
std::vector<ObjectId> registrations_of(const heap::Heap& heap, ObjectId source) {
    std::vector<ObjectId> all;
    for (ObjectId node =
             heap.follow(heap.follow(source, bcl::kRegistrations), bcl::kFirstRegistration);
         node != kNoObject && all.size() < heap.count();
         node = heap.follow(node, bcl::kNextRegistration)) {
        all.push_back(node);
    }
    return all;
}

// `Register(Action)` passes the action as the state.
ObjectId subscriber_of(const heap::Heap& heap, ObjectId node) {
    const std::string_view target = field_name(bcl::Field::DelegateTarget);
    const ObjectId state = heap.follow(node, bcl::kRegisteredState);
    const ObjectId own = state != kNoObject ? state : heap.follow(node, bcl::kRegisteredCallback);
    return own != kNoObject && heap.type(own).slot_of(target) ? heap.follow(own, target) : own;
}

// A reference into the middle of the list leaves it without one dominator.
uint64_t retained_by_all(const heap::Dominators& dominators, std::vector<ObjectId> nodes) {
    std::ranges::sort(nodes);
    uint64_t bytes = 0;
    for (const ObjectId node : nodes) {
        ObjectId above = dominators.dominator[node];
        while (above != kNoObject && !std::ranges::binary_search(nodes, above)) {
            above = dominators.dominator[above];
        }
        bytes += above == kNoObject ? dominators.retained[node] : 0;
    }
    return bytes;
}

} // namespace

void find_forgotten_registrations(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    std::map<ObjectId, std::vector<ObjectId>> crowded;
    std::vector<ObjectId> all;
    for (const ObjectId source : context.objects_of_class(bcl::kTokenSource)) {
        if (auto nodes = registrations_of(heap, source); nodes.size() >= kFewestRegistrations) {
            all.insert(all.end(), nodes.begin(), nodes.end());
            crowded[source] = std::move(nodes);
        }
    }
    if (crowded.empty()) {
        return;
    }
    // Whoever will still dispose of a registration refers to it, and is held by something else.
    heap::ObjectSet accounted = heap::find_reachable(heap, all);
    for (const auto& [source, nodes] : crowded) {
        std::map<heap::TypeId, uint64_t> types;
        uint64_t forgotten = 0;
        uint64_t links = 0;
        for (const ObjectId node : nodes) {
            if (const ObjectId subscriber = subscriber_of(heap, node);
                subscriber != kNoObject && accounted.add(subscriber)) {
                ++forgotten;
                const bool is_link = heap.type(subscriber).name.starts_with(bcl::kTokenSource);
                ++(is_link ? links : types[heap.type_id(subscriber)]);
            }
        }
        if (forgotten < kFewestRegistrations) {
            continue;
        }
        const uint64_t bytes = retained_by_all(context.analysis->dominators(), nodes);
        out.push_back(
            {"token-registration-leak",
             fmt::format(
                 "The CancellationTokenSource at {} has {}, which retain {}.{}{}",
                 context.path_to(source), counted(nodes.size(), "registration"),
                 format_bytes(bytes),
                 types.empty()
                     ? ""
                     : fmt::format(" Only they hold {} ({}): dispose of what Register returns.",
                                   counted(forgotten - links, "object"),
                                   commonest_type(heap, types)),
                 links == 0
                     ? ""
                     : fmt::format(" {} from CreateLinkedTokenSource {} never disposed of.",
                                   counted(links, "token source"), links == 1 ? "was" : "were")),
             bytes, false, heap.address(source)});
    }
}

} // namespace clrscope::findings
