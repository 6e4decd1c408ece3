#pragma once

#include "agent/feature.h"

#include <strings.h>

namespace clrscope::agent {

// The events of the providers that the client names, as they are.
class ProviderEvents final : public Feature {
public:
    // `providers` is the end of the Start message.
    ProviderEvents(const FeatureContext& context, ByteReader providers)
        : runtime_(context.runtime), notes_(context.notes),
          count_(std::min(providers.count(), wire::kMostProviders)) {
        for (Subscription& wanted : std::span(wanted_).first(count_)) {
            wanted.provider.append(providers.text());
            wanted.keywords = providers.varint();
            wanted.level = providers.varint32();
            wanted.arguments.append(providers.text());
        }
    }

    void add_needs(Needs& needs) const override {
        for (const Subscription& wanted : std::span(wanted_).first(count_)) {
            needs.events(wanted.provider.view(), wanted.keywords, wanted.level, true,
                         wanted.arguments.view());
        }
    }

    void on_event(const Event& event) override {
        // A provider's address is used again once it is disposed, so its name is asked each time.
        ProviderName name;
        runtime_.provider_name(event.provider, name);
        const auto wanted = std::span(wanted_).first(count_);
        const auto found = std::ranges::find_if(wanted, [&](const Subscription& item) {
            return strcasecmp(item.provider.c_str(), name.c_str()) == 0;
        });
        if (found == wanted.end()) {
            return;
        }
        // Events that describe themselves as they are written all have the same id.
        uint64_t kind = (uint64_t{event.id} << 16U) ^ event.version;
        for (const uint8_t byte : event.metadata) {
            kind = (kind ^ byte) * 0x100000001B3ULL;
        }
        kind = (kind << 4U) | static_cast<uint64_t>(found - wanted.begin() + 1);
        if (describe(event, kind)) {
            notes_->add({wire::Type::Event, {std::span(&kind, 1), event.payload}});
        }
    }

private:
    // Past this the map starts again, and kinds are described once more.
    static constexpr size_t kMostKinds = 12'000;

    bool describe(const Event& event, uint64_t kind) {
        const Lock lock(mutex_);
        if (described_.find(kind) != nullptr) {
            return true;
        }
        const std::array<uint64_t, 4> numbers{kind, kind % 16 - 1, event.id, event.version};
        if (!notes_->add({wire::Type::EventKind, {numbers, event.metadata}})) {
            return false;
        }
        described_.put_within(kMostKinds, kind, true);
        return true;
    }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    std::array<Subscription, wire::kMostProviders> wanted_{};
    size_t count_ = 0;
    Mutex mutex_;
    KeyMap<bool> described_; // kinds of events
};

} // namespace clrscope::agent
