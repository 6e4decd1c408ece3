#include "capture/launch.h"
#include "capture/recorder.h"
#include "jobs/dump_triggers.h"
#include "jobs/recording_steps.h"
#include "jobs/signals.h"
#include "support/text.h"

#include <sys/wait.h>

namespace clrscope::jobs {
namespace {

class Child {
public:
    Child(pid_t pid, const Signals& signals) : pid_(pid), signals_(&signals) {}

    bool is_running() const { return status_ < 0; }
    int status() const { return status_; }

    void handle_signals() {
        while (const auto info = signals_->take()) {
            const auto number = static_cast<int>(info->ssi_signo);
            // What the terminal sends, it sends to the program too. A hang-up may reach only us.
            if (number != SIGCHLD && (info->ssi_code != SI_KERNEL || number == SIGHUP)) {
                kill(pid_, number);
            }
        }
        int status = 0;
        if (waitpid(pid_, &status, WNOHANG) == pid_) {
            status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }

    void wait() {
        pollfd watched{signals_->fd(), POLLIN, 0};
        while (is_running()) {
            ::poll(&watched, 1, -1);
            handle_signals();
        }
    }

private:
    pid_t pid_;
    const Signals* signals_;
    int status_ = -1;
};

// Returns false if any process could not be recorded.
bool record_until_exit(Child& child, const capture::Launcher& launcher, capture::Recorder& recorder,
                       const Signals& signals, DumpTriggers& triggers) {
    bool all_recorded = true;
    const auto report_problems = [&] {
        for (const std::string& problem : recorder.take_problems()) {
            print_note(problem);
            all_recorded = false;
        }
    };
    while (child.is_running()) {
        std::array<pollfd, 2> events{
            {{signals.fd(), POLLIN, 0}, {launcher.listener().get(), POLLIN, 0}}};
        recorder.poll(events, triggers.due());
        triggers.check(recorder);
        if (events[1].revents != 0) {
            recorder.add_agent(launcher.accept_agent());
        }
        if (events[0].revents != 0) {
            child.handle_signals();
        }
        report_problems();
    }
    recorder.finish();
    report_problems();
    return all_recorded;
}

} // namespace

int run(const RecordingRequest& request, const DumpWishes& dumps,
        const std::vector<std::string>& command) {
    constexpr int kOwnFailure = 125;
    const std::string path = output_path(request, command);
    DumpTriggers triggers(dumps, request, command);
    int status = 0;
    capture::Tally tally;
    {
        // An ignored SIGCHLD, if inherited, would discard the program's status.
        static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
        const Signals signals(
            {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH});
        auto launcher = std::make_unique<capture::Launcher>(request.sampling.has(wire::kCalls));
        auto recorder = std::make_unique<capture::Recorder>(path, request.sampling, true,
                                                            request.symbols.folders);
        Child child(launcher->start(command, signals.mask_before(), triggers.variables()), signals);
        raise_descriptor_limit();
        bool all_recorded = false;
        try {
            all_recorded = record_until_exit(child, *launcher, *recorder, signals, triggers);
        } catch (const std::exception& error) {
            note("{} The program runs on, unrecorded.", error.what());
            recorder.reset();
            launcher.reset();
            child.wait();
            return kOwnFailure;
        }
        status = child.status();
        tally = recorder->tally();
        if (recorder->process_count() == 0) {
            if (all_recorded) {
                note("nothing was recorded: '{}' started no .NET process that loaded the agent. It "
                     "needs "
                     ".NET 8, 9 or 10 with diagnostics on, and the environment passed down to it.",
                     command[0]);
            }
            triggers.finish();
            return status != 0 ? status : kOwnFailure;
        }
    }
    conclude(request, path, tally);
    triggers.finish();
    return status;
}

} // namespace clrscope::jobs
