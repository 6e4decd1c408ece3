#include "agent/signal/context_reader.h"

#include "agent/signal/async_locals.h"
#include "agent/signal/request_facts.h"
#include "agent/system/wakeup.h"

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
            objects_.emplace(*source, HeapWindow(source->areas[file].from(offset)),
                             workspace_->types);
            return;
        }
    }
}

void ContextReader::leave_workspace() {
    if (objects().has_met_new_class()) {
        Wakeup::send(source_->wakeup);
    }
    workspace_->is_taken.store(false, std::memory_order_release);
}

void ContextReader::clear() {
    context().head = {};
    outermost_ = 0;
    served_ = {};
}

bool ContextReader::begin() {
    if (workspace_ == nullptr || source_->handle_offset.load() == 0) {
        return false;
    }
    objects().forget();
    clear();
    unmoved_ = source_->suspensions->unmoved();
    return unmoved_.has_value();
}

Context* ContextReader::read(int tid, const unwind::Registers& registers,
                             const unwind::StackView& stack, uint64_t layout) {
    if (workspace_ == nullptr) {
        return nullptr;
    }
    const bool can_read = begin();
    const Address record = source_->threads.find(tid);
    if (record == 0 && source_->handle_offset.load() != 0) {
        clear();
        return &context();
    }
    if (!can_read) {
        const bool collects = source_->collector.load() == tid;
        return collects ? &(context() = source_->collectors_context) : nullptr;
    }
    if ((source_->with_requests || source_->with_scopes) &&
        !add_locals(execution_context_of(tid), true)) {
        return nullptr;
    }
    if (source_->with_tasks) {
        search_for_tasks(registers, stack.from(registers.sp() - unwind::kRedZone), layout);
    }
    return is_unmoved() ? &context() : nullptr;
}

Address ContextReader::execution_context_of(int tid) {
    const Address record = source_->threads.find(tid);
    ContextSource::ManagedThread& known =
        workspace_->threads[static_cast<size_t>(tid) % workspace_->threads.size()];
    if (known.unmoved != unmoved_ || known.record != record || known.tid != tid ||
        known.object == 0) {
        const Address handle = objects().at(record, source_->handle_offset.load());
        known = {unmoved_.value_or(0), record, tid,
                 objects().as(Role::Thread, objects().window().get(handle))};
    }
    return objects().field(known.object, Field::ThreadContext);
}

Address ContextReader::activity_key() {
    ContextSource::ActivityKey& known = workspace_->activity_key;
    if (known.unmoved != unmoved_ || known.object == 0) {
        known = {unmoved_.value_or(0), objects().window().get(source_->activity_key.load())};
    }
    return known.object;
}

// An execution context never changes.
std::optional<Address> ContextReader::activity_in(Address execution_context, bool is_alive) {
    ContextSource::Locals& known =
        workspace_->locals[mix_bits(execution_context) % workspace_->locals.size()];
    if (known.unmoved == unmoved_ && known.execution_context == execution_context) {
        return known.activity;
    }
    const auto activity = current_activity(objects(), execution_context, activity_key());
    if (is_alive && activity.value_or(0) != 0) {
        known = {unmoved_.value_or(0), execution_context, activity.value_or(0)};
    }
    return activity;
}

// An Activity has its ids and its parent before it becomes the current one.
bool ContextReader::add_activity(Address execution_context, bool is_alive) {
    const auto current = activity_in(execution_context, is_alive);
    const Address activity = current.value_or(0);
    Context::Head& head = context().head;
    if (activity == 0 || head.requests == context().requests.size()) {
        return current.has_value();
    }
    ContextSource::Activity& known =
        workspace_->activities[mix_bits(activity) % workspace_->activities.size()];
    if (known.unmoved != unmoved_ || known.object != activity) {
        objects().window().expect_run(activity);
        if (objects().as(Role::Activity, activity) == 0) {
            return true;
        }
        describe_activity(objects(), activity, known);
        known.unmoved = unmoved_.value_or(0);
        known.object = is_alive ? activity : 0;
    }
    outermost_ = is_alive ? known.outermost : 0;
    head.span = known.span;
    context().requests[head.requests] = known.facts;
    head.activity = ++head.requests;
    return true;
}

bool ContextReader::add_locals(Address execution_context, bool is_alive) {
    const bool has_scope =
        !source_->with_scopes || read_scope(objects(), execution_context, context());
    return (!source_->with_requests || add_activity(execution_context, is_alive)) && has_scope;
}

// One more than its index, or zero.
uint8_t ContextReader::request_of(Address connection) {
    if (connection == 0 || !source_->with_requests) {
        return 0;
    }
    if (served_.first != connection) {
        served_ = {connection,
                   static_cast<uint8_t>(add_request(connection) ? context().head.requests : 0)};
    }
    return served_.second;
}

bool ContextReader::add_request(Address connection) {
    Context::Head& head = context().head;
    if (head.requests == context().requests.size()) {
        return false;
    }
    wire::RequestFacts& facts = context().requests[head.requests];
    ContextSource::Request& same =
        workspace_->requests[mix_bits(outermost_) % workspace_->requests.size()];
    if (same.unmoved == unmoved_ && same.connection == connection && same.activity == outermost_) {
        facts = same.facts;
        ++head.requests;
        return true;
    }
    const auto route = describe_request(objects(), connection, facts);
    if (!route) {
        return false;
    }
    const bool is_threads_own = outermost_ != 0 && route->activity == outermost_;
    if (is_threads_own) {
        facts.span = context().requests[head.activity - 1].span;
        facts.trace = context().requests[head.activity - 1].trace;
    } else {
        read_ids(objects(), route->activity, facts);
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
    if (is_threads_own && facts.start != 0 && known.unmoved == unmoved &&
        known.endpoint == route->endpoint && facts.name[0] != 0) {
        same = {unmoved, connection, outermost_, facts};
    }
    ++head.requests;
    return true;
}

// False if there is no room for it.
bool ContextReader::sight(const unwind::StackView& stack, Address slot, Address object,
                          const Shape& shape) {
    Context::Head& head = context().head;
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
}

// As `search` does.
Address ContextReader::search_usual(const UsualSlots::Places& places,
                                    const unwind::Registers& registers,
                                    const unwind::StackView& stack) {
    size_t count = 0;
    const auto consider = [&](Address slot, Address word) {
        if (objects().is_in_heap(word)) {
            workspace_->slots[count] = slot;
            workspace_->candidates[count++] = word;
        }
    };
    for (const uint64_t word : registers.values) {
        consider(0, word);
    }
    for (const uint16_t place : places.all()) {
        const Address slot = stack.low() + place * sizeof(Address);
        if (Address word = 0; stack.read(slot, word)) {
            consider(slot, word);
        }
    }
    for (size_t index = 0, fetched = 0; index < count; ++index) {
        if (index == fetched) {
            fetched += objects().window().expect(
                std::span(workspace_->candidates).first(count).subspan(index));
        }
        const Address object = workspace_->candidates[index];
        if (!sight(stack, workspace_->slots[index], object, objects().shape_of(object))) {
            return std::max(workspace_->slots[index], stack.low());
        }
    }
    return places.end != UsualSlots::kWhole ? stack.low() + places.end * sizeof(Address) : 0;
}

// Which of them is running is decided later, by the frames that hold them.
void ContextReader::search_for_tasks(const unwind::Registers& registers,
                                     const unwind::StackView& stack, uint64_t layout) {
    Context::Head& head = context().head;
    const uint32_t edition = source_->shapes.edition();
    const auto* usual = layout != 0 ? workspace_->usual_slots.find(layout, edition) : nullptr;
    const Address stop = usual != nullptr
                             ? search_usual(*usual, registers, stack)
                             : search(registers.values, stack, HeapWindow::kMostAtOnce,
                                      [&](Address slot, Address object, const Shape& shape) {
                                          return sight(stack, slot, object, shape);
                                      });
    if (stop != 0) {
        context().sightings[head.sightings++] = {stop, wire::Sighting::kEndOfSearch, 0};
    }
    if (layout != 0 && usual == nullptr && is_unmoved()) {
        workspace_->usual_slots.learn(layout, edition, context(), stack.low());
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
    workspace_->task_ids[head.links] =
        shape.role == Role::Task ? objects().field<uint32_t>(object, Field::TaskId) : 0;
    link.request = request_of(connection);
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
