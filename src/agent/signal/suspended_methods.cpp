// The part of a context that is made of async methods which the runtime has suspended itself.

#include "agent/signal/context_reader.h"

namespace clrscope::agent {

using wire::Link;
using wire::LinkKind;

constexpr size_t kFirstLocal = 32; // in a continuation

// While a runtime task runs, its dispatcher keeps three words on the stack: the place of an outer
// dispatcher's, the first method that is still suspended, and the task.
uint16_t ContextReader::link_of_dispatch(const unwind::StackView& stack, Address slot,
                                         uint16_t task) {
    std::array<Address, 2> before{};
    const bool is_dispatch =
        source_->shapes.knows(Role::Continuation) && stack.read(slot - sizeof before, before) &&
        (before[0] == 0 || before[0] - slot < stack.bytes().size()) &&
        objects().shape_of(before[1]).role == Role::Continuation &&
        (objects().field<uint32_t>(workspace_->objects[task], Field::TaskFlags) &
         bcl::kTaskEnded) == 0;
    return is_dispatch ? add_resumptions(before[1], task) : task;
}

// Returns the first link of a chain that ends at `task`.
uint16_t ContextReader::add_resumptions(Address first, uint16_t task) {
    Context::Head& head = context().head;
    uint16_t start = task;
    uint16_t* last = &start;
    for (size_t step = 0; first != 0; ++step) {
        if (!objects().shape_of(first).is_continuation() || head.links == context().links.size() ||
            step == 2 * context().links.size()) {
            *last = Link::kLost;
            break;
        }
        const Address info = objects().field(first, Field::ContinuationInfo);
        if (const Address place = objects().at(info, clr::layout::kPlaceOfResumption)) {
            const Address connection = source_->with_requests ? connection_in(first, info) : 0;
            workspace_->objects[head.links] = first;
            workspace_->task_ids[head.links] = 0;
            context().links[head.links] = {place, 0, task, LinkKind::Resumption,
                                           request_of(connection)};
            *last = static_cast<uint16_t>(head.links);
            last = &context().links[head.links++].awaiter;
            ++head.resumptions;
        }
        const Address next = objects().field(first, Field::ContinuationNext);
        if (const Address state = next == 0 && last != &start ? loop_state_in(first) : 0) {
            *last = follow(state);
        }
        first = next;
    }
    return start;
}

// Of the outermost method of a task, if that is a worker of Parallel.ForEachAsync.
Address ContextReader::loop_state_in(Address continuation) {
    constexpr size_t kLargestWorker = 256;
    // No sample may ever see the state on a stack, so each place is searched once for its class.
    const Address info = objects().field(continuation, Field::ContinuationInfo);
    auto& searched = source_->searched_for_loop[mix_bits(info) % source_->searched_for_loop.size()];
    const bool is_new = searched.load() != info && searched.exchange(info) != info;
    const size_t size =
        is_new || source_->has_met_loop.load() ? objects().size_of(continuation) : 0;
    for (size_t offset = kFirstLocal; offset + sizeof(Address) < size && size <= kLargestWorker;
         offset += sizeof(Address)) {
        const Address local = objects().at(continuation, offset);
        const Role role = objects().shape_of(local).role;
        if (role == Role::LoopState) {
            return local;
        }
        if (is_new && role == Role::TaskSource) {
            source_->class_to_learn.store(objects().type_of(local));
        }
    }
    return 0;
}

// Nothing names the locals of a suspended method. The client knows whether it serves requests.
Address ContextReader::connection_in(Address continuation, Address info) {
    constexpr unsigned kOffsetBits = 12;
    std::atomic<uint64_t>& known =
        source_->connection_places[mix_bits(info) % source_->connection_places.size()];
    uint64_t entry = known.load();
    if (entry >> kOffsetBits != info && source_->shapes.knows(Role::Connection)) {
        const size_t end = std::min<size_t>(objects().size_of(continuation), 1U << kOffsetBits);
        size_t offset = kFirstLocal;
        while (offset + sizeof(Address) < end &&
               objects().as(Role::Connection, objects().at(continuation, offset)) == 0) {
            offset += sizeof(Address);
        }
        entry = (info << kOffsetBits) | (offset + sizeof(Address) < end ? offset : 0);
        if (is_unmoved()) {
            known.store(entry);
        }
    }
    return objects().as(Role::Connection, objects().at(continuation, entry % (1U << kOffsetBits)));
}

} // namespace clrscope::agent
