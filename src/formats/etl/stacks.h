#pragma once

#include "formats/etl/record.h"

#include <absl/container/flat_hash_map.h>

#include <deque>

namespace clrscope::formats::etl {

// Joins call stacks to their events. ETW logs a stack apart from its event, and the part in user
// mode only once the thread leaves the kernel. It may log a key instead, and explain that when the
// stack drops out of its cache. The runtime logs managed stacks of its own after some events.
class Stacks {
public:
    struct Found {
        std::vector<Address> addresses; // innermost first
        bool is_managed = false;        // and so does not reach the start of the thread
    };

    // For every event, and then `settle`, before any question.
    void learn(const Record& record);
    void settle();

    // No addresses if it has none. It is valid until the next call.
    Found& of(uint32_t tid, uint64_t ticks, bool is_of_runtime);

private:
    enum class Part : uint8_t {
        Kernel,
        User,
        Both,
        RuntimeEvent, // no stack, but what the next one belongs to
        Managed,
    };
    struct Piece {
        uint64_t event_ticks = 0;
        uint64_t logged_ticks = 0;
        uint64_t content = 0; // a place in `lists_`, or a key
        Part part = Part::Kernel;
        bool is_key = false;
    };
    // Each is a place in `lists_`, whose first is empty.
    struct Joined {
        uint64_t ticks = 0;
        uint32_t inner = 0;
        uint32_t outer = 0;
    };
    struct OfThread {
        std::vector<Piece> pieces;
        std::vector<Joined> of_etw;
        std::vector<Joined> of_runtime;
    };

    uint32_t list_of(Bytes addresses, size_t pointer_size);
    void add(uint32_t tid, uint64_t event_ticks, const Record& record, uint32_t list);
    void learn_modern(const Record& record);
    uint32_t resolved(const Piece& piece) const;
    void join(OfThread& thread) const;

    Address kernel_start_ = Address{1} << 63U;
    std::deque<std::vector<Address>> lists_{1};
    absl::flat_hash_map<size_t, uint32_t> lists_by_hash_;
    absl::flat_hash_map<uint64_t, std::vector<std::pair<uint64_t, uint32_t>>> keys_;
    absl::flat_hash_map<uint32_t, OfThread> threads_;
    Found found_;
};

inline Address kernel_start(uint32_t pointer_size) {
    return Address{1} << (8 * pointer_size - 1);
}

} // namespace clrscope::formats::etl
