#pragma once

// The stack walk. Everything here is safe in a signal handler.

#include "base/signal_frame.h"
#include "unwind/rule.h"

namespace clrscope::unwind {

// A leaf function may keep data this far below its stack pointer.
constexpr Address kRedZone = kIsArm64 ? 0 : 128;

// The readable part of a stack, live or copied. No read leaves it.
class StackView {
public:
    StackView(Address low, Bytes bytes) : low_(low), bytes_(bytes) {}

    template <class T> bool read(Address address, T& out) const {
        const uint64_t offset = address - low_;
        if (offset > bytes_.size() || bytes_.size() - offset < sizeof out) {
            return false;
        }
        std::memcpy(&out, bytes_.data() + offset, sizeof out);
        return true;
    }

    // The part at and above `address`.
    StackView from(Address address) const {
        const uint64_t skip = std::min<uint64_t>(std::max(address, low_) - low_, bytes_.size());
        return {low_ + skip, bytes_.subspan(skip)};
    }

    Address low() const { return low_; }
    Bytes bytes() const { return bytes_; }

private:
    Address low_;
    Bytes bytes_;
};

namespace detail {

// The caller's value of a register, if it is known.
inline bool restore(uint64_t& value, uint8_t number, Saved saved, int32_t offset, Address cfa,
                    const Registers& frame, const StackView& stack) {
    value = frame.values[number];
    if (saved == Saved::AtCfa) {
        return stack.read(cfa + static_cast<uint64_t>(offset), value);
    }
    if (saved == Saved::AtFp) {
        return frame.has(kFp) &&
               stack.read(frame.values[kFp] + static_cast<uint64_t>(offset), value);
    }
    return saved == Saved::Unchanged && frame.has(number);
}

inline bool step_over_signal(Registers& registers, const StackView& stack) {
    SavedRegisters saved;
    if (!stack.read(registers.sp() + kContextOfSignal + kSavedRegistersAt, saved)) {
        return false;
    }
    registers = Registers::from(saved);
    return true;
}

inline bool step_over_interruption(const Rule& rule, Registers& registers, const StackView& stack) {
    const Address cfa = registers.values[rule.base] + static_cast<uint64_t>(rule.cfa_offset);
    std::array<Address, 4> saved{}; // rip, cs, the flags and rsp
    if (!registers.has(rule.base) || !stack.read(cfa - 8, saved) || saved[3] <= registers.sp()) {
        return false;
    }
    Registers outer{saved[0]};
    outer.set(kSp, saved[3]);
    if (uint64_t fp = 0; restore(fp, kFp, rule.fp, rule.fp_offset, cfa, registers, stack)) {
        outer.set(kFp, fp);
    }
    if (uint64_t third = 0;
        restore(third, kThird, rule.third, rule.third_offset, cfa, registers, stack)) {
        outer.set(kThird, third);
    }
    registers = outer;
    return true;
}

} // namespace detail

// Turns `registers` into those of the caller.
[[gnu::always_inline]] inline bool step(const Rule& rule, Registers& registers,
                                        const StackView& stack) {
    using Kind = Rule::Kind;
    if (rule.kind >= Kind::Signal) {
        return rule.kind == Kind::Signal ? detail::step_over_signal(registers, stack)
                                         : detail::step_over_interruption(rule, registers, stack);
    }
    if (rule.kind <= Kind::Root || !registers.has(rule.base)) {
        return false;
    }
    Address cfa = registers.values[rule.base] + static_cast<uint64_t>(rule.cfa_offset);
    if (rule.kind == Kind::Indirect) {
        if (!stack.read(cfa, cfa)) {
            return false;
        }
        cfa += rule.extra;
    }
    Address pc = 0;
    if (rule.kind == Kind::ReturnInRegister || (kIsArm64 && rule.third == Saved::Unchanged)) {
        const uint8_t holder = rule.kind == Kind::ReturnInRegister ? rule.extra : kThird;
        if (!registers.has(holder)) {
            return false;
        }
        pc = registers.values[holder];
    } else if (cfa <= registers.sp() || (kIsArm64 && rule.third != Saved::AtCfa) ||
               !stack.read(cfa + static_cast<uint64_t>(rule.return_offset()), pc)) {
        return false;
    }
    uint64_t fp = 0;
    uint64_t third = 0;
    const bool has_fp = detail::restore(fp, kFp, rule.fp, rule.fp_offset, cfa, registers, stack);
    // The caller's link register was overwritten by its call.
    const bool has_third = !kIsArm64 && detail::restore(third, kThird, rule.third,
                                                        rule.third_offset, cfa, registers, stack);
    registers.pc = without_signature(pc);
    registers.after_call = !rule.returns_to_fault();
    registers.values[kSp] = cfa;
    registers.values[kFp] = fp;
    registers.values[kThird] = third;
    registers.known = (kIsArm64 && rule.loses_sp ? 0 : 1U << kSp) | (has_fp ? 1U << kFp : 0) |
                      (has_third ? 1U << kThird : 0);
    return true;
}

enum class WalkEnd : uint8_t {
    Root,
    Broken,    // a rule led nowhere, or the frames did not fit
    NeedsRule, // `registers` is the frame to go on from
};

struct Frames {
    std::span<Address> space;
    size_t count = 0;
};

// Appends frames, leaf first. Each is an address inside the running or calling instruction.
// `find_rule(registers, rule)` returns false to pause the walk, and may add to the registers.
template <class FindRule>
WalkEnd walk(Registers& registers, const StackView& stack, Frames& frames,
             const FindRule& find_rule) {
    while (frames.count < frames.space.size()) {
        Rule rule;
        if (!find_rule(registers, rule)) {
            return WalkEnd::NeedsRule;
        }
        if (rule.kind == Rule::Kind::NoFrame) {
            break;
        }
        const bool past_call = registers.after_call && !rule.exact_address;
        frames.space[frames.count++] = registers.pc - (past_call ? 1 : 0);
        if (rule.kind == Rule::Kind::Root) {
            return WalkEnd::Root;
        }
        if (!step(rule, registers, stack)) {
            break;
        }
    }
    return WalkEnd::Broken;
}

} // namespace clrscope::unwind
