#include "jobs/watching/watched.h"

#include "jobs/recording_steps.h"
#include "profile/process_names.h"
#include "support/text.h"

#include <random>

namespace clrscope::jobs {
namespace {

// A session's tables and its journal only grow, so the agent then gets a new one.
constexpr Nanos kLongestSession = 3600 * kSecond;
constexpr size_t kMostRows = 400'000;
constexpr uint64_t kLargestJournal = 16'000'000;
constexpr uint64_t kLeastJournalLimit = 32'000;
constexpr uint64_t kJournalsInWindow = 100;

constexpr Nanos kFirstRetry = kSecond;
constexpr Nanos kLongestRetry = 60 * kSecond;

// Cuts fall on whole multiples by the clock, so that a round time is the end of a segment.
Nanos next_cut(Nanos period) {
    const Nanos wait = period - read_clock(CLOCK_REALTIME) % period;
    return monotonic_now() + wait + (wait < period / 10 ? period : 0);
}

} // namespace

Watched::Watched(const WatchRequest& request, Archive& archive, const Fd& stop, os::Process target)
    : request_(&request), archive_(&archive), stop_(&stop), target_(std::move(target)),
      name_(fmt::format("{} (pid {})", profile::program_name(target_.arguments), target_.pid)),
      labels_(labels_for(target_, request)), alarms_(request, target_), thread_([this] {
          work();
          is_done_ = true;
      }) {}

bool Watched::waits_for_stop(Nanos time) const {
    return os::wait_readable(*stop_, monotonic_now() + time);
}

bool Watched::try_session(TriggerActions& actions) {
    if (!left_.empty() && !archive_->close(left_)) {
        return false;
    }
    std::random_device random;
    left_ = archive_->layout().journals() / fmt::format("{}-{:08x}{:08x}{}", target_.pid, random(),
                                                        random(), store::Journal::kEnding);
    try {
        record(left_, actions);
        left_.clear();
        problem_.clear();
        return true;
    } catch (const std::exception& error) {
        if (target_.is_alive() && std::exchange(problem_, error.what()) != error.what()) {
            note("{} is not watched for now: {}", name_, problem_);
            is_announced_ = false;
        }
        left_ = archive_->close(left_) ? "" : left_;
        return false;
    }
}

void Watched::work() {
    TriggerActions actions(*request_, archive_->layout(), target_, labels_);
    for (Nanos retry = 0; !waits_for_stop(retry) && target_.is_alive();) {
        const Nanos start = monotonic_now();
        // In a process that is ending, a session ends at once.
        const bool is_well = try_session(actions) && monotonic_now() - start > kFirstRetry / 2;
        retry = is_well ? 0 : std::clamp(2 * retry, kFirstRetry, kLongestRetry);
    }
    if (is_announced_ && !target_.is_alive()) {
        note("{} has ended", name_);
    }
}

void Watched::record(const std::filesystem::path& path, TriggerActions& actions) {
    capture::Recorder recorder(path.string(), request_->sampling, false, request_->symbol_folders);
    attach(recorder, target_, labels_);
    recorder.flush();
    if (!std::exchange(is_announced_, true)) {
        note("watching {}", name_);
    }
    store::Journal journal(path);
    alarms_.after_session();
    const uint64_t limit =
        std::clamp(request_->size / kJournalsInWindow, kLeastJournalLimit, kLargestJournal);
    const Nanos end = monotonic_now() + kLongestSession;
    std::array<os::Waitable, 1> stop{{{stop_->get()}}};
    Nanos cut = next_cut(request_->period);
    for (Nanos look = 0; recorder.has_agents() && !stop[0].is_ready;) {
        recorder.poll(stop, request_->triggers.empty() ? cut : std::min(cut, look));
        const Nanos now = monotonic_now();
        if (now < std::min(cut, look)) {
            continue;
        }
        look = now + kSecond;
        recorder.flush();
        std::ranges::for_each(alarms_.check(journal),
                              [&](const auto& alarm) { actions.raise(alarm); });
        actions.work();
        if (store::disk_size(path) > limit) {
            break;
        }
        if (now >= cut) {
            const profile::Profile& whole = journal.read();
            if (now >= end ||
                whole.stacks.size() + whole.requests.size() + whole.texts.size() > kMostRows) {
                break;
            }
            journal.cut(archive_->take());
            alarms_.after_cut();
            cut = next_cut(request_->period);
        }
    }
    recorder.finish();
    std::ranges::for_each(alarms_.check(journal), [&](const auto& alarm) { actions.raise(alarm); });
    fail_on_problem(recorder);
    journal.close(archive_->take());
}

} // namespace clrscope::jobs
