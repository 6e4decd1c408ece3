#include "agent/forwarder.h"

namespace clrscope::agent {

void Forwarder::forward(uint64_t position, Bytes bytes) {
    ByteReader rest(bytes);
    auto record = rest.fixed<QueuedRecord>();
    const bool abandoned = record.needs_runtime() && parts_.slot->is_abandoned(position);
    if (record.type != wire::Type::Stack) {
        // While the client is behind no note is queued, so those that are can all go out.
        if (abandoned) {
            parts_.notes->count_loss(record.loss, record.weight);
        } else {
            forward_note(record, rest);
        }
    } else if (abandoned || parts_.channel->backed_up()) {
        ++parts_.sampler->lost_samples;
        parts_.sampler->lost_cpu += record.weight;
    } else {
        forward_sample(record, rest);
    }
    if (record.needs_runtime()) {
        --parts_.sampler->unfinished;
    }
}

unwind::Frames Forwarder::read_frames(QueuedRecord& record, ByteReader& rest) {
    if (record.has_context) {
        context_.read(rest);
    }
    unwind::Frames frames{frames_, record.frame_count};
    std::ranges::copy(rest.take(frames.count * sizeof(Address)),
                      reinterpret_cast<uint8_t*>(frames_.data()));
    if (record.unfinished) {
        auto remainder = rest.fixed<Remainder>();
        const unwind::StackView stack(remainder.stack_low, rest.take(rest.remaining()));
        if (!parts_.resolver->finish(remainder.registers, stack, frames,
                                     record.has_context ? &context_ : nullptr)) {
            record.flags |= wire::Truncated;
        }
    }
    return frames;
}

void Forwarder::send_context(const QueuedRecord& record, size_t frame_count) {
    if (record.has_context) {
        parts_.contexts->send(context_, frame_count);
    }
}

void Forwarder::forward_sample(QueuedRecord& sample, ByteReader& rest) {
    ByteWriter& out = parts_.channel->out();
    if (!parts_.threads->announce(sample.thread, sample.time, out)) {
        return;
    }
    const unwind::Frames frames = read_frames(sample, rest);
    const ThreadTable::Entry thread = parts_.threads->at(sample.thread);
    send_context(sample, frames.count);
    write_stack(out, thread.serial, sample.time, sample.flags, sample.weight, frames);
    if (auto& wall = *parts_.wall) {
        wall->cpu_sample_sent(thread, sample.time, sample.weight);
    }
}

void Forwarder::forward_note(QueuedRecord& note, ByteReader& rest) {
    ByteWriter& out = parts_.channel->out();
    const auto thread = parts_.threads->entry_of(static_cast<int>(note.thread));
    if (!thread) {
        parts_.notes->count_loss(note.loss, note.weight);
        return;
    }
    // A thread of the agent can set off a collection, which is the program's all the same.
    if (!parts_.threads->announce(thread->index, note.time, out) &&
        note.type == wire::Type::Allocation) {
        return;
    }
    ByteReader numbers(rest.take(note.number_count * sizeof(uint64_t)));
    const Bytes blob = rest.take(note.blob_size);
    const unwind::Frames frames = read_frames(note, rest);
    const auto all = frames.space.first(frames.count);
    const std::span<const Address> programs(std::ranges::find_if_not(all, is_own_code), all.end());
    parts_.resolver->describe(note.subject);
    send_context(note, frames.count);

    wire::Message message(out, note.type);
    message.numbers(thread->serial, note.time, note.flags).blob(bytes_of_items(programs));
    message.numbers(note.subject.kind != Subject::None ? note.subject.id : 0).blob(blob);
    while (!numbers.at_end()) {
        message.numbers(numbers.fixed<uint64_t>());
    }
}

} // namespace clrscope::agent
