#include "capture/wait_recorder.h"

namespace clrscope::capture {
namespace {

using namespace profile;
using wire::WaitStep;

constexpr size_t kMostKnownWaitStacks = 50'000;

} // namespace

void WaitRecorder::on_wait(const Note& note, ByteReader& fields) {
    const auto step = static_cast<WaitStep>(fields.varint());
    const auto found = open_.find(note.thread);
    Open* lock = found != open_.end() && found->second.wait.lock != 0 ? &found->second : nullptr;
    if (step == WaitStep::HandleEnd && lock != nullptr) {
        lock->woken = note.time;
    } else if (step == WaitStep::HandleEnd || (step == WaitStep::LockEnd && lock != nullptr)) {
        close(note.thread, note.time, WaitEnd::Woken);
    } else if (step == WaitStep::LockStart || step == WaitStep::HandleStart) {
        const auto [stack, with_context] =
            context_.stacks->of_program(note.stack, symbols::Nothing, {});
        if (step == WaitStep::HandleStart && lock != nullptr && is_part_of(*lock, note, stack)) {
            lock->woken.reset();
            return;
        }
        close(note.thread, note.time, WaitEnd::Unseen);
        const uint64_t id =
            std::max<uint64_t>(fields.varint(), step == WaitStep::LockStart ? 1 : 0);
        open_[note.thread] = {{note.time,
                               note.thread,
                               with_context,
                               0,
                               {},
                               id,
                               static_cast<uint32_t>(fields.varint())},
                              stack,
                              {}};
    }
}

bool WaitRecorder::is_part_of(const Open& open, const Note& note, StackId stack) {
    if (stack == open.physical) {
        return true;
    }
    if (in_lock_.size() >= kMostKnownWaitStacks) {
        in_lock_.clear();
    }
    const auto [place, is_new] = in_lock_.try_emplace(stack);
    if (is_new) {
        place->second = context_.stacks->ends_in(note.stack, "System.Threading.Lock.") ||
                        context_.stacks->ends_in(note.stack, "System.Threading.Monitor.Enter");
    }
    return place->second;
}

Wait WaitRecorder::ended(const Open& open, Nanos time, WaitEnd end) {
    Wait wait = open.wait;
    const bool gave_up = end == WaitEnd::Unseen && open.woken;
    wait.end = gave_up ? WaitEnd::GaveUp : end;
    wait.duration = elapsed(wait.time, gave_up ? open.woken.value_or(time) : time);
    return wait;
}

void WaitRecorder::close(ThreadId thread, Nanos time, WaitEnd end) {
    if (const auto node = open_.extract(thread)) {
        context_.builder->writer().add(ended(node.mapped(), time, end));
    }
}

std::vector<Wait> WaitRecorder::open_waits(Nanos now) const {
    std::vector<Wait> waits;
    for (const auto& [thread, open] : open_) {
        waits.push_back(ended(open, now, WaitEnd::Unseen));
    }
    return waits;
}

void WaitRecorder::thread_ended(ThreadId thread, Nanos now) {
    close(thread, now, WaitEnd::Unseen);
}

void WaitRecorder::finish(Nanos now) {
    std::vector<ThreadId> threads;
    for (const auto& [thread, open] : open_) {
        threads.push_back(thread);
    }
    for (const ThreadId thread : threads) {
        thread_ended(thread, now);
    }
}

} // namespace clrscope::capture
