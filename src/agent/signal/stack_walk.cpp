#include "agent/signal/stack_walk.h"
#include "agent/system/wakeup.h"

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
                     LastWalk* last)
    : sampler_(&sampler), registers_(start), stack_(stack) {
    if (take_buffer()) {
        walk(start, last);
    }
}

StackWalk::StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
                     LastWalk* last, ContextReader& reader, int tid)
    : sampler_(&sampler), registers_(start), stack_(stack) {
    if (!take_buffer()) {
        return;
    }
    if (!reader.is_on()) {
        walk(start, last);
        return;
    }
    const auto [starts, layout] = walk_with_starts();
    const bool may_recur = last != nullptr && end_ == unwind::WalkEnd::Root;
    context_ = reader.read(tid, start, stack, may_recur ? layout : 0);
    if (context_ != nullptr) {
        context_->place_sightings(starts);
    }
}

StackWalk::StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
                     Context& context)
    : sampler_(&sampler), context_(&context), registers_(start), stack_(stack) {
    if (take_buffer()) {
        context.place_sightings(walk_with_starts().of_frames);
    }
}

bool StackWalk::take_buffer() {
    while (*this && sampler_->buffer_taken[buffer_].exchange(true)) {
        ++buffer_;
    }
    if (*this) {
        frames_ = {sampler_->buffers[buffer_]};
    }
    return static_cast<bool>(*this);
}

template <class FindRule> void StackWalk::walk_by(const FindRule& find_rule) {
    // Locals, which the stores of frames cannot alias.
    unwind::Registers registers = registers_;
    unwind::Frames walked = frames_;
    const unwind::StackView stack = stack_;
    end_ = unwind::walk(registers, stack, walked,
                        [&](const unwind::Registers& frame, unwind::Rule& rule) {
                            return find_rule(walked.count, frame, rule);
                        });
    registers_ = registers;
    frames_ = walked;
}

void StackWalk::walk(const unwind::Registers& start, LastWalk* last) {
    const RuleCache& rules = sampler_->rules;
    if (const auto known =
            last != nullptr ? last->repeat(start, stack_, rules) : std::span<const Address>();
        !known.empty()) {
        std::memcpy(frames_.space.data(), known.data(), known.size_bytes());
        frames_.count = known.size();
        end_ = unwind::WalkEnd::Root;
        return;
    }
    walk_by([&](size_t depth, const unwind::Registers& frame, unwind::Rule& rule) {
        return last != nullptr ? last->find(depth, frame, rules, rule)
                               : rules.find(frame, Lifetime::UntilMethodUnload, rule);
    });
    if (last != nullptr && end_ == unwind::WalkEnd::Root) {
        last->reached_root(frames());
    }
}

StackWalk::Starts StackWalk::walk_with_starts() {
    const RuleCache& rules = sampler_->rules;
    const std::span<Address> starts = sampler_->frame_starts[buffer_];
    const Address lowest = stack_.from(registers_.sp() - unwind::kRedZone).low();
    size_t count = 0;
    // Another method can take the addresses of one that is unloaded.
    uint64_t layout = rules.stamp(Lifetime::UntilMethodUnload).epoch;
    walk_by([&](size_t, const unwind::Registers& frame, unwind::Rule& rule) {
        starts[count++] = frame.sp();
        layout = (std::rotl(layout, 29) ^ frame.pc ^ ((frame.sp() - lowest) << 44U)) *
                 0x9E3779B97F4A7C15ULL;
        return rules.find(frame, Lifetime::UntilMethodUnload, rule);
    });
    return {starts.first(count), layout};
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
    const auto context_parts = context != nullptr ? context->parts() : Context::Parts{};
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
    Wakeup::send(sampler.wakeup);
}

} // namespace clrscope::agent
