#pragma once

#include "agent/features/contexts.h"
#include "agent/signal/request_facts.h"
#include "agent/usual_depths.h"

namespace clrscope::agent {

// The end of every request that Kestrel serves, with its start, its endpoint and its ids.
class Requests final : public Feature {
public:
    Requests(const FeatureContext& context, Contexts* contexts)
        : notes_(context.notes), contexts_(contexts),
          hosting_(context.runtime, "Microsoft.AspNetCore.Hosting") {}

    // While its events are on, ASP.NET Core also notes when each request starts.
    void add_needs(Needs& needs) const override {
        needs.events(hosting_.name(), 1, clr::kInformational);
    }

    void on_event(const Event& event) override {
        if (event.id != kRequestStop || !hosting_.has_sent(event)) {
            return;
        }
        const Nanos end = monotonic_now();
        const auto read = [&](ContextReader& reader, const unwind::StackView& stack) {
            return usual_depths_.find(reader, stack, [&](Address object, const Shape& shape) {
                return shape.role == Role::Connection && is_ending(reader.objects(), object) &&
                       reader.add_request(object);
            });
        };
        if (!contexts_->read_surely(read, [&](const Context& context) {
                return notes_->try_add({wire::Type::RequestEnd, {std::span(&end, 1), {}, &context}},
                                       nullptr) != nullptr;
            })) {
            notes_->count_loss(wire::Loss::Requests, 0);
        }
    }

private:
    static constexpr uint32_t kRequestStop = 4;

    // The stack may mention other connections. Only around this event is a request's HttpContext
    // closed while its start is still there.
    static bool is_ending(ObjectReader& objects, Address connection) {
        const Address host = host_context_of(objects, connection);
        const Address is_active =
            objects.place_of(objects.field(host, Field::HostHttpContext), Field::HttpIsActive);
        return objects.field(host, Field::HostStart) != 0 &&
               objects.window().get<uint8_t>(is_active) == 0;
    }

    Notes* notes_;
    Contexts* contexts_;
    LastingProvider hosting_;
    UsualDepths usual_depths_; // of the connection
};

} // namespace clrscope::agent
