#include "serve/live.h"

#include "inspect/live_process.h"
#include "jobs/analyse.h"
#include "jobs/targets.h"
#include "os/own_process.h"
#include "profile/contention.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"
#include "target/attach.h"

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
    : request_(&request), shown_(&shown), target_(jobs::find_process(request.target)) {
    shown.name = fmt::format("{} (pid {})", profile::program_name(target_.arguments), target_.pid);
    shown.dumps = std::make_unique<Dumps>(
        jobs::DumpSource{std::to_string(target_.pid), request.files, request.recording.symbols, ""},
        true);
    begin_recording();
    end_ = monotonic_now() + request.duration.value_or(kUsualDuration);
    refresh();
}

void Live::begin_recording() {
    const jobs::RecordingRequest& asked = request_->recording;
    try {
        recording_ = std::make_unique<jobs::LiveRecording>(target_, with_default(asked));
    } catch (const Error& error) {
        if (!asked.output.empty() || asked.sampling.asks_for_any() || !is_running()) {
            throw;
        }
        const bool is_hung = dynamic_cast<const target::NoAnswer*>(&error) != nullptr;
        try {
            const inspect::LiveProcess readable(target_, request_->files.runtime);
            if (is_hung) {
                shown_->dumps->read_anew("analyze");
            }
        } catch (const Error&) {
            throw error;
        }
        const std::string why =
            is_hung
                ? "the process does not answer, so it is hung or stopped. It is not recorded, "
                  "but its threads and its heap can be read."
                : fmt::format("the process is not recorded, but its threads and its heap can be "
                              "read: {}",
                              error.what());
        print_note(why);
        ended_.set(std::make_shared<const std::string>(why));
    }
}

void Live::add_routes(Routes& routes) {
    routes["live/status"] = [this](const Request&) { return status(); };
    routes["live/refresh"] = [this](const Request&) {
        refresh();
        return status();
    };
    routes["live/snapshot"] = [this](const Request& request) {
        take_snapshot(request.has("values"));
        return Json::object();
    };
    routes["live/dump"] = [this](const Request& request) {
        const auto lock = hands_off();
        check_running();
        shown_->dumps->read_anew(request.text("part"));
        return Json::object();
    };
}

Json Live::status() {
    const auto ended = ended_.get();
    return {{"ended", ended ? Json(*ended) : Json()},
            {"is_running", is_running()},
            {"has_heap", shown_->heaps.current.get() != nullptr},
            {"dump_times", shown_->dumps->times()}};
}

void Live::record_until(std::span<os::Waitable> stop) {
    while (std::ranges::none_of(stop, &os::Waitable::is_ready) && !ended_.get()) {
        while (waiting_ != 0) {
            std::this_thread::yield();
        }
        const std::lock_guard lock(recording_mutex_);
        capture::Recorder& recorder = recording_->recorder();
        recorder.poll(stop, monotonic_now() + kLongestTurn);
        if (const auto problems = recorder.take_problems(); !problems.empty()) {
            end_recording(problems[0]);
        } else if (!recorder.has_agents()) {
            end_recording("the process has ended.");
        } else if (monotonic_now() >= end_) {
            end_recording(fmt::format("the recording has ended after {}; -d sets that time.",
                                      format_time(request_->duration.value_or(kUsualDuration))));
        } else if (recording_->size() > kLargestRecording) {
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
    return room_.shared() < inspect::kMemoryReserve / 2 + recording_->size();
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
    recording_->finish();
    print_note(why);
    ended_.set(std::make_shared<const std::string>(std::move(why)));
}

void Live::finish_recording() {
    const std::lock_guard lock(recording_mutex_);
    if (recording_) {
        recording_->finish();
    }
}

void Live::refresh() {
    if (!recording_) {
        return;
    }
    const std::lock_guard one_at_a_time(refreshing_);
    ++waiting_;
    std::unique_lock lock(recording_mutex_);
    --waiting_;
    const profile::Profile& so_far = recording_->read();
    const std::vector<profile::Wait> open_waits = recording_->recorder().open_waits();
    lock.unlock();
    profile::Profile copy = so_far;
    std::ranges::copy(open_waits, std::back_inserter(copy.waits));
    jobs::add_names(copy, {"", {}, request_->recording.symbols});
    const auto recording = std::make_shared<Recording>(std::move(copy), outer_filter(*request_));
    shown_->recordings.current.set(recording);
    look_at_stuck_threads(*recording);
}

// Only their stacks tell who owns the locks that they waited for before the recording began.
void Live::look_at_stuck_threads(Recording& recording) {
    const std::unique_lock untouched(touching_, std::try_to_lock);
    if (!untouched || ended_.get()) {
        return;
    }
    const size_t known = stuck_.size();
    const auto analysis = recording.analysis({recording.profile().settings.metrics.at(0)});
    for (const profile::Waited* wait : profile::unending_waits(*analysis)) {
        stuck_.insert(wait->thread);
    }
    try {
        if (stuck_.size() != known && is_running()) {
            shown_->dumps->look_for_deadlock();
        }
    } catch (const Error& error) {
        note("cannot read the threads that wait for a lock: {}", error.what());
    }
}

bool Live::is_running() const {
    const auto now = os::Process::find(target_.pid);
    return now && now->start_ticks == target_.start_ticks && now->is_alive();
}

void Live::check_running() const {
    if (!is_running()) {
        fail("process {} has ended.", target_.pid);
    }
}

void Live::take_snapshot(bool with_values) {
    const auto lock = hands_off();
    check_running();
    jobs::HeapSource source{std::to_string(target_.pid), request_->files};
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
