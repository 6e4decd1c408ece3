#include "agent/signal/take_sample.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace clrscope::agent {
namespace {

// The interrupted thread may have little stack left, so frames are gathered elsewhere.
class FrameBuffer {
public:
    explicit FrameBuffer(Sampler& sampler) : sampler_(&sampler) {
        while (index_ < Sampler::kFrameBuffers && sampler.buffer_taken[index_].exchange(true)) {
            ++index_;
        }
    }
    FrameBuffer(const FrameBuffer&) = delete;
    FrameBuffer& operator=(const FrameBuffer&) = delete;
    ~FrameBuffer() {
        if (*this) {
            sampler_->buffer_taken[index_].store(false, std::memory_order_release);
        }
    }

    explicit operator bool() const { return index_ < Sampler::kFrameBuffers; }
    std::span<Address> space() const { return sampler_->buffers[index_]; }

private:
    Sampler* sampler_;
    size_t index_ = 0;
};

uint8_t* put(uint8_t* out, const void* from, size_t size) {
    std::memcpy(out, from, size);
    return out + size;
}

bool walk_and_queue(Sampler& sampler, QueuedSample& sample, const ucontext_t& context,
                    Address stack_top) {
    const FrameBuffer buffer(sampler);
    if (!buffer) {
        return false;
    }
    Remainder rest{unwind::Registers::from(context.uc_mcontext.gregs), 0};
    const auto stack = sampler.threads[sample.thread].bounds.view(rest.registers.sp(), stack_top);
    unwind::Frames frames{buffer.space()};
    const auto end = unwind::walk(
        rest.registers, stack, frames, [&](const unwind::Registers& frame, unwind::Rule& rule) {
            return sampler.rules.find(frame, Lifetime::UntilMethodUnload, rule);
        });
    sample.frame_count = static_cast<uint32_t>(frames.count);
    sample.unfinished = end == unwind::WalkEnd::NeedsRule;
    sample.flags |= end == unwind::WalkEnd::Broken ? wire::Truncated : 0;

    const auto unwalked = stack.from(rest.registers.sp() - unwind::kRedZone);
    const size_t copied = std::min(unwalked.bytes().size(), Sampler::kLargestStackCopy);
    const size_t frame_bytes = frames.count * sizeof(Address);
    const auto place = sampler.queue.reserve(sizeof sample + frame_bytes +
                                             (sample.unfinished ? sizeof rest + copied : 0));
    if (!place) {
        return false;
    }
    uint8_t* out = put(place->bytes.data(), &sample, sizeof sample);
    out = put(out, frames.space.data(), frame_bytes);
    if (sample.unfinished) {
        rest.stack_low = unwalked.low();
        put(put(out, &rest, sizeof rest), unwalked.bytes().data(), copied);
        ++sampler.unfinished;
    }
    sampler.queue.commit(place->position);
    return true;
}

} // namespace

void take_sample(Sampler& sampler, QueuedSample sample, const ucontext_t& context,
                 Address stack_top) {
    if (!walk_and_queue(sampler, sample, context, stack_top)) {
        ++sampler.lost_samples;
        sampler.lost_cpu += sample.cpu;
    }
    if (sampler.queue.used() > Sampler::kQueueSize / 4) {
        // A raw call, since write() is a cancellation point.
        const uint64_t one = 1;
        syscall(SYS_write, sampler.wake_fd, &one, sizeof one);
    }
}

} // namespace clrscope::agent
