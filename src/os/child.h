#pragma once

#include "os/process.h"
#include "os/signals.h"

namespace clrscope::os {

// A program that this process has started, and that gets its signals.
class Child {
public:
    // `signals` are those `ForChild`. It gets `variables` over those of this process.
    Child(const std::vector<std::string>& command, const Variables& variables,
          const Signals& signals);

    bool is_running() const { return !status_; }
    // 128 + N for signal N.
    int status() const { return status_.value_or(0); }
    void handle_signals();
    void wait();

private:
    pid_t pid_;
    const Signals* signals_;
    std::optional<int> status_;
};

// A program that runs beside this process, with signals of its own.
class BackgroundChild {
public:
    explicit BackgroundChild(const std::vector<std::string>& command);

    bool has_ended() const;
    void wait() const;

private:
    pid_t pid_;
};

// A program without input, whose output is kept. One that outlives this is asked to end.
class CapturedChild {
public:
    explicit CapturedChild(const std::vector<std::string>& command);
    CapturedChild(const CapturedChild&) = delete;
    CapturedChild& operator=(const CapturedChild&) = delete;
    ~CapturedChild();

    // Nothing while it runs. 128 + N for signal N.
    std::optional<int> status();
    void ask_to_end() const;
    // Nothing if there is more than `most`.
    std::optional<std::string> output(size_t most) const;
    std::optional<std::string> messages(size_t most) const;

private:
    Fd output_;
    Fd messages_;
    pid_t pid_ = 0;
    std::optional<int> status_;
};

[[noreturn]] void reject_command(const std::string& program, int error);

// For a child that will have the agent, from the moment it starts.
void ignore_sampling_signal();

// False if there is no browser to open it in.
bool open_browser(const std::string& address, const Signals& signals);

} // namespace clrscope::os
