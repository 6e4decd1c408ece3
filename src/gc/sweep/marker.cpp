#include "gc/sweep/marker.h"

namespace clrscope::gc {
namespace {

constexpr size_t kSlice = 8 * kKiB;

} // namespace

void Marker::add_referenced_from(Range part, Address bottom, Address& first) {
    Address object = marks_->next_covered(part);
    if (object == part.start && (first == 0 || object >= first + size_of(first))) {
        object = marks_->last_start({bottom, object + kWord});
    } else if (object == part.start) {
        object = first;
    }
    while (object < part.end) {
        const size_t size = size_of(object);
        if (has_references(type_of(object))) {
            for_each_reference_in(object, size, part, [&](Address target) { add(target); });
        }
        first = object;
        object = marks_->next_covered({object + size, part.end});
    }
}

inline void Marker::visit(Address object) {
    if (marks_->is_covered(object)) {
        return;
    }
    const size_t size = size_of(object);
    marks_->mark(object, size);
    add(runtime_->loader_of(object));
    if (size <= kSlice) [[likely]] {
        for_each_reference(object, size, [&](Address target) { add(target); });
    } else if (has_references(type_of(object))) {
        push(rests_, {object, object});
    }
}

void Marker::scan_slice(Rest rest) {
    const size_t size = size_of(rest.object);
    const Range slice{rest.from, rest.from + kSlice};
    if (slice.end < rest.object + size) {
        push(rests_, {rest.object, slice.end});
    }
    for_each_reference_in(rest.object, size, slice, [&](Address target) { add(target); });
}

// An object waits in a short queue between the stack and its visit, while it is fetched.
void Marker::trace() {
    constexpr size_t kAhead = 8;
    std::array<Address, kAhead> queue{};
    size_t added = 0;
    size_t visited = 0;
    for (;;) {
        while (added - visited < kAhead && !stack_.empty()) {
            const Address object = queue[added++ % kAhead] = pop(stack_);
            __builtin_prefetch(pointer_to(object));
        }
        if (visited != added) {
            visit(queue[visited++ % kAhead]);
        } else if (!rests_.empty()) {
            scan_slice(pop(rests_));
        } else {
            return;
        }
    }
}

} // namespace clrscope::gc
