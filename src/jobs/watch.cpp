#include "jobs/watch.h"

#include "jobs/watching/finder.h"
#include "jobs/watching/watched.h"
#include "os/descriptors.h"
#include "os/own_process.h"
#include "os/signals.h"
#include "os/waiting.h"
#include "support/environment.h"
#include "support/text.h"

namespace clrscope::jobs {
namespace {

constexpr Nanos kLookInterval = kSecond;
constexpr Nanos kTidyInterval = 10 * kSecond;
constexpr Nanos kLastSendLimit = 10 * kSecond;

std::string own_folder() {
    const std::string state = own_variable("XDG_STATE_HOME").value_or("");
    return (state.starts_with('/') ? state : own_variable("HOME").value_or(".") + "/.local/state") +
           "/clrscope";
}

void complete(WatchRequest& request) {
    capture::Sampling& what = request.sampling;
    what.is_continuous = true;
    what.flagged |= what.features() & wire::kCpu;
    for (const Trigger& trigger : request.triggers) {
        what.flagged |= trigger.kind == Trigger::Pause ? wire::kGc : 0;
        what.flagged |= trigger.kind == Trigger::Starvation ? wire::kWall : 0;
    }
    request.folder = request.folder.empty() ? own_folder() : request.folder;
}

// Its threads are stopped however it ends.
class WatchedProcesses {
public:
    WatchedProcesses(const WatchRequest& request, Archive& archive)
        : request_(&request), archive_(&archive), finder_(request.patterns) {}
    ~WatchedProcesses() { stop_.set(); }

    void look() {
        std::erase_if(watched_, [](const Watched& each) { return each.is_done(); });
        for (os::Process& target : finder_.look()) {
            watched_.emplace_back(*request_, *archive_, stop_.fd(), std::move(target));
        }
    }

private:
    const WatchRequest* request_;
    Archive* archive_;
    ProcessFinder finder_;
    os::Event stop_;
    std::list<Watched> watched_;
};

} // namespace

void watch(WatchRequest request) {
    complete(request);
    os::raise_descriptor_limit();
    os::limit_allocator_arenas();
    const os::Signals signals(os::Signals::Ending);
    Archive archive(request);
    for (const std::filesystem::path& journal : archive.layout().open_journals()) {
        archive.close(journal);
    }
    note("keeping up to {} in {}, {}", format_bytes(request.size), request.folder,
         request.duration ? "for " + format_time(*request.duration) : "until Ctrl-C");
    const Nanos end = request.duration ? monotonic_now() + *request.duration : UINT64_MAX;
    {
        WatchedProcesses processes(request, archive);
        os::Waitable stop{signals.fd()};
        for (Nanos tidy = 0; monotonic_now() < end && !stop.is_ready;) {
            processes.look();
            if (monotonic_now() >= tidy) {
                tidy = monotonic_now() + kTidyInterval;
                archive.trim();
                os::release_free_memory();
            }
            os::wait_for_any({&stop, 1}, std::min(monotonic_now() + kLookInterval, end));
        }
    }
    archive.trim();
    archive.drain(monotonic_now() + kLastSendLimit);
    note("next: clrscope report {} --since 10m", request.folder);
}

} // namespace clrscope::jobs
