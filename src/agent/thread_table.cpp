#include "agent/thread_table.h"

namespace clrscope::agent {
namespace {

// Catches a native thread that started while another one exited, which leaves the count alone.
// A scan costs more with every thread.
constexpr Nanos kScanInterval = 250 * kMillisecond;
constexpr Nanos kScanIntervalPerThread = 10 * kMillisecond;
constexpr Nanos kNameInterval = kSecond;

} // namespace

ThreadTable::ThreadTable(CpuTimers& timers, ManagedThreads& names)
    : timers_(&timers), names_(&names) {}

ThreadTable::~ThreadTable() {
    close();
    for (uint32_t index = 0; index < used_; ++index) {
        (*slots_)[index].entry.handle.close();
    }
}

ThreadTable::Slot* ThreadTable::find(const Lock&, int tid) {
    const uint32_t* index = by_tid_.find(static_cast<uint64_t>(tid));
    return index != nullptr ? &(*slots_)[*index] : nullptr;
}

ThreadTable::Slot* ThreadTable::add(const Lock& lock, int tid) {
    const uint32_t index = free_.empty() ? used_ : free_[free_.size() - 1];
    if (closed_ || index == kMostThreads || !by_tid_.put(static_cast<uint64_t>(tid), index)) {
        skipped_ += closed_ ? 0 : 1;
        return nullptr;
    }
    if (free_.empty()) {
        ++used_;
    } else {
        free_.shrink(free_.size() - 1);
    }
    Slot& slot = (*slots_)[index];
    slot = {};
    slot.entry = {index, tid, ++serial_, ThreadHandle::open(tid)};
    slot.seen_in_scan = scans_;
    take_managed_name(lock, slot);
    // Our signal mask is no protection: .NET 9 unblocks the signal on any thread that calls it.
    if (tid != own_tid_ && timers_->is_on()) {
        timers_->start(index, slot.entry.handle);
        if (names_->knows(tid)) {
            timers_->mark_as_managed(index);
        }
    }
    return &slot;
}

void ThreadTable::take_managed_name(const Lock&, Slot& slot) {
    const ThreadName name = names_->name_of(slot.entry.tid);
    slot.has_managed_name = !name.empty();
    slot.name_due = 0;
    if (slot.has_managed_name) {
        slot.name = name;
        slot.name_sent = false;
    }
}

void ThreadTable::thread_started(int tid) {
    const Lock lock(mutex_);
    Slot* slot = find(lock, tid);
    if (slot == nullptr) {
        slot = add(lock, tid);
    } else {
        // A native thread may enter the runtime more than once.
        slot->ending = false;
        timers_->mark_as_managed(slot->entry.index);
        take_managed_name(lock, *slot);
    }
    // It may be gone before the session's thread can read its name.
    if (slot != nullptr && slot->name.empty()) {
        slot->name = ThreadHandle::own_name();
    }
}

void ThreadTable::thread_renamed(int tid) {
    const Lock lock(mutex_);
    if (Slot* slot = find(lock, tid)) {
        take_managed_name(lock, *slot);
    }
}

void ThreadTable::thread_ending(int tid) {
    const Lock lock(mutex_);
    if (Slot* slot = find(lock, tid)) {
        slot->ending = true;
    }
}

void ThreadTable::scan() {
    {
        const Lock lock(mutex_);
        ++scans_;
    }
    tasks_.for_each([this](int tid) {
        const Lock lock(mutex_);
        if (Slot* slot = find(lock, tid)) {
            slot->seen_in_scan = scans_;
        } else {
            add(lock, tid);
        }
    });
}

void ThreadTable::refresh(Nanos now, Vec<Entry>& exited) {
    const auto list_exited = [&] {
        const Lock lock(mutex_);
        exited.clear();
        for (const Slot& slot : std::span(*slots_).first(used_)) {
            if (slot.entry.tid != 0 && (slot.ending || slot.seen_in_scan != scans_) &&
                slot.entry.handle.has_exited()) {
                exited.push(slot.entry);
            }
        }
        return by_tid_.size() - exited.size();
    };
    const size_t count = tasks_.count();
    if (list_exited() != count || now >= scan_due_) {
        scan_due_ = now + kScanInterval + count * kScanIntervalPerThread;
        scan();
        list_exited();
    }
    timers_->prepare_review();
    const Lock lock(mutex_);
    timers_->review(used_, !exited.empty());
}

bool ThreadTable::remove(const Entry& thread) {
    const Lock lock(mutex_);
    Slot& slot = (*slots_)[thread.index];
    timers_->stop(thread.index);
    std::exchange(slot.entry, {}).handle.close();
    by_tid_.erase(static_cast<uint64_t>(thread.tid));
    free_.push(thread.index);
    return slot.ever_sent;
}

std::optional<ThreadTable::Entry> ThreadTable::entry_of(int tid) {
    const Lock lock(mutex_);
    const Slot* slot = find(lock, tid);
    slot = slot != nullptr ? slot : add(lock, tid);
    return slot != nullptr ? std::optional(slot->entry) : std::nullopt;
}

void ThreadTable::list(Vec<Entry>& out) {
    const Lock lock(mutex_);
    out.clear();
    for (const Slot& slot : std::span(*slots_).first(used_)) {
        if (slot.entry.tid != 0) {
            out.push(slot.entry);
        }
    }
}

void ThreadTable::close() {
    const Lock lock(mutex_);
    closed_ = true;
    for (uint32_t index = 0; index < used_; ++index) {
        timers_->stop(index);
    }
}

bool ThreadTable::matches(uint32_t index, const Patterns& patterns) {
    const Lock lock(mutex_);
    const Slot& slot = (*slots_)[index];
    return patterns.match_thread(static_cast<uint64_t>(slot.entry.tid), slot.name.c_str());
}

bool ThreadTable::announce(uint32_t index, Nanos now, ByteWriter& out) {
    const Lock lock(mutex_);
    Slot& slot = (*slots_)[index];
    if (!slot.has_managed_name && now >= slot.name_due) {
        // A thread often names itself just after it starts.
        slot.name_due = now + (slot.name_due == 0 ? kNameInterval / 50 : kNameInterval);
        if (const ThreadName name = slot.entry.handle.name();
            !name.empty() && name.view() != slot.name.view()) {
            slot.name = name;
            slot.name_sent = false;
        }
    }
    if (!slot.has_managed_name && slot.name.view() == kOwnThreadName) {
        return false;
    }
    if (!std::exchange(slot.name_sent, true)) {
        slot.ever_sent = true;
        wire::Message(out, wire::Type::Thread)
            .numbers(slot.entry.serial, slot.entry.tid)
            .text(slot.name.view());
    }
    return true;
}

} // namespace clrscope::agent
