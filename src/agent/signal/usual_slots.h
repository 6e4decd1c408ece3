#pragma once

#include "agent/signal/context.h"
#include "base/key_map.h"

#include <algorithm>

namespace clrscope::agent {

// The words in which every stack of one layout has had a task or a connection. A variable that is
// in use has the same place whenever the same calls are made, so the other words are stale, or of
// no interest. Zeroed memory knows nothing.
class UsualSlots {
public:
    static constexpr uint16_t kWhole = UINT16_MAX;

    // They count from the lowest word that is searched, and are in order.
    struct Places {
        std::array<uint16_t, Context::kMostSightings> words;
        uint16_t count;
        uint16_t end; // at which a search has stopped, or kWhole

        std::span<const uint16_t> all() const { return std::span(words).first(count); }
    };

    // Null if the whole stack is to be searched: at first, now and then, and once `edition` shows
    // that more classes are known.
    const Places* find(uint64_t layout, uint32_t edition) {
        Entry& entry = entry_of(layout);
        if (entry.layout != layout || entry.edition != edition || entry.uses < kSearches) {
            return nullptr;
        }
        entry.uses = (entry.uses + 1) % kMostUses;
        return &entry.places;
    }

    // After a search of the whole stack from `low` on.
    void learn(uint64_t layout, uint32_t edition, const Context& found, Address low) {
        Entry& entry = entry_of(layout);
        const auto places = places_of(found, low);
        if (!places) {
            return;
        }
        if (entry.layout != layout || entry.edition != edition || entry.uses == 0) {
            entry = {layout, edition, 1, *places};
            return;
        }
        entry.places = common_to(entry.places, *places);
        ++entry.uses;
    }

private:
    static constexpr uint32_t kSearches = 2;
    static constexpr uint32_t kMostUses = 256;

    struct Entry {
        uint64_t layout;
        uint32_t edition;
        uint32_t uses;
        Places places;
    };

    // Its own, or else the less used of two.
    Entry& entry_of(uint64_t layout) {
        auto& [one, other] = entries_[mix_bits(layout) % entries_.size()];
        return one.layout == layout || (other.layout != layout && one.uses <= other.uses) ? one
                                                                                          : other;
    }

    // Stale words can fill the room of a search. Beyond its end, the other search alone counts.
    static Places common_to(const Places& one, const Places& other) {
        const auto& [shorter, longer] =
            std::minmax(one, other, [](const Places& a, const Places& b) { return a.end < b.end; });
        Places both{{}, 0, longer.end};
        for (const uint16_t word : longer.all()) {
            if (word >= shorter.end || std::ranges::binary_search(shorter.all(), word)) {
                both.words[both.count++] = word;
            }
        }
        return both;
    }

    static std::optional<Places> places_of(const Context& found, Address low) {
        Places places{{}, 0, kWhole};
        for (const wire::Sighting& each : std::span(found.sightings).first(found.head.sightings)) {
            const uint64_t word = elapsed(low, each.slot) / sizeof(Address);
            const bool is_end = each.link == wire::Sighting::kEndOfSearch;
            if (word >= kWhole || (is_end && word == 0)) {
                return std::nullopt;
            }
            if (is_end) {
                places.end = static_cast<uint16_t>(word);
                break;
            }
            if (each.slot != 0) {
                places.words[places.count++] = static_cast<uint16_t>(word);
            }
        }
        return places;
    }

    std::array<std::array<Entry, 2>, 2048> entries_;
};

} // namespace clrscope::agent
