#include "agent/features/requests.h"

#include "agent/signal/request_facts.h"

namespace clrscope::agent {
namespace {

constexpr uint32_t kRequestStop = 4;

// The stack may mention other connections. Only around this event is a request's HttpContext
// closed while its start is still there.
bool is_ending(ObjectReader& objects, Address connection) {
    const Address host = host_context_of(objects, connection);
    return objects.field(host, Field::HostStart) != 0 &&
           objects.field<uint8_t>(objects.field(host, Field::HostHttpContext),
                                  Field::HttpIsActive) == 0;
}

} // namespace

void Requests::on_event(const Event& event) {
    if (event.id != kRequestStop || !hosting_.has_sent(event)) {
        return;
    }
    const Nanos end = monotonic_now();
    const auto read = [](ContextReader& reader, const unwind::StackView& stack) {
        constexpr size_t kBatch = 16;
        Context& context = reader.context();
        reader.search({}, stack, kBatch, [&](Address, Address object, const Shape& shape) {
            if (shape.role == Role::Connection && is_ending(reader.objects(), object) &&
                describe_request(reader.objects(), object, context.requests[0])) {
                context.head.requests = 1;
            }
            return context.head.requests == 0;
        });
        return context.head.requests != 0;
    };
    if (!contexts_->read_surely(read, [&](const Context& context) {
            return notes_->try_add({wire::Type::RequestEnd, {std::span(&end, 1), {}, &context}},
                                   nullptr) != nullptr;
        })) {
        notes_->count_loss(wire::Loss::Requests, 0);
    }
}

} // namespace clrscope::agent
