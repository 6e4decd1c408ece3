#include "jobs/watching/trigger_actions.h"

#include "formats/recording_writer.h"
#include "jobs/recording_steps.h"
#include "profile/process_names.h"
#include "store/window.h"
#include "support/error.h"
#include "support/text.h"
#include "target/libraries.h"

namespace clrscope::jobs {
namespace {

// Of the trigger.
constexpr Nanos kKeptBefore = 120 * kSecond;
constexpr Nanos kKeptAfter = 5 * kSecond;

// Each needs spare memory, and processes often grow together.
std::atomic<bool>& is_snapshot_running() {
    static std::atomic<bool> flag;
    return flag;
}

} // namespace

TriggerActions::~TriggerActions() {
    std::ranges::for_each(recordings_, [&](const Wanted& each) { keep(each); });
    end_snapshot(true);
}

void TriggerActions::raise(const Alarms::Alarm& alarm) {
    uint64_t size = 0;
    for (const std::string& name : os::names_in(layout_->kept().string())) {
        size += store::disk_size(layout_->kept() / name);
    }
    const std::string what = fmt::format(
        "{} (pid {}) {}", profile::program_name(target_->arguments), target_->pid, alarm.cause);
    if (size >= request_->kept_size) {
        return note("{}, but {} is full. Delete what you have seen, or raise --kept-size.", what,
                    layout_->kept().string());
    }
    print_note(what);
    store::make_folder(layout_->kept());
    const bool keeps = alarm.trigger.action == Trigger::Keep;
    (keeps ? recordings_ : snapshots_)
        .push_back({(layout_->kept() / fresh_path(target_->arguments,
                                                  fmt::format("-{}-{}.{}", target_->pid, alarm.name,
                                                              keeps ? "clrscope" : "clrheap")))
                        .string(),
                    read_clock(CLOCK_REALTIME)});
}

void TriggerActions::keep(const Wanted& wanted) const {
    try {
        const store::Query query{labels_, wanted.time - kKeptBefore - request_->period / 2};
        os::ReplacementFile file(wanted.path);
        formats::write_recording(file.file().get(), wanted.path,
                                 store::read_window(layout_->root.string(), query, true));
        file.commit();
        note("kept {}", wanted.path);
    } catch (const std::exception& error) {
        note("no recording was kept: {}", error.what());
    }
}

// In a process of its own, which gives its memory back, and which may be killed for want of it.
void TriggerActions::start_snapshot() {
    try {
        child_ = os::BackgroundChild(
            {target::own_program(), "snapshot",
             target_->socket_only ? target_->socket_only->socket : std::to_string(target_->pid),
             "-o", snapshots_.front().path});
    } catch (const Error& error) {
        note("no snapshot was taken: {}", error.what());
        is_snapshot_running() = false;
    }
    snapshots_.pop_front();
}

void TriggerActions::end_snapshot(bool waits) {
    if (child_ && waits) {
        child_->wait();
    }
    if (child_ && (waits || child_->has_ended())) {
        child_.reset();
        is_snapshot_running() = false;
    }
}

void TriggerActions::work() {
    for (; !recordings_.empty() &&
           read_clock(CLOCK_REALTIME) >= recordings_.front().time + kKeptAfter;
         recordings_.pop_front()) {
        keep(recordings_.front());
    }
    end_snapshot(false);
    if (!snapshots_.empty() && !is_snapshot_running().exchange(true)) {
        start_snapshot();
    }
}

} // namespace clrscope::jobs
