#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The start of an operation with its stack, and what becomes of it. The client pairs them by a key,
// so it also knows of an operation that never ends.
class IoNotes {
public:
    explicit IoNotes(const FeatureContext& context)
        : notes_(context.notes), suspensions_(context.suspensions) {}

    struct Start {
        wire::Io io;
        uint64_t key;
        uint64_t parent = 0;
        uint64_t detail = 0;
        Address stack_pointer = 0;
    };

    void start(const Start& start, Bytes text) const {
        const std::array numbers{static_cast<uint64_t>(start.io), start.key, start.parent,
                                 start.detail, start.stack_pointer};
        const Note note{wire::Type::IoStart, {numbers, text}, {}, wire::Loss::Operations};
        if (start.io >= wire::Io::Dns) {
            notes_->try_add(note, nullptr);
        } else {
            add_with_stack(note);
        }
    }

    void step(wire::IoStep step, uint64_t key, uint64_t detail = 0,
              Address stack_pointer = 0) const {
        const std::array numbers{static_cast<uint64_t>(step), key, detail, stack_pointer};
        notes_->add({wire::Type::IoStep, {numbers}, {}, wire::Loss::Operations});
    }

    // Returns its numbers, or null.
    uint64_t* add_with_stack(const Note& note) const {
        constexpr size_t kMostTries = 4;
        uint64_t* numbers = nullptr;
        bool is_new_code = false;
        for (size_t tries_left = kMostTries; tries_left-- != 0;) {
            if (tries_left + 1 != kMostTries) {
                wait_for_gc();
            }
            const auto unmoved = suspensions_->unmoved();
            notes_->with_stack(Notes::Frames::Program, [&](const StackWalk& walk) {
                // Without its context, it would be missing from the count of its request or region.
                if (tries_left != 0 && walk.context() == nullptr &&
                    (!unmoved || unmoved != suspensions_->unmoved())) {
                    return;
                }
                tries_left = 0;
                is_new_code = !walk.is_finished();
                // Better to lose a stack than to lose count.
                numbers = notes_->place(note, walk && !notes_->is_nearly_full() ? &walk : nullptr);
            });
        }
        if (is_new_code) {
            wake_session(notes_->sampler());
        }
        return numbers;
    }

    // No context can be read during a GC, and a thread in native code would wait for its end
    // anyway.
    void wait_for_gc() const {
        constexpr Nanos kLongest = kSecond;
        for (Nanos waited = 0, pause = kMillisecond / 20;
             !suspensions_->unmoved() && waited < kLongest; waited += pause, pause += pause / 4) {
            sleep_for(pause);
        }
    }

    void count_loss() const { notes_->count_loss(wire::Loss::Operations, 0); }

private:
    Notes* notes_;
    const Suspensions* suspensions_;
};

// Keys of different origins never meet.
enum class KeyOrigin : uint8_t { Probe = 1, SqlClient, Npgsql, Activity, EfCore };
constexpr uint64_t io_key(KeyOrigin origin, uint64_t number) {
    return (number << 4U) | static_cast<uint64_t>(origin);
}

// With it, a session gets only the events that have no keyword.
constexpr uint64_t kUnusedKeyword = uint64_t{1} << 40U;

using wire::take_wide_text;

// FNV-1a
inline uint64_t hash_of_text(Bytes text) {
    uint64_t hash = 0;
    for (const uint8_t byte : text) {
        hash = (hash ^ byte) * 0x100000001B3ULL;
    }
    return hash;
}

inline Bytes cut_statement(Bytes utf16) {
    return utf16.first(std::min(utf16.size(), sizeof(char16_t) * wire::kLongestStatement));
}

} // namespace clrscope::agent
