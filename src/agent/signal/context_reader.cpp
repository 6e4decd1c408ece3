#include "agent/signal/context_reader.h"

#include "agent/signal/request_facts.h"

namespace clrscope::agent {
namespace {

using wire::Link;
using wire::LinkKind;

// In place of an awaiter, until it has been looked for.
constexpr uint16_t kNotYet = Link::kLost - 1;

} // namespace

void ContextReader::take_workspace() {
    ContextSource* source = source_;
    for (size_t number = 0; number < source->workspaces.size(); ++number) {
        if (!source->workspaces[number].is_taken.exchange(true)) {
            workspace_ = &source->workspaces[number];
            const size_t file = number % ContextSource::kFiles;
            const size_t offset = number / ContextSource::kFiles * HeapWindow::kSize;
            objects_.emplace(
                *source, HeapWindow(source->files[file], offset, source->mappings[file] + offset));
            return;
        }
    }
}

void ContextReader::leave_workspace() {
    if (const uint64_t one = 1; objects().has_met_new_class()) {
        syscall(SYS_write, source_->wake_fd, &one, sizeof one);
    }
    workspace_->is_taken.store(false, std::memory_order_release);
}

bool ContextReader::begin() {
    if (workspace_ == nullptr || source_->handle_offset.load() == 0) {
        return false;
    }
    objects().window().forget();
    context().head = {};
    unmoved_ = source_->suspensions->unmoved();
    return unmoved_.has_value();
}

Context* ContextReader::read(int tid, const unwind::Registers& registers,
                             const unwind::StackView& stack) {
    if (workspace_ == nullptr) {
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
    if (source_->with_requests && !add_activity(execution_context_of(tid))) {
        return nullptr;
    }
    search_for_tasks(registers, stack.from(registers.sp() - unwind::kRedZone));
    return is_unmoved() ? &context() : nullptr;
}

Address ContextReader::execution_context_of(int tid) {
    const Address handle = objects().at(source_->threads.find(tid), source_->handle_offset.load());
    const Address thread = objects().as(Role::Thread, objects().window().get(handle));
    return objects().field(thread, Field::ThreadContext);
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
        workspace_
            ->endpoints[mix_bits(route->endpoint ^ route->method) % workspace_->endpoints.size()];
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
                may_be_box(objects(), object, shape) || shape.is_job() ||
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
        if (workspace_->objects[index] == object &&
            context().links[index].kind != LinkKind::Awaited) {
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
    } else if (shape.is_job()) {
        link.kind = LinkKind::Job;
    } else {
        link.kind =
            (objects().field<uint32_t>(object, Field::TaskFlags) & bcl::kTaskDelegateInvoked) != 0
                ? LinkKind::Work
                : LinkKind::Promise;
    }
    if (connection != 0 && source_->with_requests && add_request(connection)) {
        link.request = static_cast<uint8_t>(head.requests);
    }
    workspace_->objects[head.links] = object;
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
        const Address object = workspace_->objects[index];
        uint16_t next = Link::kLost;
        Address suspended = 0;
        if (const Address awaiter =
                awaiter_of(objects(), object, objects().shape_of(object), next)) {
            next = link_for(awaiter, objects().shape_of(awaiter));
            // A runtime task keeps its methods in the place of a task's state.
            const bool may_have_methods = next != Link::kLost &&
                                          context().links[next].kind == LinkKind::Promise &&
                                          source_->shapes.knows(Role::Continuation);
            suspended = may_have_methods ? objects().field(awaiter, Field::TaskState) : 0;
        }
        context().links[index].awaiter = objects().shape_of(suspended).is_continuation()
                                             ? add_resumptions(suspended, next)
                                             : next;
        index = next;
    }
}

} // namespace clrscope::agent
