#include "os/stopped_process.h"

#include "os/windows/system.h"

#include <condition_variable>
#include <future>
#include <thread>
#include <winternl.h>

namespace clrscope::os {

namespace {

// A debugger's end kills its processes unless it says otherwise, which it can only once it has
// tried to attach to one. So it first tries an id that no process has.
bool spare_processes_at_own_end() {
    constexpr DWORD kNoProcess = 0xFFFF'FFF0;
    DebugActiveProcess(kNoProcess);
    return DebugSetProcessKillOnExit(FALSE) != 0;
}

// The program's exceptions go on to the program. True for the breakpoint that ends an attach.
bool pass_on(const DEBUG_EVENT& event) {
    const DWORD kind = event.dwDebugEventCode;
    const OwnedHandle file(kind == CREATE_PROCESS_DEBUG_EVENT ? event.u.CreateProcessInfo.hFile
                           : kind == LOAD_DLL_DEBUG_EVENT     ? event.u.LoadDll.hFile
                                                              : nullptr);
    const DWORD code =
        kind == EXCEPTION_DEBUG_EVENT ? event.u.Exception.ExceptionRecord.ExceptionCode : 0;
    // Only a debugger's presence makes an exception of closing a bad handle.
    const bool is_programs =
        code != 0 && code != EXCEPTION_BREAKPOINT && code != EXCEPTION_INVALID_HANDLE;
    ContinueDebugEvent(event.dwProcessId, event.dwThreadId,
                       is_programs ? DBG_EXCEPTION_NOT_HANDLED : DBG_CONTINUE);
    return code == EXCEPTION_BREAKPOINT;
}

Address block_of(HANDLE thread) {
    std::array<Address, 6> basics{}; // its exit status, and then that address
    NtQueryInformationThread(thread, ThreadBasicInformation, basics.data(), sizeof basics, nullptr);
    return basics[1];
}

user_regs_struct registers_in(const CONTEXT& own) {
    return {own.R15,    own.R14, own.R13,   own.R12, own.Rbp, own.Rbx, own.R11, own.R10, own.R9,
            own.R8,     own.Rax, own.Rcx,   own.Rdx, own.Rsi, own.Rdi, 0,       own.Rip, own.SegCs,
            own.EFlags, own.Rsp, own.SegSs, 0,       0,       0,       0,       0,       0};
}

// In the order of their start, and without the one that Windows has made to reach a breakpoint.
std::vector<ThreadRegisters> threads_of(const Process& target, const std::vector<pid_t>& before) {
    std::vector<ThreadRegisters> threads;
    for (const pid_t tid : target.thread_ids()) {
        const OwnedHandle thread(
            OpenThread(THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION, FALSE, tid));
        CONTEXT context{};
        context.ContextFlags = CONTEXT_CONTROL | CONTEXT_INTEGER;
        // A thread that has not run yet has its function in rcx.
        if (GetThreadContext(thread.handle(), &context) == 0 ||
            (std::ranges::count(before, tid) == 0 &&
             context.Rcx == reinterpret_cast<Address>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                                                     "DbgUiRemoteBreakin")))) {
            continue;
        }
        threads.push_back({static_cast<uint32_t>(tid), registers_in(context),
                           target.thread_name(tid), block_of(thread.handle())});
    }
    return threads;
}

// All threads stand still while a debugger has not answered an event, and the system lets them go
// on when that debugger ends. Threads that were suspended one by one would stay so.
class DebuggedProcess final : public StoppedProcess {
public:
    explicit DebuggedProcess(const Process& target) : target_(target) {
        memory = std::make_shared<ProcessMemory>(target);
        std::promise<std::string> stopped;
        std::future<std::string> refusal = stopped.get_future();
        debugger_ = std::jthread([this, stopped = std::move(stopped)](
                                     const std::stop_token& stop) mutable { hold(stop, stopped); });
        if (const std::string cause = refusal.get(); !cause.empty()) {
            throw CannotStop(fmt::format("cannot stop process {}: {}", target.pid, cause));
        }
    }

    void check() const override {
        if (const Nanos time = released_at_; time != 0) {
            throw HoldBroken(
                fmt::format(
                    "process {} was resumed before it had been read, since that took too long. "
                    "Take a dump with `clrscope dump capture`, and read that.",
                    target_.pid),
                time);
        }
    }

private:
    // Only the thread that has attached can answer events.
    void hold(const std::stop_token& stop, std::promise<std::string>& stopped) {
        constexpr DWORD kAttachLimit = 10'000;
        constexpr DWORD kLongestGap = 200;
        const std::vector<pid_t> before = target_.thread_ids();
        if (!spare_processes_at_own_end()) {
            return stopped.set_value(
                "Windows would end it together with clrscope. Take a dump with Task Manager.");
        }
        if (!target_.is_alive() || DebugActiveProcess(target_.pid) == 0) {
            return stopped.set_value("it has ended, a debugger is attached to it, or it has more "
                                     "rights than clrscope. Detach "
                                     "that debugger, or run clrscope as it runs.");
        }
        // This time is the documented one.
        DebugSetProcessKillOnExit(FALSE);
        DEBUG_EVENT event{};
        const bool is_held = WaitForDebugEvent(&event, kAttachLimit) != 0;
        threads = threads_of(target_, before);
        stopped.set_value(is_held && !threads.empty() ? "" : "it is ending.");
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(
            lock, stop, std::chrono::nanoseconds(longest_hold(target_)), [] { return false; });
        released_at_ = monotonic_now();
        for (bool has_event = is_held, is_attached = false; has_event;) {
            is_attached = pass_on(event) || is_attached;
            has_event = elapsed(released_at_, monotonic_now()) < kSecond &&
                        WaitForDebugEvent(&event, is_attached ? 0 : kLongestGap) != 0;
        }
        DebugActiveProcessStop(target_.pid);
    }

    Process target_;
    std::atomic<Nanos> released_at_{0};
    std::jthread debugger_;
};

} // namespace

std::unique_ptr<StoppedProcess> stop_process(const Process& target) {
    return std::make_unique<DebuggedProcess>(target);
}

} // namespace clrscope::os
