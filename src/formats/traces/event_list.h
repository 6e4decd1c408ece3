#pragma once

#include "formats/event_payload.h"
#include "formats/profile_builder.h"
#include "formats/read_options.h"

namespace clrscope::formats::traces {

// Keeps a trace's events in the profile, as far as the reader was asked to.
class EventList {
public:
    EventList(ProfileBuilder& builder, const ReadOptions& options)
        : builder_(&builder), options_(&options) {}

    bool wants(Nanos time) const {
        return options_->events != EventUse::None && options_->from <= time && time < options_->to;
    }

    void add(profile::Event event, const EventKind& kind, Bytes payload) {
        std::deque<profile::Event>& events = builder_->profile().events;
        if (options_->events == EventUse::Details) {
            event.detail = builder_->text(payload_text(kind, payload));
            events.push_back(event);
        } else if (const auto [place, is_new] =
                       counted_.try_emplace({event.thread, event.name}, events.size());
                   is_new) {
            events.push_back(event);
        } else {
            ++events[place->second].count;
        }
    }

private:
    ProfileBuilder* builder_;
    const ReadOptions* options_;
    absl::flat_hash_map<std::pair<profile::ThreadId, profile::TextId>, size_t> counted_;
};

} // namespace clrscope::formats::traces
