#include "inspect/live_image.h"
#include "support/text.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <filesystem>
#include <future>
#include <set>

namespace clrscope::inspect {
namespace {

// A thread that sleeps deep in the kernel stops before it runs the program again.
constexpr Nanos kStopLimit = kSecond;
constexpr auto kPollPause = std::chrono::microseconds(200);

[[noreturn]] void reject_trace(const capture::Target& target, int cause) {
    throw CannotStop(fmt::format(
        "cannot stop process {}: {}. End any debugger on it, and run clrscope as root or with "
        "CAP_SYS_PTRACE (see kernel.yama.ptrace_scope).",
        target.pid, errno_text(cause)));
}

// A signal that the thread was about to take stays with it, since the stop is not consumed.
void wait_for_stop(pid_t tid, Nanos deadline) {
    siginfo_t info{};
    while (waitid(P_PID, static_cast<id_t>(tid), &info,
                  WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           info.si_pid == 0 && monotonic_now() < deadline) {
        std::this_thread::sleep_for(kPollPause);
    }
}

std::vector<pid_t> interrupt_new_threads(const capture::Target& target, std::set<pid_t>& known) {
    std::vector<pid_t> added;
    std::error_code error;
    for (std::filesystem::directory_iterator item(target.proc_path("task"), error);
         item != end(item); item.increment(error)) {
        const pid_t tid = std::stoi(item->path().filename());
        if (!known.insert(tid).second) {
            continue;
        }
        if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
            ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
            added.push_back(tid);
        } else if (tid == target.pid) {
            reject_trace(target, errno);
        }
    }
    return added;
}

std::vector<formats::ThreadRegisters> stop_threads(const capture::Target& target) {
    std::vector<formats::ThreadRegisters> threads;
    std::set<pid_t> known;
    // Until it has stopped, a thread can start another.
    for (std::vector<pid_t> added; !(added = interrupt_new_threads(target, known)).empty();) {
        const Nanos deadline = monotonic_now() + kStopLimit;
        for (const pid_t tid : added) {
            wait_for_stop(tid, deadline);
            formats::ThreadRegisters thread = identify_thread(target, tid);
            iovec room{&thread.registers, sizeof thread.registers};
            if (ptrace(PTRACE_GETREGSET, tid, long{NT_PRSTATUS}, &room) == 0) {
                threads.push_back(thread);
            }
        }
    }
    return threads;
}

// The tracer is a thread of its own. When that ends, however it ends, the kernel lets every thread
// go, also one that has not stopped yet.
class StoppedImage final : public Image {
public:
    explicit StoppedImage(const capture::Target& target) : pid_(target.pid) {
        Fd file(open(target.proc_path("mem").c_str(), O_RDONLY | O_CLOEXEC));
        if (!file) {
            reject_trace(target, errno);
        }
        memory = std::make_shared<FileMemory>(std::move(file));
        origin.source = heap::Source::Stop;
        std::packaged_task stop([&] { return stop_threads(target); });
        auto stopped = stop.get_future();
        tracer_ =
            std::jthread([stop = std::move(stop), released = release_.get_future()]() mutable {
                stop();
                released.wait();
            });
        threads = stopped.get();
    }

    void check_still_there() const override {
        if (!memory->get<uint8_t>(runtime_base)) {
            fail("process {} ended while it was being read.", pid_);
        }
    }

private:
    pid_t pid_;
    std::jthread tracer_;
    std::promise<void> release_; // by its end, which comes before the tracer is joined
};

} // namespace

formats::ThreadRegisters identify_thread(const capture::Target& target, pid_t tid) {
    const auto own_file = [&](std::string_view name) {
        return read_file(target.proc_path(fmt::format("task/{}/{}", tid, name))).value_or("");
    };
    const std::string status = own_file("status");
    const std::string name = own_file("comm");
    const size_t line = status.find("\nNSpid:");
    return {static_cast<uint32_t>(
                line == std::string::npos
                    ? tid
                    : std::stoi(status.substr(status.rfind('\t', status.find('\n', line + 1))))),
            {},
            name.substr(0, name.rfind('\n'))};
}

std::unique_ptr<Image> stop_process(const capture::Target& target) {
    return std::make_unique<StoppedImage>(target);
}

} // namespace clrscope::inspect
