#include "os/stopped_process.h"

#include <gtest/gtest.h>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

namespace clrscope::os {
namespace {

int g_answers = -1;

void tell_whether_in_a_fault(int) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    const char answer = sigismember(&blocked, SIGSEGV) == 1 ? 'f' : '-';
    [[maybe_unused]] const ssize_t written = write(g_answers, &answer, 1);
}

// All but one of its threads have the signal mask of a fault's handler. It tells its id first, and
// ends when `lifeline` is closed.
[[noreturn]] void be_faulting_process(int answers, int lifeline) {
    g_answers = answers;
    static_cast<void>(signal(SIGUSR1, tell_whether_in_a_fault));
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    const auto wait_for_the_end = [lifeline] {
        char byte = 0;
        _exit(read(lifeline, &byte, 1) == 0 ? 0 : 1);
    };
    for (int count = 0; count < 16; ++count) {
        pthread_sigmask(count == 8 ? SIG_UNBLOCK : SIG_BLOCK, &faults, nullptr);
        std::thread(wait_for_the_end).detach();
    }
    const pid_t own = getpid();
    [[maybe_unused]] const ssize_t written = write(answers, &own, sizeof own);
    wait_for_the_end();
    _exit(1);
}

// The tracer of a descendant is a thread, and that of any other process is a process.
class StoppedProcessTest : public testing::TestWithParam<bool> {};

TEST_P(StoppedProcessTest, ASignalFromTheTimeOfTheStopDoesNotInterruptAFault) {
    const bool is_descendant = GetParam();
    std::array<int, 2> answers{};
    std::array<int, 2> lifeline{};
    ASSERT_EQ(pipe(answers.data()) | pipe(lifeline.data()), 0);
    const pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        if (is_descendant || fork() == 0) {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            be_faulting_process(answers[1], lifeline[0]);
        }
        _exit(0);
    }
    const std::array<Fd, 3> ends{Fd(answers[0]), Fd(answers[1]), Fd(lifeline[0])};
    Fd end_of_life(lifeline[1]);
    if (!is_descendant) {
        waitpid(child, nullptr, 0);
    }
    pid_t pid = 0;
    ASSERT_EQ(read(answers[0], &pid, sizeof pid), sizeof pid);
    const Process target = Process::find(pid).value_or(Process());
    std::string takers(20, '?');
    for (char& taker : takers) {
        {
            const auto stopped = stop_process(target);
            kill(pid, SIGUSR1);
        }
        ASSERT_EQ(read(answers[0], &taker, 1), 1);
    }
    EXPECT_EQ(takers, std::string(takers.size(), '-'));
    end_of_life.reset();
    waitpid(child, nullptr, 0);
}

INSTANTIATE_TEST_SUITE_P(Tracers, StoppedProcessTest, testing::Bool());

} // namespace
} // namespace clrscope::os
