#include "agent/notes.h"

namespace clrscope::agent {

int own_tid() {
    // libc makes a thread's clock from the id that it keeps for it.
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

unwind::StackView Notes::own_stack(Address sp) {
    const int tid = own_tid();
    KnownStack& known = stacks_[static_cast<size_t>(tid) % stacks_.size()];
    if (known.in_use.exchange(true, std::memory_order_acquire)) {
        return StackBounds{}.view(sp, stack_top(tid));
    }
    const unwind::StackView view = known.bounds.view(sp, stack_top(tid));
    known.in_use.store(false, std::memory_order_release);
    return view;
}

uint64_t* Notes::try_add(const Note& note, const StackWalk* walk) {
    if (is_client_behind()) {
        return nullptr;
    }
    QueuedRecord record{};
    record.time = monotonic_now();
    record.weight = note.weight;
    record.subject = note.subject;
    record.thread = static_cast<uint32_t>(own_tid());
    record.type = note.type;
    record.loss = note.loss;
    return enqueue(*sampler_, record, note.fields, walk);
}

bool Notes::add(const Note& note, const StackWalk* walk) {
    const bool added = try_add(note, walk) != nullptr;
    if (!added) {
        count_loss(note.loss, note.weight);
    }
    return added;
}

bool Notes::add_with_stack(const Note& note) {
    return with_stack([&](const StackWalk& walk) { return add(note, &walk); });
}

void Notes::count_loss(wire::Loss loss, uint64_t weight) {
    Lost& lost = lost_[static_cast<size_t>(loss)];
    ++lost.count;
    lost.weight += weight;
}

void Notes::add_fates(std::span<const wire::BlockFate> fates) {
    const Lock lock(mutex_);
    if (!new_fates_.append(fates)) {
        count_loss(wire::Loss::Events, 0);
    }
}

void Notes::collect_fates() {
    const Lock lock(mutex_);
    if (collected_fates_.empty()) {
        collected_fates_.swap(new_fates_);
    } else if (collected_fates_.append(new_fates_)) {
        new_fates_.clear();
    }
}

void Notes::send_fates(ByteWriter& out) {
    if (collected_fates_.empty()) {
        return;
    }
    wire::Message message(out, wire::Type::Fates);
    message.numbers(collected_fates_.size());
    Nanos time = 0;
    for (const wire::BlockFate& fate : collected_fates_) {
        out.zigzag(static_cast<int64_t>(fate.time - std::exchange(time, fate.time)));
        message.numbers(fate.block, fate.fate, fate.detail);
    }
    collected_fates_.clear();
}

void Notes::send_losses(ByteWriter& out) const {
    if (std::ranges::any_of(lost_, [](const Lost& lost) { return lost.count != 0; })) {
        wire::Message message(out, wire::Type::Losses);
        for (const Lost& lost : lost_) {
            message.numbers(lost.count.load(), lost.weight.load());
        }
    }
}

} // namespace clrscope::agent
