#pragma once

#include "base/key_map.h"
#include "unwind/walk.h"

#include <atomic>
#include <bit>

namespace clrscope::agent {

// How long what we know about some code stays true, from longest to shortest.
enum class Lifetime : uint8_t {
    Forever,
    UntilAssemblyUnload,
    UntilMethodUnload,
    // Nothing announces a dlclose. Only the session's thread, which looks for one first, may
    // rely on these.
    UntilLibraryChange,
};

struct Stamp {
    uint32_t epoch = 0;
    Lifetime lifetime = Lifetime::Forever;
};

// Unwind rules by address: all that the signal handler knows about code. The session's thread
// writes it, after it has described the code to the client. Zeroed memory is an empty cache.
class RuleCache {
public:
    void expire(Lifetime lifetime) { ++epochs_[static_cast<size_t>(lifetime)]; }

    Stamp stamp(Lifetime lifetime) const {
        return {epochs_[static_cast<size_t>(lifetime)].load(), lifetime};
    }

    bool is_current(Stamp given) const { return stamp(given.lifetime).epoch == given.epoch; }

    bool find(const unwind::Registers& frame, Lifetime shortest, unwind::Rule& rule) const {
        const uint64_t key = key_of(frame);
        for (const Entry& entry : sets_[mix_bits(key) % kSets].entries) {
            if (entry.key.load(std::memory_order_acquire) != key) {
                continue;
            }
            const RuleWords words{entry.rule[0].load(std::memory_order_acquire),
                                  entry.rule[1].load(std::memory_order_acquire)};
            const Stamp stamp = entry.stamp.load(std::memory_order_acquire);
            // The key is cleared while an entry changes.
            if (entry.key.load(std::memory_order_acquire) == key && stamp.lifetime <= shortest &&
                is_current(stamp)) {
                rule = std::bit_cast<unwind::Rule>(words);
                return true;
            }
        }
        return false;
    }

    void put(const unwind::Registers& frame, const unwind::Rule& rule, Stamp stamp) {
        const uint64_t key = key_of(frame);
        auto& [first, second] = sets_[mix_bits(key) % kSets].entries;
        const int order = worth(first, key) - worth(second, key);
        Entry& entry = (order == 0 ? ++turn_ % 2 == 0 : order < 0) ? first : second;
        const auto words = std::bit_cast<RuleWords>(rule);
        entry.key.store(0);
        entry.rule[0].store(words[0], std::memory_order_release);
        entry.rule[1].store(words[1], std::memory_order_release);
        entry.stamp.store(stamp, std::memory_order_release);
        entry.key.store(key, std::memory_order_release);
    }

private:
    using RuleWords = std::array<uint64_t, 2>;
    struct Entry {
        std::atomic<uint64_t> key;
        std::array<std::atomic<uint64_t>, 2> rule;
        alignas(8) std::atomic<Stamp> stamp;
    };
    struct alignas(64) Set {
        std::array<Entry, 2> entries;
    };
    static_assert(sizeof(Set) == 64 && std::atomic<Stamp>::is_always_lock_free);

    // 2 MB. A web service shows some tens of thousands of distinct addresses.
    static constexpr size_t kSets = 32'768;
    static constexpr uint64_t kIsReturn = uint64_t{1} << 63U;
    static constexpr uint64_t kIsUsed = uint64_t{1} << 62U;

    static uint64_t key_of(const unwind::Registers& frame) {
        return frame.pc | kIsUsed | (frame.after_call ? kIsReturn : 0);
    }

    // A return address comes up again far more often than an interrupted instruction.
    int worth(const Entry& entry, uint64_t new_key) const {
        const uint64_t key = entry.key.load();
        if (key == new_key) {
            return 0;
        }
        if (key == 0 || !is_current(entry.stamp.load())) {
            return 1;
        }
        return (key & kIsReturn) != 0 ? 3 : 2;
    }

    std::array<std::atomic<uint32_t>, 4> epochs_;
    uint32_t turn_;
    std::array<Set, kSets> sets_;
};

} // namespace clrscope::agent
