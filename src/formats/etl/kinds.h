#pragma once

#include "formats/etl/descriptions.h"

#include <absl/container/flat_hash_map.h>

#include <deque>

namespace clrscope::formats::etl {

// Of one of the runtime's three providers. Empty for any other.
std::string_view runtime_provider(const Record& record);

// The names and the fields of events.
class Kinds {
public:
    // For every event, before any is asked about.
    void learn(const Record& record);
    // It stays valid.
    const EventKind& of(const Record& record);

private:
    // Processes can have different versions of one EventSource.
    using Source = std::pair<clr::Guid, uint32_t>;

    void add_to_manifest(const Record& record);
    EventKind describe(const Record& record) const;
    const Manifest* manifest_of(const Record& record) const;

    absl::flat_hash_map<Source, std::map<uint16_t, std::string>> chunks_;
    std::deque<Manifest> manifests_;
    absl::flat_hash_map<size_t, const Manifest*> manifests_by_hash_;
    absl::flat_hash_map<Source, const Manifest*> sources_; // also with kUnknownId, for any process
    absl::flat_hash_map<std::tuple<clr::Guid, uint16_t, uint8_t>, EventKind> infos_;
    std::deque<EventKind> kinds_;
    absl::flat_hash_map<size_t, const EventKind*> kinds_by_hash_;
};

} // namespace clrscope::formats::etl
