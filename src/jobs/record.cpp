#include "capture/recorder.h"
#include "formats/output.h"
#include "jobs/recording_steps.h"
#include "os/descriptors.h"
#include "os/line_input.h"
#include "os/signals.h"
#include "profile/process_names.h"
#include "support/text.h"
#include "target/discovery.h"

namespace clrscope::jobs {

namespace {

// Once a program has read the answer, the file has all that happened before it asked.
void answer_flush(capture::Recorder& recorder) {
    if (!recorder.catch_up()) {
        fail_on_problem(recorder);
        fail("the agent does not answer, so the recording is incomplete. The process is stopped, "
             "hung or ending.");
    }
    formats::Output out;
    out.write("flushed\n");
    out.flush();
}

// False when there will be no more.
bool obey(os::LineInput& commands, capture::Recorder& recorder) {
    for (const std::string& line : commands.read_some()) {
        if (line != "flush") {
            throw UsageError(fmt::format("--control: '{}' is no command. Send flush.", line));
        }
        answer_flush(recorder);
    }
    return commands.is_open();
}

} // namespace

void record(const RecordingRequest& request, const std::string& id_or_name,
            std::optional<Nanos> duration, bool is_controlled) {
    const os::Process target = target::choose_target(id_or_name);
    const std::string path = output_path(request, target.arguments);
    os::raise_descriptor_limit();
    capture::Tally tally;
    {
        const os::Signals signals(os::Signals::Ending);
        capture::Recorder recorder(path, request.sampling, false, request.symbols.folders);
        attach(recorder, target);
        if (!is_controlled) {
            note("recording {} (pid {}) {}", profile::program_name(target.arguments), target.pid,
                 duration ? "for " + format_time(*duration) : "until Ctrl-C");
        }

        const Nanos end = duration ? monotonic_now() + *duration : UINT64_MAX;
        os::LineInput commands;
        std::array<os::Waitable, 2> stop{{{signals.fd()}, {is_controlled ? commands.fd() : -1}}};
        while (recorder.has_agents() && monotonic_now() < end && !stop[0].is_ready) {
            recorder.poll(stop, end);
            if (stop[1].is_ready && !obey(commands, recorder)) {
                break;
            }
        }
        const bool ended = !recorder.has_agents();
        recorder.finish();
        tally = recorder.tally();
        fail_on_problem(recorder);
        recorder.file().keep();
        if (ended) {
            note("process {} has ended", target.pid);
        }
    }
    conclude(request, path, tally, !is_controlled);
}

} // namespace clrscope::jobs
