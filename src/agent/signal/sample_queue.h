#pragma once

#include "base/memory.h"

#include <array>
#include <atomic>

namespace clrscope::agent {

// Records of any size, from many signal handlers to one reader, without locks. Zeroed memory is
// an empty queue. Positions count bytes from the start and never wrap.
template <size_t Capacity> class SampleQueue {
public:
    struct Reservation {
        uint64_t position;
        std::span<uint8_t> bytes;
    };

    // Nothing if the queue is full.
    std::optional<Reservation> reserve(size_t size) {
        const uint64_t needed = (sizeof(Header) + size + kAlignment - 1) / kAlignment * kAlignment;
        uint64_t head = head_.load();
        uint64_t padding = 0;
        do {
            const uint64_t to_end = Capacity - head % Capacity;
            padding = needed > to_end ? to_end : 0;
            if (head + padding + needed > tail_.load() + Capacity) {
                return std::nullopt;
            }
        } while (!head_.compare_exchange_weak(head, head + padding + needed));
        if (padding != 0) {
            pad(head, padding);
        }
        Header& header = header_at(head + padding);
        header.stride = static_cast<uint32_t>(needed);
        header.size = static_cast<uint32_t>(size);
        return Reservation{head + padding, {reinterpret_cast<uint8_t*>(&header + 1), size}};
    }

    void commit(uint64_t position) {
        std::atomic_ref(header_at(position).seal).store(seal_of(position));
    }

    uint64_t head() const { return head_.load(); }
    uint64_t used() const { return head_.load() - tail_.load(); }

    // Hands each record before `end` to `take(position, bytes)`, in order. False if it had to
    // stop at one that is still being written.
    template <class Take> bool drain(uint64_t end, const Take& take) {
        for (uint64_t tail = tail_.load(); tail < end; tail = tail_.load()) {
            Header& header = header_at(tail);
            if (std::atomic_ref(header.seal).load() != seal_of(tail)) {
                return false;
            }
            if (header.size != 0) {
                take(tail, Bytes(reinterpret_cast<const uint8_t*>(&header + 1), header.size));
            }
            tail_.store(tail + header.stride);
        }
        return true;
    }

    // Sends an empty queue back to its start, so that only a burst touches the later pages.
    void rewind() {
        uint64_t head = tail_.load();
        const uint64_t to_end = Capacity - head % Capacity;
        if (head % Capacity >= Capacity / 32 &&
            head_.compare_exchange_strong(head, head + to_end)) {
            tail_.store(head + to_end);
        }
    }

private:
    struct Header {
        uint64_t seal;
        uint32_t stride;
        uint32_t size;
    };
    static constexpr size_t kAlignment = sizeof(Header);
    static_assert(Capacity % kAlignment == 0);

    // Old contents are not cleared, so "written" is a value that belongs to this lap alone.
    static uint64_t seal_of(uint64_t position) { return position ^ 0xC15C09E5A17ED0F1ULL; }

    Header& header_at(uint64_t position) { return cells_[position % Capacity / kAlignment]; }

    void pad(uint64_t position, uint64_t stride) {
        header_at(position).stride = static_cast<uint32_t>(stride);
        header_at(position).size = 0;
        commit(position);
    }

    alignas(64) std::atomic<uint64_t> head_;
    alignas(64) std::atomic<uint64_t> tail_;
    alignas(64) std::array<Header, Capacity / kAlignment> cells_;
};

} // namespace clrscope::agent
