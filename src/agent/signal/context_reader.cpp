#include "agent/signal/context_reader.h"

#include "agent/signal/request_facts.h"

namespace clrscope::agent {
namespace {

using wire::Link;
using wire::LinkKind;

// Of a task.
constexpr uint32_t kDelegateInvoked = 0x20000;
constexpr uint32_t kEnded = 0x1600000;
// In place of an awaiter, until it has been looked for.
constexpr uint16_t kNotYet = Link::kLost - 1;

bool is_task(const Shape& shape) {
    return shape.role == Role::Task || shape.role == Role::PooledBox;
}

bool is_continuation(const Shape& shape) {
    return shape.role == Role::Continuation || shape.role == Role::TaskWaiter;
}

// The field of a continuation that leads on.
std::optional<Field> way_through(Role role) {
    switch (role) {
    case Role::Delegate:
        return Field::DelegateTarget;
    case Role::AwaitContinuation:
        return Field::AwaitAction;
    case Role::ContinueWith:
        return Field::ContinueWithTask;
    case Role::Wrapper:
        return Field::WrappedAction;
    case Role::Invoker:
        return Field::InvokedAction;
    case Role::TaskWaiter:
        return Field::WaitingTask;
    default:
        return std::nullopt;
    }
}

} // namespace

void ContextReader::take_desk() {
    ContextSource* source = source_;
    for (size_t number = 0; number < source->desks.size(); ++number) {
        if (!source->desks[number].is_taken.exchange(true)) {
            desk_ = &source->desks[number];
            const size_t file = number % ContextSource::kFiles;
            const size_t offset = number / ContextSource::kFiles * HeapWindow::kSize;
            objects_.emplace(
                *source, HeapWindow(source->files[file], offset, source->mappings[file] + offset));
            return;
        }
    }
}

void ContextReader::leave_desk() {
    if (const uint64_t one = 1; objects().has_met_new_class()) {
        syscall(SYS_write, source_->wake_fd, &one, sizeof one);
    }
    desk_->is_taken.store(false, std::memory_order_release);
}

bool ContextReader::begin() {
    if (desk_ == nullptr || source_->handle_offset.load() == 0) {
        return false;
    }
    objects().window().forget();
    context().head = {};
    unmoved_ = source_->suspensions->unmoved();
    return unmoved_.has_value();
}

Context* ContextReader::read(int tid, const unwind::Registers& registers,
                             const unwind::StackView& stack) {
    if (desk_ == nullptr) {
        return nullptr;
    }
    const bool can_read = begin();
    const Address record = source_->threads.find(tid);
    if (record == 0 && source_->handle_offset.load() != 0) {
        context().head = {};
        return &context();
    }
    if (!can_read) {
        const bool collects = source_->collector.load() == tid;
        return collects ? &(context() = source_->collectors_context) : nullptr;
    }
    if (source_->with_requests) {
        const Address handle = objects().at(record, source_->handle_offset.load());
        const Address thread = objects().as(Role::Thread, objects().window().get(handle));
        if (!add_activity(objects().field(thread, Field::ThreadContext))) {
            return nullptr;
        }
    }
    search_for_tasks(registers, stack.from(registers.sp() - unwind::kRedZone));
    return is_unmoved() ? &context() : nullptr;
}

bool ContextReader::add_activity(Address execution_context) {
    const auto activity = current_activity(objects(), execution_context);
    Context::Head& head = context().head;
    if (activity.value_or(0) != 0 && head.requests < context().requests.size()) {
        head.span = span_of(objects(), activity.value_or(0));
        describe_outermost(objects(), activity.value_or(0), context().requests[head.requests]);
        head.activity = ++head.requests;
    }
    return activity.has_value();
}

bool ContextReader::add_request(Address connection) {
    Context::Head& head = context().head;
    if (head.requests == context().requests.size()) {
        return false;
    }
    wire::RequestFacts& facts = context().requests[head.requests];
    const auto route = describe_request(objects(), connection, facts);
    if (!route) {
        return false;
    }
    ContextSource::EndpointName& known =
        desk_->endpoints[mix_bits(route->endpoint ^ route->method) % desk_->endpoints.size()];
    const uint64_t unmoved = unmoved_.value_or(0);
    if (known.unmoved == unmoved && known.endpoint == route->endpoint &&
        known.method == route->method) {
        facts.name = known.text;
    } else if (name_endpoint(objects(), *route, facts)) {
        known = {unmoved, route->endpoint, route->method, facts.name};
    } else if (route->endpoint != 0 && facts.name[0] == 0) {
        return false; // or it would pass for one without a route
    }
    ++head.requests;
    return true;
}

// Which of them is running is decided later, by the frames that hold them.
void ContextReader::search_for_tasks(const unwind::Registers& registers,
                                     const unwind::StackView& stack) {
    Context::Head& head = context().head;
    const Address stop = search(
        registers.values, stack, HeapWindow::kMostAtOnce,
        [&](Address slot, Address object, const Shape& shape) {
            const bool is_wanted =
                may_be_box(objects(), object, shape) ||
                (shape.role == Role::Connection && source_->with_requests) ||
                (shape.role == Role::Task && objects().field(object, Field::TaskAction) != 0);
            if (!is_wanted) {
                return true;
            }
            uint16_t link = link_for(object, shape);
            if (link != Link::kLost && context().links[link].kind == LinkKind::Promise) {
                link = link_of_dispatch(stack, slot, link);
            }
            if (link == Link::kLost || head.sightings + 1 == context().sightings.size()) {
                return false;
            }
            context().sightings[head.sightings++] = {slot, link, 0};
            return true;
        });
    if (stop != 0) {
        context().sightings[head.sightings++] = {stop, wire::Sighting::kEndOfSearch, 0};
    }
    follow_sighted();
}

// While a runtime task runs, its dispatcher keeps three words on the stack: the place of an outer
// dispatcher's, the first method that is still suspended, and the task.
uint16_t ContextReader::link_of_dispatch(const unwind::StackView& stack, Address slot,
                                         uint16_t task) {
    std::array<Address, 2> before{};
    const bool is_dispatch =
        source_->shapes.knows(Role::Continuation) && stack.read(slot - sizeof before, before) &&
        (before[0] == 0 || before[0] - slot < stack.bytes().size()) &&
        objects().shape_of(before[1]).role == Role::Continuation &&
        (objects().field<uint32_t>(object_of(task), Field::TaskFlags) & kEnded) == 0;
    return is_dispatch ? add_resumptions(before[1], task) : task;
}

// Returns the first link of a chain that ends at `task`.
uint16_t ContextReader::add_resumptions(Address first, uint16_t task) {
    Context::Head& head = context().head;
    uint16_t start = task;
    uint16_t* last = &start;
    Address served = 0;
    uint8_t request = 0;
    for (size_t step = 0; first != 0; ++step) {
        if (!is_continuation(objects().shape_of(first)) || head.links == context().links.size() ||
            step == 2 * context().links.size()) {
            *last = Link::kLost;
            break;
        }
        const Address info = objects().field(first, Field::ContinuationInfo);
        if (const Address place = objects().at(info, clr::layout::kPlaceOfResumption)) {
            const Address connection = source_->with_requests ? connection_in(first, info) : 0;
            if (connection != 0 && std::exchange(served, connection) != connection) {
                request = add_request(connection) ? static_cast<uint8_t>(head.requests) : 0;
            }
            desk_->objects[head.links] = first;
            context().links[head.links] = {place, 0, task, LinkKind::Resumption,
                                           connection != 0 ? request : uint8_t{0}};
            *last = static_cast<uint16_t>(head.links);
            last = &context().links[head.links++].awaiter;
            ++head.resumptions;
        }
        first = objects().field(first, Field::ContinuationNext);
    }
    return start;
}

// Nothing names the locals of a suspended method. The client knows whether it serves requests.
Address ContextReader::connection_in(Address continuation, Address info) {
    constexpr unsigned kOffsetBits = 12;
    constexpr size_t kFirstLocal = 32;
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

// A method that has just stored the number of its await is still on the stack.
void ContextReader::follow_sighted() {
    constexpr size_t kMostChains = 4;
    const Context::Head& head = context().head;
    const auto sighted = static_cast<uint16_t>(head.links);
    size_t chains = 0;
    for (const bool running : {true, false}) {
        for (uint16_t index = 0; index < sighted && chains < (running ? kMostChains : 1); ++index) {
            const Link& link = context().links[index];
            if (link.awaiter == kNotYet && (link.state == Link::kRunning) == running) {
                follow_from(index);
                chains += link.awaiter < kNotYet ? 1 : 0;
            }
        }
    }
    for (Link& link : std::span(context().links).first(head.links)) {
        link.awaiter = link.awaiter == kNotYet ? Link::kLost : link.awaiter;
    }
}

uint16_t ContextReader::link_for(Address object, const Shape& shape) {
    Context::Head& head = context().head;
    for (uint16_t index = 0; index < static_cast<uint16_t>(head.links); ++index) {
        if (desk_->objects[index] == object && context().links[index].kind != LinkKind::Awaited) {
            return index;
        }
    }
    if (head.links == context().links.size()) {
        return Link::kLost;
    }
    Link link{objects().type_of(object), Link::kRunning, kNotYet, LinkKind::Machine};
    Address connection = 0;
    if (shape.is_box) {
        const Address machine = objects().machine_of(object, shape);
        link.state = machine != 0 && shape.state != 0 ? objects().at<int32_t>(machine, shape.state)
                                                      : Link::kRunning;
        connection = objects().as(Role::Connection, objects().at(machine, shape.connection));
    } else if (shape.role == Role::Connection) {
        link = {link.type, Link::kRunning, Link::kNobody, LinkKind::Connection};
        connection = object;
    } else {
        link.kind = (objects().field<uint32_t>(object, Field::TaskFlags) & kDelegateInvoked) != 0
                        ? LinkKind::Work
                        : LinkKind::Promise;
    }
    if (connection != 0 && source_->with_requests && add_request(connection)) {
        link.request = static_cast<uint8_t>(head.requests);
    }
    desk_->objects[head.links] = object;
    context().links[head.links] = link;
    return static_cast<uint16_t>(head.links++);
}

uint16_t ContextReader::follow(Address object) {
    const uint16_t index = link_for(object, objects().shape_of(object));
    follow_from(index);
    return index;
}

void ContextReader::follow_from(uint16_t index) {
    while (index < kNotYet && context().links[index].awaiter == kNotYet) {
        const Address object = desk_->objects[index];
        uint16_t next = Link::kLost;
        Address suspended = 0;
        if (const Address awaiter = awaiter_of(object, objects().shape_of(object), next)) {
            next = link_for(awaiter, objects().shape_of(awaiter));
            // A runtime task keeps its methods in the place of a task's state.
            const bool may_have_methods = next != Link::kLost &&
                                          context().links[next].kind == LinkKind::Promise &&
                                          source_->shapes.knows(Role::Continuation);
            suspended = may_have_methods ? objects().field(awaiter, Field::TaskState) : 0;
        }
        context().links[index].awaiter = is_continuation(objects().shape_of(suspended))
                                             ? add_resumptions(suspended, next)
                                             : next;
        index = next;
    }
}

Address ContextReader::awaiter_of(Address object, const Shape& shape, uint16_t& end) {
    end = Link::kLost;
    if (shape.consumer != 0) {
        return unwrap(objects().at(objects().at(object, shape.machine), shape.consumer), end);
    }
    if (shape.role == Role::PooledBox) {
        return unwrap(objects().at(object, shape.own), end);
    }
    // A task that has ended has let go of its awaiters.
    const Address continuation = objects().field(object, Field::TaskContinuation);
    return (objects().field<uint32_t>(object, Field::TaskFlags) & kEnded) == 0
               ? unwrap(continuation, end)
               : 0;
}

Address ContextReader::unwrap(Address continuation, uint16_t& end) {
    constexpr size_t kDeepestWrapping = 8;
    end = continuation == 0 ? Link::kNobody : Link::kLost;
    for (size_t depth = 0; continuation != 0 && depth < kDeepestWrapping; ++depth) {
        const Shape& shape = objects().shape_of(continuation);
        if (is_task(shape)) {
            return continuation;
        }
        const auto way = way_through(shape.role);
        end = shape.role == Role::Event ? Link::kBlocked : end;
        continuation = shape.role == Role::List ? sole_item(continuation, shape, end)
                       : way                    ? objects().field(continuation, *way)
                                                : 0;
    }
    return 0;
}

// An awaiter that has given up leaves a gap in the list.
Address ContextReader::sole_item(Address list, const Shape& shape, uint16_t& end) {
    constexpr size_t kLongest = 64;
    const Address items = objects().at(list, shape.own);
    const size_t length = objects().at<uint32_t>(items, clr::layout::kLength);
    Address found = 0;
    for (size_t index = 0; index < std::min(length, kLongest); ++index) {
        const Address item = objects().at(items, clr::layout::kItems + index * sizeof(Address));
        if (item != 0 && std::exchange(found, item) != 0) {
            end = Link::kSeveral;
            return 0;
        }
    }
    end = found == 0 && length <= kLongest ? Link::kNobody : end;
    return length <= kLongest ? found : 0;
}

} // namespace clrscope::agent
