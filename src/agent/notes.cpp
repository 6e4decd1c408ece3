#include "agent/notes.h"

namespace clrscope::agent {

Notes::Notes(Sampler& sampler, Address in_runtime)
    : sampler_(&sampler), runtime_code_(library_around(in_runtime)) {}

uint64_t* Notes::try_add(const Note& note, const StackWalk* walk, size_t most_copied) {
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
    return enqueue(*sampler_, record, note.fields, walk, most_copied);
}

uint64_t* Notes::place(const Note& note, const StackWalk* walk) {
    // A few dozen copies of a large stack fill the queue. Better to cut stacks than to lose notes.
    const bool nearly_full = sampler_->queue.used() > Sampler::kQueueSize / 8 * 5;
    uint64_t* numbers =
        try_add(note, walk, nearly_full ? kShortStackCopy : Sampler::kLargestStackCopy);
    if (numbers == nullptr) {
        count_loss(note.loss, note.weight);
    }
    return numbers;
}

void Notes::hurry() const {
    wake_session(*sampler_);
    if (sampler_->queue.used() > Sampler::kQueueSize / 8 && !is_crowded()) {
        sleep_for(kMillisecond / 10);
    }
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
