#pragma once

#include <csignal>
#include <cstdint>

using sigset_t = _sigset_t;
using greg_t = int64_t;
enum { REG_ERR = 19, REG_TRAPNO = 20, SI_KERNEL = 128 };
constexpr int SIGQUIT = 3, SIGTRAP = 5, SIGBUS = 7, SIGXCPU = 24, SIGXFSZ = 25, SIGSYS = 31;

struct mcontext_t {
    greg_t gregs[23];
};

struct ucontext_t {
    uint64_t before[5];
    mcontext_t uc_mcontext;
};

struct siginfo_t {
    int32_t si_signo, si_errno, si_code;
    void* si_addr;
};

// Windows has no signals to name.
inline const char* sigabbrev_np(int) {
    return nullptr;
}
