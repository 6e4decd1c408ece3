#pragma once

#include "capture/target.h"
#include "formats/elf_core.h"

#include <atomic>
#include <thread>

namespace clrscope::inspect {

// Keeps all threads of a process stopped for as long as it lives, but only while clrscope shows
// signs of life, and for no longer than `longest_hold`. When a tracer ends, however it ends, the
// kernel lets every thread go, also one that has not stopped yet.
class Tracer {
public:
    // Throws CannotStop or HoldBroken.
    explicit Tracer(const capture::Target& target);

    const std::vector<formats::ThreadRegisters>& threads() const { return threads_; }
    // Throws HoldBroken unless the process has been stopped all the time until now.
    void check() const;

private:
    struct Child {
        Child() = default;
        Child(const Child&) = delete;
        Child& operator=(const Child&) = delete;
        ~Child();

        pid_t pid = 0;
    };

    void start(const capture::Target& target, Fd far_end);
    void receive(void* into, size_t size) const;
    [[noreturn]] void reject_break() const;

    pid_t pid_;
    Nanos limit_;
    Nanos deadline_;
    std::atomic<Nanos> last_heartbeat_{0}; // that the tracer was there for
    std::vector<formats::ThreadRegisters> threads_;
    // They end in the opposite order: a closed socket is what ends the tracing thread.
    Child child_;
    std::jthread thread_;
    Fd socket_;
    std::jthread heartbeat_;
};

} // namespace clrscope::inspect
