#include "serve/live.h"

#include "jobs/analyse.h"
#include "jobs/targets.h"
#include "os/own_process.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <thread>

namespace clrscope::serve {
namespace {

// A page that is left open must not cost the process, or fill the memory, for ever.
constexpr Nanos kUsualDuration = kSecond * 15 * 60;
constexpr uint64_t kLargestRecording = 200'000'000;
constexpr Nanos kLongestTurn = 20 * kMillisecond;
constexpr Nanos kRoomInterval = 250 * kMillisecond;
constexpr size_t kMostBaselines = 16;

jobs::RecordingRequest with_default(jobs::RecordingRequest request) {
    capture::Sampling& what = request.sampling;
    what.all = what.all || !what.asks_for_any();
    return request;
}

} // namespace

Live::Live(const ViewRequest& request, Shown& shown)
    : request_(&request), shown_(&shown), target_(jobs::find_process(request.target)),
      recording_(target_, with_default(request.recording)),
      end_(monotonic_now() + request.duration.value_or(kUsualDuration)) {
    shown.name = fmt::format("{} (pid {})", profile::program_name(target_.arguments), target_.pid);
    refresh();
}

void Live::add_routes(Routes& routes) {
    routes["live/refresh"] = [this](const Request&) {
        refresh();
        return Json::object();
    };
    routes["live/snapshot"] = [this](const Request& request) {
        take_snapshot(request.has("values"));
        return Json::object();
    };
    routes["live/threads"] = [this](const Request&) {
        const auto lock = hands_off();
        shown_->dumps.set(std::make_shared<const jobs::Diagnosed>(
            jobs::diagnose({same_process(), request_->files, request_->recording.symbols, ""})));
        return Json::object();
    };
}

Json Live::about() {
    const auto ended = ended_.get();
    return {{"ended", ended ? Json(*ended) : Json()}};
}

void Live::record_until(os::Waitable& stop) {
    while (!stop.is_ready && !ended_.get()) {
        while (waiting_ != 0) {
            std::this_thread::yield();
        }
        const std::lock_guard lock(recording_mutex_);
        capture::Recorder& recorder = recording_.recorder();
        recorder.poll({&stop, 1}, monotonic_now() + kLongestTurn);
        if (const auto problems = recorder.take_problems(); !problems.empty()) {
            end_recording(problems[0]);
        } else if (!recorder.has_agents()) {
            end_recording("the process has ended.");
        } else if (monotonic_now() >= end_) {
            end_recording(fmt::format("the recording has ended after {}; -d sets that time.",
                                      format_time(request_->duration.value_or(kUsualDuration))));
        } else if (recording_.size() > kLargestRecording) {
            end_recording(
                fmt::format("the recording has ended at {}; `clrscope record` has no limit.",
                            format_bytes(kLargestRecording)));
        } else if (is_short_of_memory()) {
            end_recording("the recording has ended, since it takes memory that the process shares "
                          "and is short of; `clrscope record` writes to a file instead.");
        }
    }
}

// Each refresh copies the recording. Room that a snapshot holds comes back when that is dropped.
bool Live::is_short_of_memory() {
    const std::unique_lock untouched(touching_, std::try_to_lock);
    if (monotonic_now() < room_due_ || !untouched || shown_->heaps.current.get()) {
        return false;
    }
    room_due_ = monotonic_now() + kRoomInterval;
    return room_.shared() < inspect::kMemoryReserve / 2 + recording_.size();
}

void Live::drop_snapshots() {
    Heaps& heaps = shown_->heaps;
    const bool had_any = heaps.current.get() != nullptr;
    ++heaps.query_number;
    heaps.current.set(nullptr);
    heaps.baselines.set(nullptr);
    os::release_free_memory();
    if (had_any) {
        print_note("the snapshots were dropped, since the process shares its memory with clrscope "
                   "and is short of it");
    }
}

void Live::end_recording(std::string why) {
    recording_.finish();
    print_note(why);
    ended_.set(std::make_shared<const std::string>(std::move(why)));
}

void Live::finish_recording() {
    const std::lock_guard lock(recording_mutex_);
    recording_.finish();
}

void Live::refresh() {
    const std::lock_guard one_at_a_time(refreshing_);
    ++waiting_;
    std::unique_lock lock(recording_mutex_);
    --waiting_;
    const profile::Profile& so_far = recording_.read();
    lock.unlock();
    profile::Profile copy = so_far;
    jobs::add_names(copy, {"", {}, request_->recording.symbols});
    shown_->recordings.current.set(std::make_shared<Recording>(std::move(copy)));
}

std::string Live::same_process() const {
    const auto now = os::Process::find(target_.pid);
    if (!now || now->start_ticks != target_.start_ticks) {
        fail("process {} has ended.", target_.pid);
    }
    return std::to_string(target_.pid);
}

void Live::take_snapshot(bool with_values) {
    const auto lock = hands_off();
    jobs::HeapSource source{same_process(), request_->files};
    if (!watch_) {
        watch_.emplace(target_, [this] { drop_snapshots(); });
    }
    source.watch = &*watch_;
    const auto taken = std::make_shared<ShownHeap>(
        [=] { return jobs::open_heap(source, inspect::Depth::Contents, with_values); });
    try {
        taken->analysis();
    } catch (const Error&) {
        os::release_free_memory();
        throw;
    }
    Heaps& heaps = shown_->heaps;
    if (const auto before = heaps.current.get()) {
        const auto earlier = heaps.baselines.get();
        Heaps::Baselines all = earlier ? *earlier : Heaps::Baselines();
        if (all.size() == kMostBaselines) {
            all.erase(all.begin() + 1);
        }
        all.push_back(std::make_shared<heap::Baseline>(heap::make_baseline(before->analysis())));
        heaps.baselines.set(std::make_shared<const Heaps::Baselines>(std::move(all)));
    }
    heaps.current.set(taken);
}

} // namespace clrscope::serve
