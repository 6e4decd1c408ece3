#pragma once

#include "agent/notes.h"

namespace clrscope::agent {

// Notes that like happenings of a thread are added to, for as long as they wait in the queue.
class OpenNotes {
public:
    class Key {
    public:
        Key() { add(static_cast<uint64_t>(own_tid())); }
        // Only whole stacks can be told apart.
        explicit Key(const StackWalk& walk) : Key() {
            std::ranges::for_each(walk.frames(), [this](Address frame) { add(frame); });
            if (const Context* context = walk.context()) {
                for (const Bytes part : context->parts()) {
                    for (ByteReader words(part); !words.at_end();) {
                        add(words.fixed<uint64_t>());
                    }
                }
            }
            unique_ = !walk || !walk.is_finished();
        }

        Key& add(uint64_t value) {
            hash_ = (hash_ ^ value) * 0x9E3779B97F4A7C15ULL;
            hash_ ^= hash_ >> 29U;
            return *this;
        }
        uint64_t value() const { return unique_ ? 0 : hash_ | 1U; }

    private:
        uint64_t hash_ = 0;
        bool unique_ = false;
    };

    // Calls `merge(numbers)` if there is such a note, and else `add()`, which returns what
    // Notes::try_add does. False if that is null.
    template <class Merge, class Add>
    bool count(const Key& key, const Merge& merge, const Add& add) {
        Shard& shard = shards_[static_cast<size_t>(own_tid()) % shards_.size()];
        const Lock lock(shard.mutex);
        if (uint64_t* const* numbers = shard.notes.find(key.value())) {
            merge(*numbers);
            return true;
        }
        uint64_t* numbers = add();
        if (numbers != nullptr) {
            shard.notes.put(key.value(), numbers);
        }
        return numbers != nullptr;
    }

    // From Feature::before_drain.
    void close() {
        for (Shard& shard : shards_) {
            const Lock lock(shard.mutex);
            if (shard.notes.size() != 0) {
                shard.notes.clear();
            }
        }
    }

private:
    struct alignas(64) Shard {
        Mutex mutex;
        KeyMap<uint64_t*> notes; // their numbers in the queue
    };

    std::array<Shard, 32> shards_; // by thread
};

} // namespace clrscope::agent
