#pragma once

#include "base/bytes.h"
#include "clr/runtime_events.h"
#include "profile/memory.h"

#include <map>
#include <optional>
#include <utility>

namespace clrscope::formats {

// Puts the runtime's events about one process's collections together. They nest: collections of
// the young generations run inside a background one, and the first of them shares its first pause.
class CollectionAssembler {
public:
    struct Event {
        clr::EventId id;
        Nanos time;
        profile::ThreadId thread;
        profile::StackId stack; // of GcTriggered
        Bytes payload;
    };

    struct Assembled {
        profile::Collection collection; // without its regions, and maybe without a stack
        std::optional<std::vector<profile::Region>> regions;
        std::optional<uint32_t> latency_mode;
    };

    explicit CollectionAssembler(uint32_t pointer_size = sizeof(Address))
        : pointer_size_(pointer_size) {}

    void add(const Event& event);
    // Of the collection that is just ending.
    void add_regions(std::vector<profile::Region> regions);
    // Of the full collection that is just starting.
    void add_regions_at_start(const std::vector<profile::Region>& regions);

    // Those that are over, in the order in which they ended.
    std::vector<Assembled> take_finished() { return std::exchange(finished_, {}); }

private:
    struct Running : Assembled {
        bool ended = false;
        bool told_all = false;
    };
    struct Pause {
        Nanos start = 0;
        std::optional<uint32_t> collection;
        bool ending = false;
    };

    Running* innermost();
    void start(const Event& event, ByteReader& fields);
    void suspended(const Event& event);
    void end_pause(Nanos time);
    void finish();

    uint32_t pointer_size_;
    std::vector<Running> running_;
    std::vector<Assembled> finished_;
    std::optional<Event> trigger_;
    std::map<profile::ThreadId, Nanos> suspending_; // for a collection; several threads may try
    std::optional<Pause> pause_;
    std::array<uint64_t, profile::kFrozenGeneration> sizes_at_start_{};
};

} // namespace clrscope::formats
