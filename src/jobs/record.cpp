#include "capture/attach.h"
#include "capture/discovery.h"
#include "capture/recorder.h"
#include "jobs/recording_steps.h"
#include "jobs/signals.h"
#include "profile/process_names.h"
#include "support/text.h"

namespace clrscope::jobs {
namespace {

constexpr Nanos kStartLimit = 3 * kSecond;

void fail_on_problem(capture::Recorder& recorder) {
    if (const auto problems = recorder.take_problems(); !problems.empty()) {
        throw Error(problems.front());
    }
}

void start(capture::Recorder& recorder, const capture::Target& target) {
    recorder.add_agent(capture::connect_to_agent(target));
    const Nanos deadline = monotonic_now() + kStartLimit;
    while (recorder.process_count() == 0 && recorder.has_agents() && monotonic_now() < deadline) {
        recorder.poll({}, deadline);
    }
    fail_on_problem(recorder);
    if (recorder.process_count() == 0) {
        fail("the agent in process {} does not answer: the process is stopped, hung or ending. "
             "Continue it (kill -CONT) or restart it, and try again.",
             target.pid);
    }
}

} // namespace

void record(const RecordingRequest& request, const std::string& id_or_name,
            std::optional<Nanos> duration) {
    const capture::Target target = capture::choose_target(id_or_name);
    const std::string path = output_path(request, target.arguments);
    raise_descriptor_limit();
    capture::Tally tally;
    {
        const Signals signals({SIGINT, SIGTERM, SIGHUP});
        capture::Recorder recorder(path, request.sampling, false, request.symbols.folders);
        start(recorder, target);
        note("recording {} (pid {}) {}", profile::program_name(target.arguments), target.pid,
             duration ? "for " + format_time(*duration) : "until Ctrl-C");

        const Nanos end = duration ? monotonic_now() + *duration : UINT64_MAX;
        std::array<pollfd, 1> stop{{{signals.fd(), POLLIN, 0}}};
        while (recorder.has_agents() && monotonic_now() < end && stop[0].revents == 0) {
            recorder.poll(stop, end);
        }
        const bool ended = !recorder.has_agents();
        recorder.finish();
        tally = recorder.tally();
        fail_on_problem(recorder);
        if (ended) {
            note("process {} has ended", target.pid);
        }
    }
    conclude(request, path, tally);
}

} // namespace clrscope::jobs
