#pragma once

#include "base/bytes.h"
#include "wire/context.h"
#include "wire/scope.h"

namespace clrscope::agent {

// For whom one thread works at one moment.
struct Context {
    static constexpr size_t kMostSightings = 64;

    struct Head {
        uint64_t span = 0;     // of the current Activity
        uint32_t activity = 0; // one more than the index of its outermost one among the requests
        uint32_t links = 0;
        uint32_t sightings = 0;
        uint32_t requests = 0;
        uint32_t resumptions = 0; // among the links
        uint32_t scope = 0;
    };

    Head head;
    std::array<wire::Link, 192> links;
    std::array<wire::Sighting, kMostSightings> sightings;
    std::array<wire::RequestFacts, 4> requests;
    std::array<char16_t, wire::kLongestScope> scope;

    // A walk calls this for each frame, from the leaf on.
    void place_sightings(size_t frame, Address frame_start) {
        for (wire::Sighting& each : std::span(sightings).first(head.sightings)) {
            if (each.slot >= frame_start) {
                each.frame = static_cast<uint16_t>(frame);
                each.offset = static_cast<uint32_t>(each.slot - frame_start);
            }
        }
    }

    // The same for the first frames of a walk at once. Sightings are in the order of their slots.
    void place_sightings(std::span<const Address> frame_starts) {
        size_t frames = 0;
        for (wire::Sighting& each : std::span(sightings).first(head.sightings)) {
            while (frames < frame_starts.size() && frame_starts[frames] <= each.slot) {
                ++frames;
            }
            if (frames != 0) {
                each.frame = static_cast<uint16_t>(frames - 1);
                each.offset = static_cast<uint32_t>(each.slot - frame_starts[frames - 1]);
            }
        }
    }

    // The innermost frame is left out.
    void drop_frame() {
        for (wire::Sighting& each : std::span(sightings).first(head.sightings)) {
            each.frame = static_cast<uint16_t>(elapsed(1, each.frame));
        }
    }

    // All that is in use, as it is queued.
    using Parts = std::array<Bytes, 5>;
    Parts parts() const {
        return {bytes_of_items(std::span(&head, 1)),
                bytes_of_items(std::span(links).first(head.links)),
                bytes_of_items(std::span(sightings).first(head.sightings)),
                bytes_of_items(std::span(requests).first(head.requests)),
                bytes_of_items(std::span(scope).first(head.scope))};
    }

    void read(ByteReader& in) {
        head = in.fixed<Head>();
        const auto fill = [&](auto& items, size_t count) {
            const Bytes bytes = in.take(count * sizeof items[0]);
            std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(items.data()));
        };
        fill(links, head.links);
        fill(sightings, head.sightings);
        fill(requests, head.requests);
        fill(scope, head.scope);
    }
};

} // namespace clrscope::agent
