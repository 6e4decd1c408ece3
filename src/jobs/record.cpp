#include "capture/recorder.h"
#include "jobs/recording_steps.h"
#include "os/descriptors.h"
#include "os/signals.h"
#include "profile/process_names.h"
#include "support/text.h"
#include "target/discovery.h"

namespace clrscope::jobs {

void record(const RecordingRequest& request, const std::string& id_or_name,
            std::optional<Nanos> duration) {
    const os::Process target = target::choose_target(id_or_name);
    const std::string path = output_path(request, target.arguments);
    os::raise_descriptor_limit();
    capture::Tally tally;
    {
        const os::Signals signals(os::Signals::Ending);
        capture::Recorder recorder(path, request.sampling, false, request.symbols.folders);
        attach(recorder, target);
        note("recording {} (pid {}) {}", profile::program_name(target.arguments), target.pid,
             duration ? "for " + format_time(*duration) : "until Ctrl-C");

        const Nanos end = duration ? monotonic_now() + *duration : UINT64_MAX;
        std::array<os::Waitable, 1> stop{{{signals.fd()}}};
        while (recorder.has_agents() && monotonic_now() < end && !stop[0].is_ready) {
            recorder.poll(stop, end);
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
    conclude(request, path, tally);
}

} // namespace clrscope::jobs
