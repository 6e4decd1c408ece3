#include "agent/signal/stack_walk.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace clrscope::agent {
namespace {

uint8_t* put(uint8_t* out, const void* from, size_t size) {
    if (size != 0) {
        std::memcpy(out, from, size);
    }
    return out + size;
}

} // namespace

StackWalk::StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
                     LastWalk* last, Context* context)
    : sampler_(&sampler), context_(context), registers_(start), stack_(stack) {
    while (*this && sampler.buffer_taken[buffer_].exchange(true)) {
        ++buffer_;
    }
    if (!*this) {
        return;
    }
    frames_ = {sampler.buffers[buffer_]};
    // A repeated walk does not tell where its frames lie.
    const bool has_sightings = context != nullptr && context->head.sightings != 0;
    last = has_sightings ? nullptr : last;
    if (const auto known = last != nullptr ? last->repeat(start, stack, sampler.rules)
                                           : std::span<const Address>();
        !known.empty()) {
        std::memcpy(frames_.space.data(), known.data(), known.size_bytes());
        frames_.count = known.size();
        end_ = unwind::WalkEnd::Root;
        return;
    }
    // Locals, which the stores of frames cannot alias.
    unwind::Registers registers = start;
    unwind::Frames walked = frames_;
    end_ = unwind::walk(
        registers, stack, walked, [&](const unwind::Registers& frame, unwind::Rule& rule) {
            if (has_sightings) {
                context->place_sightings(walked.count, frame.sp());
            }
            return last != nullptr ? last->find(walked.count, frame, sampler.rules, rule)
                                   : sampler.rules.find(frame, Lifetime::UntilMethodUnload, rule);
        });
    registers_ = registers;
    frames_ = walked;
    if (last != nullptr && end_ == unwind::WalkEnd::Root) {
        last->reached_root(frames());
    }
}

StackWalk::~StackWalk() {
    if (*this) {
        sampler_->buffer_taken[buffer_].store(false, std::memory_order_release);
    }
}

uint64_t* enqueue(Sampler& sampler, QueuedRecord record, const Fields& fields,
                  const StackWalk* walk, size_t most_copied) {
    std::span<const Address> frames;
    Bytes unwalked;
    if (walk != nullptr) {
        if (!*walk) {
            return nullptr;
        }
        frames = walk->frames();
        record.unfinished = !walk->is_finished();
        if (walk->is_broken()) {
            record.flags |= wire::Truncated;
        }
        unwalked = record.unfinished ? walk->unwalked().bytes() : Bytes{};
        unwalked = unwalked.first(std::min(unwalked.size(), most_copied));
    }
    record.number_count = static_cast<uint8_t>(fields.numbers.size());
    record.blob_size = static_cast<uint32_t>(fields.blob.size());
    record.frame_count = static_cast<uint32_t>(frames.size());
    const Context* context = walk != nullptr ? walk->context() : fields.context;
    const auto context_parts = context != nullptr ? context->parts() : std::array<Bytes, 4>{};
    record.has_context = context != nullptr;
    record.mentions_code = context != nullptr && context->head.resumptions != 0;
    size_t context_size = 0;
    for (const Bytes part : context_parts) {
        context_size += part.size();
    }
    const auto place = sampler.queue.reserve(
        sizeof record + fields.numbers.size_bytes() + fields.blob.size() + context_size +
        frames.size_bytes() + (record.unfinished ? sizeof(Remainder) + unwalked.size() : 0));
    uint8_t* numbers = nullptr;
    if (place) {
        numbers = put(place->bytes.data(), &record, sizeof record);
        uint8_t* out = put(numbers, fields.numbers.data(), fields.numbers.size_bytes());
        out = put(out, fields.blob.data(), fields.blob.size());
        for (const Bytes part : context_parts) {
            out = put(out, part.data(), part.size());
        }
        out = put(out, frames.data(), frames.size_bytes());
        if (walk != nullptr && record.unfinished) {
            const Remainder rest{walk->registers(), walk->unwalked().low()};
            put(put(out, &rest, sizeof rest), unwalked.data(), unwalked.size());
        }
        if (record.needs_runtime()) {
            ++sampler.unfinished;
        }
        sampler.queue.commit(place->position);
    }
    if (sampler.queue.used() > Sampler::kQueueSize / 4) {
        wake_session(sampler);
    }
    return reinterpret_cast<uint64_t*>(numbers);
}

void wake_session(const Sampler& sampler) {
    // A raw call, since write() is a cancellation point.
    const uint64_t one = 1;
    syscall(SYS_write, sampler.wake_fd, &one, sizeof one);
}

} // namespace clrscope::agent
