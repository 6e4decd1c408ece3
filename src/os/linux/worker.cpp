#include "os/worker.h"

#include "base/fd.h"
#include "os/files.h"
#include "os/linux/privileges.h"
#include "os/waiting.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

namespace clrscope::os {
namespace {

constexpr size_t kMostCrashes = 50;
constexpr size_t kMostHangs = 2;
constexpr uint64_t kLargestAnswer = uint64_t{4} << 30U;
constexpr size_t kReadSize = 65'536;
constexpr Nanos kPulsePeriod = 50 * kMillisecond;

enum class Outcome : uint64_t { Done, Failed, CannotStart, Privileged };

struct Header {
    Outcome outcome;
    uint64_t size;
};

// A change of user undoes the signal at the parent's death, so this comes after that.
void detach_from(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(1);
    }
    const Fd nowhere(open("/dev/null", O_RDWR));
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (nowhere.get() >= 0) {
            dup2(nowhere.get(), stream);
        }
    }
}

[[noreturn]] void be_worker(const GuardedWork& work, size_t first, int pipe, pid_t parent,
                            std::atomic<uint64_t>& pulse) {
    const auto send = [&](Outcome outcome, Bytes bytes) {
        const Header header{outcome, bytes.size()};
        if (!write_all(pipe, bytes_of_items(std::span(&header, 1))) || !write_all(pipe, bytes)) {
            _exit(1);
        }
    };
    if (const std::string failure = give_up_privileges(); !failure.empty()) {
        send(Outcome::Privileged, bytes_of(failure));
        _exit(1);
    }
    detach_from(parent);
    try {
        work.prepare(pulse);
    } catch (const std::exception& error) {
        send(Outcome::CannotStart, bytes_of(error.what()));
        _exit(1);
    }
    send(Outcome::Done, {});
    for (size_t job = first; job < work.count; ++job) {
        try {
            ByteWriter answer;
            work.answer(job, answer);
            send(Outcome::Done, answer.bytes());
        } catch (const std::exception& error) {
            send(Outcome::Failed, bytes_of(error.what()));
        }
    }
    _exit(0);
}

class Worker {
public:
    Worker(const GuardedWork& work, size_t first) : patience_(work.patience) {
        void* shared = mmap(nullptr, sizeof *pulse_, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        std::array<int, 2> ends{};
        if (shared == MAP_FAILED || pipe2(ends.data(), O_CLOEXEC) != 0) {
            fail("cannot start a worker process: {}.", errno_text());
        }
        pulse_ = new (shared) std::atomic<uint64_t>(0);
        pipe_.reset(ends[0]);
        const Fd write_end(ends[1]);
        const pid_t parent = getpid();
        if (pid_ = fork(); pid_ < 0) {
            fail("cannot start a worker process: {}.", errno_text());
        }
        if (pid_ == 0) {
            pipe_.reset();
            be_worker(work, first, write_end.get(), parent, *pulse_);
        }
    }
    ~Worker() {
        waitpid(pid_, nullptr, kill(pid_, SIGKILL) == 0 ? 0 : WNOHANG);
        munmap(pulse_, sizeof *pulse_);
    }

    // Nothing if it has crashed or hung.
    std::optional<std::pair<Outcome, Bytes>> next() {
        const auto start = take(sizeof(Header));
        const auto header = ByteReader(start.value_or(Bytes())).fixed<Header>();
        const auto body = start && header.size <= kLargestAnswer ? take(header.size) : std::nullopt;
        return body ? std::optional(std::pair(header.outcome, *body)) : std::nullopt;
    }

    bool has_hung() const { return has_hung_; }

private:
    std::optional<Bytes> take(size_t size) {
        if (buffer_.size() - taken_ < size) {
            buffer_.erase(0, std::exchange(taken_, 0));
        }
        while (buffer_.size() - taken_ < size) {
            if (!receive()) {
                return std::nullopt;
            }
        }
        return bytes_of(buffer_).subspan(std::exchange(taken_, taken_ + size), size);
    }

    // Counted in short waits, so that time in which clrscope itself was stopped is no hang.
    bool receive() {
        uint64_t beats = pulse_->load();
        for (Nanos quiet = 0; !wait_readable(pipe_, monotonic_now() + kPulsePeriod);) {
            const uint64_t before = std::exchange(beats, pulse_->load());
            quiet = beats == before ? quiet + kPulsePeriod : 0;
            if (quiet >= patience_) {
                has_hung_ = true;
                return false;
            }
        }
        std::array<char, kReadSize> bytes; // NOLINT(cppcoreguidelines-pro-type-member-init)
        const ssize_t got = read(pipe_.get(), bytes.data(), bytes.size());
        buffer_.append(bytes.data(), static_cast<size_t>(std::max<ssize_t>(got, 0)));
        return got > 0;
    }

    Nanos patience_;
    std::atomic<uint64_t>* pulse_ = nullptr;
    pid_t pid_ = 0;
    Fd pipe_;
    std::string buffer_;
    size_t taken_ = 0;
    bool has_hung_ = false;
};

void check_unprivileged(const std::optional<std::pair<Outcome, Bytes>>& first) {
    if (first && first->first == Outcome::Privileged) {
        throw CannotDropPrivileges(
            fmt::format("the runtime's DAC (data-access library) is code from the target, which "
                        "clrscope runs only without privileges, and {}. Give clrscope CAP_SETUID "
                        "and CAP_SETGID, or run it as another user than root.",
                        text_of(first->second)));
    }
}

} // namespace

std::string run_guarded(const GuardedWork& work) {
    std::string trouble;
    const auto remember = [&](std::string_view text) {
        trouble = trouble.empty() ? text : trouble;
    };
    size_t crashes = 0;
    size_t hangs = 0;
    for (size_t job = 0; job < work.count && crashes < kMostCrashes && hangs < kMostHangs; ++job) {
        Worker worker(work, job);
        auto result = worker.next();
        check_unprivileged(result);
        const bool started = result && result->first == Outcome::Done;
        for (; started && job < work.count && (result = worker.next()); ++job) {
            if (result->first == Outcome::Done) {
                work.take(job, result->second);
            } else {
                remember(text_of(result->second));
            }
        }
        if (!result) {
            ++(worker.has_hung() ? hangs : crashes);
            remember(worker.has_hung() ? "it hung for " + format_time(work.patience)
                                       : "it crashed");
        }
        if (!started) {
            return result ? std::string(text_of(result->second)) : trouble;
        }
    }
    return trouble;
}

} // namespace clrscope::os
