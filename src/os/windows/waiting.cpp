// All that is waited for is a pipe. Windows cannot wait for one without reading it, so it is asked
// in turns.

#include "os/waiting.h"

#include "base/bytes.h"
#include "base/sync.h"
#include "os/files.h"
#include "os/signals.h"
#include "os/windows/system.h"

#include <thread>

namespace clrscope::os {
namespace {

const Pipe& signal_pipe() {
    static const Pipe& pipe = *new Pipe();
    return pipe;
}

bool is_ready(const Waitable& pipe) {
    DWORD size = 0;
    // Only a write tells that a reader has gone.
    return pipe.fd >= 0 && pipe.for_input &&
           (PeekNamedPipe(handle_of(pipe.fd), nullptr, 0, nullptr, &size, nullptr) == 0 ||
            size != 0);
}

// On a thread of its own. After Ctrl-C or Ctrl-Break the process goes on. After the others, Windows
// ends it when this returns.
BOOL WINAPI on_console_event(DWORD event) {
    write_all(signal_pipe().writing.get(), bytes_of("!"));
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        Sleep(INFINITE);
    }
    return TRUE;
}

} // namespace

void wait_for_any(std::span<Waitable> all, Nanos deadline) {
    constexpr DWORD kLongestTurn = 50;
    for (DWORD turn = 1;; turn = std::min(turn + 1, kLongestTurn)) {
        for (Waitable& each : all) {
            each.is_ready = is_ready(each);
        }
        const Nanos left = elapsed(monotonic_now(), deadline);
        if (left == 0 || std::ranges::any_of(all, &Waitable::is_ready)) {
            return;
        }
        sleep_for(std::min(turn * kMillisecond, left));
    }
}

bool wait_readable(const Fd& file, Nanos deadline) {
    Waitable one{file.get()};
    wait_for_any({&one, 1}, deadline);
    return one.is_ready;
}

// It may be a console or a file.
int waitable_input() {
    static const int reading = [] {
        Pipe pipe;
        std::thread([to = std::move(pipe.writing)] {
            std::array<uint8_t, 16'384> bytes{};
            for (DWORD size = 0; ReadFile(handle_of(STDIN_FILENO), bytes.data(), bytes.size(),
                                          &size, nullptr) != 0 &&
                                 size != 0 && write_all(to.get(), Bytes(bytes).first(size));) {
            }
        }).detach();
        return pipe.reading.release();
    }();
    return reading;
}

Signals::Signals(Set) : fd_(duplicate(signal_pipe().reading)) {
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

Signals::~Signals() {
    SetConsoleCtrlHandler(on_console_event, FALSE);
}

std::optional<Signal> Signals::take() const {
    char mark = 0;
    return is_ready({fd()}) && read(fd(), &mark, 1) == 1
               ? std::optional(Signal{mark == '!' ? SIGINT : 0, true})
               : std::nullopt;
}

void announce_end_of_child() {
    write_all(signal_pipe().writing.get(), bytes_of("."));
}

// Windows has no Ctrl-Z.
DeferredSuspension::DeferredSuspension() = default;
DeferredSuspension::~DeferredSuspension() = default;

Event::Event() {
    Pipe pipe;
    fd_ = std::move(pipe.reading);
    writing_ = std::move(pipe.writing);
}

void Event::set() const {
    if (!is_ready({fd_.get()})) {
        write_all(writing_.get(), bytes_of("!"));
    }
}

void end_if_reader_has_gone() {
    if (const DWORD error = GetLastError();
        error == ERROR_NO_DATA || error == ERROR_BROKEN_PIPE || error == ERROR_PIPE_NOT_CONNECTED) {
        _exit(0);
    }
}

// The handler has a thread of its own.
void keep_signals_from_this_thread() {}

} // namespace clrscope::os
