#pragma once

#include "agent/notes.h"

namespace clrscope::agent {

// What the hooks look at on every call. It outlives every session, so they need no gate for it.
class BlockFilter {
public:
    // Zero while nothing is recorded. A smaller block is taken with the chance size / threshold.
    std::atomic<uint64_t> threshold;

    bool may_hold(Address block) const { return cell(block).load(std::memory_order_relaxed) != 0; }

    // Calls must not overlap. A full cell stays full.
    void count(Address block, int change) {
        if (const uint8_t now = cell(block).load(std::memory_order_relaxed); now != UINT8_MAX) {
            cell(block).store(static_cast<uint8_t>(now + change), std::memory_order_relaxed);
        }
    }

    void clear() {
        for (auto& each : cells_) {
            each.store(0, std::memory_order_relaxed);
        }
    }

private:
    std::atomic<uint8_t>& cell(Address block) const {
        return cells_[(block * 0x9E3779B97F4A7C15ULL) >> (64 - kBits)];
    }

    static constexpr unsigned kBits = 20;
    mutable std::array<std::atomic<uint8_t>, size_t{1} << kBits> cells_;
};

// The native blocks that the client has been told of and that are not freed yet. Every block is
// taken while they come slowly. When they come fast, or many are held, the threshold rises.
class NativeBlocks {
public:
    NativeBlocks(Notes& notes, BlockFilter& filter) : notes_(&notes), filter_(&filter) {}

    // `threshold` is the one that the block was picked by.
    void allocated(Address block, uint64_t size, uint64_t threshold);
    void missed(uint64_t bytes) { notes_->count_loss(wire::Loss::NativeBlocks, bytes); }
    void freed(Address block);
    void mapped(Address start, uint64_t size);
    // True if any of the range was known.
    bool unmapped(Address start, uint64_t size);

    // Lets the threshold fall again.
    void relax(Nanos now);

private:
    struct Mapping {
        Address start;
        Address end;
        uint64_t block;
    };

    void pace(const Lock&);
    uint64_t lowest_threshold(const Lock&) const;
    void tell(uint64_t block, wire::Fate fate, uint64_t bytes = 0);

    Notes* notes_;
    BlockFilter* filter_;
    Mutex mutex_;
    KeyMap<uint64_t> blocks_; // by address
    Vec<Mapping> mappings_;   // in order, and apart
    int64_t credit_ = kBurst;
    uint64_t taken_ = 0;
    Nanos relaxed_at_ = monotonic_now();

    static constexpr int64_t kBurst = 100'000;
};

} // namespace clrscope::agent
