#include "agent/system/interrupter.h"

#include "agent/linux/proc_file.h"

#include <dlfcn.h>

namespace clrscope::agent {
namespace {

struct sigaction action_of(int number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    return action;
}

bool is_handled_by(int number, SignalHandler handler) {
    return number != 0 && action_of(number).sa_sigaction == handler;
}

// An agent of another release passes on what is not its own.
bool is_runtimes_or_agents(const struct sigaction& action, Address in_runtime) {
    Dl_info owner{};
    Dl_info runtime{};
    return (action.sa_flags & SA_SIGINFO) != 0 &&
           dladdr(reinterpret_cast<void*>(action.sa_sigaction), &owner) != 0 &&
           dladdr(pointer_to(in_runtime), &runtime) != 0 &&
           (owner.dli_fbase == runtime.dli_fbase ||
            base_name(owner.dli_fname).find("clrscope") != std::string_view::npos);
}

// Programs count their signals from either end of the range, so this starts in the middle. One
// that is read with sigwait has no handler either, but is blocked in the first thread.
int take_free_signal(int flags) {
    const uint64_t blocked = TaskStatus(getpid()).number_after("SigBlk:", 16);
    struct sigaction action{};
    action.sa_sigaction = own_signal_handler();
    action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
    sigfillset(&action.sa_mask);
    const int count = SIGRTMAX - SIGRTMIN;
    for (int step = 0; step < count; ++step) {
        const int number = SIGRTMIN + 1 + (count / 2 + step) % count;
        if (((blocked >> (number - 1U)) & 1U) == 0 && action_of(number).sa_handler == SIG_DFL &&
            sigaction(number, &action, nullptr) == 0) {
            return number;
        }
    }
    return 0;
}

void block_during_faults(int number) {
    struct sigaction action = action_of(SIGSEGV);
    if ((action.sa_flags & SA_ONSTACK) != 0 && sigismember(&action.sa_mask, number) == 0) {
        sigaddset(&action.sa_mask, number);
        sigaction(SIGSEGV, &action, nullptr);
    }
}

} // namespace

void Interrupter::begin(Address in_runtime) {
    prepare_handlers();
    struct sigaction action = action_of(SIGRTMIN);
    if (is_runtimes_or_agents(action, in_runtime)) {
        usual_handler_ = action.sa_sigaction = shared_signal_handler(action);
        action.sa_flags |= SA_RESTART;
        numbers_.usual = sigaction(SIGRTMIN, &action, nullptr) == 0 ? SIGRTMIN : 0;
    }
}

void Interrupter::replace_usual(const Lock&) {
    usual_handler_ = own_signal_handler();
    numbers_.usual = subscriptions_->keep_on(clr::kMonitorExceptions) ? take_free_signal(0) : 0;
    replacement_ = numbers_.usual;
}

Interrupter::Numbers Interrupter::check(bool with_signal_stack) {
    const Lock lock(mutex_);
    if (!is_handled_by(numbers_.usual, usual_handler_)) {
        replace_usual(lock);
    }
    if (replacement_ != 0) {
        block_during_faults(replacement_);
    }
    if ((with_signal_stack || numbers_.on_signal_stack != 0) &&
        !is_handled_by(numbers_.on_signal_stack, own_signal_handler())) {
        numbers_.on_signal_stack = take_free_signal(SA_ONSTACK);
    }
    return numbers_;
}

void Interrupter::unblock_after_fault() const {
    if (const int number = replacement_.load(std::memory_order_relaxed); number != 0) {
        sigset_t own;
        sigemptyset(&own);
        sigaddset(&own, number);
        pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
    }
}

} // namespace clrscope::agent
