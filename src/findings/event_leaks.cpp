#include "clr/bcl/classes.h"
#include "clr/bcl/reflection.h"
#include "findings/heap_findings.h"
#include "support/text.h"

#include <map>
#include <set>

namespace clrscope::findings {
namespace {

using heap::kNoObject;
using heap::ObjectId;

constexpr uint64_t kFewestForgotten = 50;

struct Event {
    ObjectId delegate = kNoObject;
    uint64_t handlers = 0;
    heap::Amount forgotten;
    std::map<heap::TypeId, uint64_t> types;
};

bool is_delegate(const heap::Type& type) {
    return type.slot_of(field_name(clr::bcl::Field::DelegateTarget)) &&
           type.field(clr::bcl::kDelegateCode[1]) != nullptr;
}

// The field also holds other things than handlers.
ObjectId handlers_of(const heap::Heap& heap, ObjectId delegate) {
    const auto [newer, older] = clr::bcl::kDelegateHandlers;
    const ObjectId list = heap.follow(delegate, heap.type(delegate).slot_of(newer) ? newer : older);
    return list != kNoObject && heap.type(list).shape == heap::Shape::Array ? list : kNoObject;
}

} // namespace

void find_event_leaks(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    std::map<ObjectId, ObjectId> delegate_of_list;
    std::vector<ObjectId> lists;
    for (const ObjectId delegate : context.objects_of(is_delegate)) {
        const ObjectId list = handlers_of(heap, delegate);
        if (list != kNoObject && heap.slot_count(list) >= kFewestForgotten &&
            delegate_of_list.emplace(list, delegate).second) {
            lists.push_back(list);
        }
    }
    if (lists.empty()) {
        return;
    }
    // A subscriber may be in several events, so that none of them dominates it.
    const heap::ObjectSet held_otherwise = heap::find_reachable(heap, lists);
    std::map<heap::Holders::NodeId, Event> events;
    for (const auto& [list, delegate] : delegate_of_list) {
        Event& event = events[context.analysis->holders().node_of(delegate)];
        event.delegate = delegate;
        std::set<ObjectId> seen;
        for (const ObjectId handler : heap.edges(list)) {
            const ObjectId subscriber =
                heap.follow(handler, field_name(clr::bcl::Field::DelegateTarget));
            event.handlers += handler != kNoObject ? 1 : 0;
            if (subscriber != kNoObject && subscriber != handler &&
                !held_otherwise.has(subscriber) && seen.insert(subscriber).second) {
                event.forgotten.add({1, context.analysis->dominators().retained[subscriber]});
                ++event.types[heap.type_id(subscriber)];
            }
        }
    }
    for (const auto& [node, event] : events) {
        if (event.forgotten.count < kFewestForgotten) {
            continue;
        }
        out.push_back(
            {"event-handler-leak",
             fmt::format("The event {} has {}. Only events hold {} of its subscribers ({}), "
                         "which retain {}. Unsubscribe each with -= when its work is done.",
                         context.path_to(event.delegate), counted(event.handlers, "handler"),
                         format_count(event.forgotten.count), commonest_type(heap, event.types),
                         format_bytes(event.forgotten.bytes)),
             event.forgotten.bytes, false, heap.address(event.delegate)});
    }
}

} // namespace clrscope::findings
