#pragma once

#include "agent/subscriptions.h"
#include "agent/system/thread_list.h"

namespace clrscope::agent {

// What a thread was doing when it was suspended.
struct Look {
    enum Place : uint8_t { UserMode, SystemCall, Wait };

    unwind::Registers registers;
    unwind::StackView stack; // a copy, from the stack pointer up
    Place place = UserMode;
};

// Suspends one thread at a time, for all sessions together.
class Interrupter {
public:
    // While this lives, no other thread of the agent suspends one, and no code is unloaded.
    class Turn {
    public:
        Turn();

        // Nothing for a thread of the agent, or one that has exited. `meanwhile(look)` is called
        // while the thread is suspended, and must neither take a lock nor allocate.
        template <class Meanwhile>
        std::optional<Look> look_at(const ThreadHandle& thread, std::span<uint8_t> room,
                                    const Meanwhile& meanwhile) const {
            if (!suspend(thread)) {
                return std::nullopt;
            }
            std::optional<Look> look = copy_from(thread, room);
            if (look) {
                meanwhile(*look);
            }
            resume(thread);
            return look;
        }

    private:
        static bool suspend(const ThreadHandle& thread);
        static std::optional<Look> copy_from(const ThreadHandle& thread, std::span<uint8_t> room);
        static void resume(const ThreadHandle& thread);
        static Look::Place place_of(Address pc);

        Lock lock_;
    };

    explicit Interrupter(Subscriptions&) {}

    // Finds the system calls that only wait.
    static void begin(Address in_runtime);
    // A fault changes nothing for samples.
    void unblock_after_fault() const {}
    // Returns once a sample that is under way is in its queue.
    static void before_unload() { const Turn turn; }
};

} // namespace clrscope::agent
