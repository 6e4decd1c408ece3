#include "capture/recorder.h"
#include "clr/versions.h"
#include "jobs/dump_triggers.h"
#include "jobs/recording_steps.h"
#include "os/child.h"
#include "os/descriptors.h"
#include "support/error.h"
#include "support/text.h"
#include "target/launch.h"

namespace clrscope::jobs {
namespace {

// Returns false if any process could not be recorded.
bool record_until_exit(os::Child& child, const target::Launcher& launcher,
                       capture::Recorder& recorder, const os::Signals& signals,
                       DumpTriggers& triggers) {
    bool all_recorded = true;
    const auto report_problems = [&] {
        for (const std::string& problem : recorder.take_problems()) {
            print_note(problem);
            all_recorded = false;
        }
    };
    while (child.is_running()) {
        std::array<os::Waitable, 2> events{{{signals.fd()}, {launcher.listener().fd().get()}}};
        recorder.poll(events, triggers.due());
        triggers.check(recorder);
        if (events[1].is_ready) {
            recorder.add_agent(launcher.listener().accept());
        }
        if (events[0].is_ready) {
            child.handle_signals();
        }
        report_problems();
    }
    recorder.finish();
    report_problems();
    return all_recorded;
}

} // namespace

int run(const RecordingRequest& request, const DumpConditions& dumps,
        const std::vector<std::string>& command) {
    os::check_own_descriptors();
    const std::string path = output_path(request, command);
    DumpTriggers triggers(dumps, request, command);
    int status = 0;
    capture::Tally tally;
    {
        const os::Signals signals(os::Signals::ForChild);
        using enum target::Launcher::MainSlot;
        auto launcher = std::make_unique<target::Launcher>(
            request.sampling.has(wire::kCalls)                               ? Needed
            : request.sampling.has(wire::kIo | wire::kAwaits | wire::kTests) ? IfFree
                                                                             : Unwanted);
        auto recorder = std::make_unique<capture::Recorder>(path, request.sampling, true,
                                                            request.symbols.folders);
        if (recorder->file().shares(STDOUT_FILENO)) {
            fail("the program's output goes to {} too, and would corrupt the recording. Name a "
                 "file with -o.",
                 path);
        }
        os::Child child = launcher->start(command, signals, triggers.variables());
        os::raise_descriptor_limit();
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
                     "needs {} with diagnostics on, and the environment passed down to it. A "
                     "program compiled with NativeAOT takes no profiler: use `perf record -g`.",
                     command[0], clr::supported_versions().view());
            }
            triggers.finish();
            return status != 0 ? status : kOwnFailure;
        }
        recorder->file().keep();
    }
    conclude(request, path, tally);
    triggers.finish();
    return status;
}

} // namespace clrscope::jobs
