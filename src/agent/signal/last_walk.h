#pragma once

#include "agent/signal/rule_cache.h"

namespace clrscope::agent {

// One thread's last walk. Its next note mostly has the same innermost frames, and often the same
// stack. Zeroed memory knows nothing.
class LastWalk {
public:
    // The frames, if every word that the last walk depended on is as it was. `start` must lie on
    // the stack itself. Otherwise nothing, and a new walk begins.
    std::span<const Address> repeat(const unwind::Registers& start, const unwind::StackView& stack,
                                    const RuleCache& rules) {
        // Every unload ends this lifetime.
        const uint32_t epoch = rules.stamp(Lifetime::UntilMethodUnload).epoch;
        if (std::exchange(epoch_, epoch) != epoch) {
            steps_ = {};
        } else if (frame_count_ != 0 && steps_[0].pc == start.pc && start_sp_ == start.sp() &&
                   std::all_of(words_.begin(), words_.begin() + word_count_, [&](const Word& word) {
                       uint64_t value = 0;
                       return stack.read(word.address, value) && value == word.value;
                   })) {
            return std::span(frames_).first(frame_count_);
        }
        start_sp_ = start.sp();
        fp_place_ = address_of(&start.values[unwind::kFp]);
        frame_count_ = 0;
        word_count_ = 0;
        repeatable_ = true;
        return {};
    }

    // For each frame of the new walk in turn. The rules at each depth are in a few adjacent cache
    // lines here, and all over the cache's table.
    bool find(size_t depth, const unwind::Registers& frame, const RuleCache& rules,
              unwind::Rule& rule) {
        if (depth >= kDeepest || frame.after_call != (depth != 0) || frame.pc == 0) {
            repeatable_ = false;
            return rules.find(frame, Lifetime::UntilMethodUnload, rule);
        }
        Step& step = steps_[depth];
        if (step.pc != frame.pc && !rules.find(frame, Lifetime::UntilMethodUnload, step.rule)) {
            return false;
        }
        step.pc = frame.pc;
        rule = step.rule;
        if (depth != 0) {
            const unwind::Rule& callee = steps_[depth - 1].rule;
            repeatable_ = repeatable_ && is_plain(callee);
            words_[word_count_++] = {frame.sp() + static_cast<uint64_t>(callee.return_offset()),
                                     frame.pc};
            if (callee.fp == unwind::Saved::AtCfa) {
                fp_place_ = frame.sp() + static_cast<uint64_t>(callee.fp_offset);
            }
        }
        if (rule.base == unwind::kFp) {
            words_[word_count_++] = {fp_place_, frame.values[unwind::kFp]};
        }
        return true;
    }

    void reached_root(std::span<const Address> frames) {
        if (repeatable_) {
            frame_count_ = frames.size();
            std::memcpy(frames_.data(), frames.data(), frames.size_bytes());
        }
    }

private:
    static constexpr size_t kDeepest = 64;

    struct Step {
        Address pc;
        unwind::Rule rule;
    };
    struct Word {
        Address address;
        uint64_t value;
    };

    // It reads nothing but the return address and the saved registers at fixed places.
    static bool is_plain(const unwind::Rule& rule) {
        return rule.kind == unwind::Rule::Kind::Frame && rule.extra == 0 &&
               rule.fp != unwind::Saved::AtFp &&
               (!kIsArm64 || rule.third == unwind::Saved::AtCfa) &&
               (rule.base == unwind::kSp || rule.base == unwind::kFp);
    }

    uint32_t epoch_;
    bool repeatable_;
    Address start_sp_;
    Address fp_place_; // where the value that fp has in the current frame was read
    size_t frame_count_;
    size_t word_count_;
    std::array<Word, 2 * kDeepest> words_;
    std::array<Address, kDeepest> frames_;
    std::array<Step, kDeepest> steps_;
};

} // namespace clrscope::agent
