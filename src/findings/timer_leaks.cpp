#include "clr/bcl/thread_pool.h"
#include "findings/heap_findings.h"
#include "support/text.h"

#include <map>

namespace clrscope::findings {
namespace {

using heap::kNoObject;
using heap::ObjectId;

constexpr uint64_t kFewestOwn = 100;
// A busy service has a delay or a timeout running for each of its requests.
constexpr uint64_t kFewestOfLibrary = 10'000;

bool is_timer(const heap::Type& type) {
    return type.name == clr::bcl::kTimerType;
}

} // namespace

void find_timer_leaks(const HeapContext& context, std::vector<Finding>& out) {
    const heap::Heap& heap = context.analysis->heap();
    const std::vector<ObjectId> timers = context.objects_of(is_timer);
    if (timers.size() < kFewestOwn) {
        return;
    }
    heap::ObjectSet accounted = heap::find_reachable(heap, timers);
    std::map<heap::TypeId, heap::Amount> owners;
    std::map<heap::TypeId, heap::ObjectId> examples;
    for (const ObjectId timer : timers) {
        const ObjectId callback = heap.follow(timer, clr::bcl::kTimerCallback);
        for (const ObjectId owner :
             {heap.follow(callback, clr::bcl::field_name(clr::bcl::Field::DelegateTarget)),
              heap.follow(timer, clr::bcl::kTimerState)}) {
            if (owner != kNoObject && owner != callback && accounted.add(owner)) {
                owners[heap.type_id(owner)].add(
                    {1, context.analysis->dominators().retained[owner]});
                examples[heap.type_id(owner)] = owner;
                break;
            }
        }
    }
    for (const auto& [type, amount] : owners) {
        const std::string& name = heap.types[type].name;
        if (amount.count >=
            (name.starts_with("System.Threading.") ? kFewestOfLibrary : kFewestOwn)) {
            out.push_back({"timer-leak",
                           fmt::format("{} are running. Only timers hold {} objects of {}, which "
                                       "retain {}. A timer keeps its callback's target and its "
                                       "state alive until it is disposed.",
                                       counted(timers.size(), "timer"), format_count(amount.count),
                                       name, format_bytes(amount.bytes)),
                           amount.bytes, false, heap.address(examples[type])});
        }
    }
}

} // namespace clrscope::findings
