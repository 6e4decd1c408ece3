#pragma once

// The stack walk. Everything here is safe in a signal handler.

#include "base/memory.h"
#include "unwind/rule.h"

#include <sys/ucontext.h>

#include <array>

namespace clrscope::unwind {

// One frame's registers, as far as they are known.
struct Registers {
    Address pc = 0;
    std::array<uint64_t, kRegisterCount> values{};
    uint16_t known = 0;
    // False where pc is an interrupted instruction: in the first frame, and under a signal or
    // fault.
    bool after_call = false;

    Address sp() const { return values[kRsp]; }
    bool has(uint8_t number) const { return ((known >> number) & 1) != 0; }
    void set(uint8_t number, uint64_t value) {
        values[number] = value;
        known |= static_cast<uint16_t>(1U << number);
    }

    static Registers from(const gregset_t& saved) {
        constexpr std::array<uint8_t, kRegisterCount> kSlots{
            REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
        Registers registers;
        registers.pc = static_cast<Address>(saved[REG_RIP]);
        for (uint8_t number = 0; number < kRegisterCount; ++number) {
            registers.set(number, static_cast<uint64_t>(saved[kSlots[number]]));
        }
        return registers;
    }
};

// A leaf function may keep data this far below its stack pointer.
constexpr Address kRedZone = 128;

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
    if (saved == Saved::AtRbp) {
        return frame.has(kRbp) &&
               stack.read(frame.values[kRbp] + static_cast<uint64_t>(offset), value);
    }
    return saved == Saved::Unchanged && frame.has(number);
}

inline bool step_over_signal(Registers& registers, const StackView& stack) {
    gregset_t saved;
    if (!stack.read(registers.sp() + offsetof(ucontext_t, uc_mcontext), saved)) {
        return false;
    }
    registers = Registers::from(saved);
    return true;
}

} // namespace detail

// Turns `registers` into those of the caller.
[[gnu::always_inline]] inline bool step(const Rule& rule, Registers& registers,
                                        const StackView& stack) {
    using Kind = Rule::Kind;
    if (rule.kind == Kind::Signal) {
        return detail::step_over_signal(registers, stack);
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
    const size_t words_below = 1 + (rule.kind == Kind::Frame ? rule.extra : 0U);
    Address pc = 0;
    if (rule.kind == Kind::ReturnInRegister) {
        if (!registers.has(rule.extra)) {
            return false;
        }
        pc = registers.values[rule.extra];
    } else if (cfa <= registers.sp() || !stack.read(cfa - words_below * sizeof pc, pc)) {
        return false;
    }
    uint64_t rbp = 0;
    uint64_t rbx = 0;
    const bool has_rbp =
        detail::restore(rbp, kRbp, rule.rbp, rule.rbp_offset, cfa, registers, stack);
    const bool has_rbx =
        detail::restore(rbx, kRbx, rule.rbx, rule.rbx_offset, cfa, registers, stack);
    registers.pc = pc;
    registers.after_call = !rule.returns_to_fault();
    registers.values[kRsp] = cfa;
    registers.values[kRbp] = rbp;
    registers.values[kRbx] = rbx;
    registers.known = static_cast<uint16_t>((1U << kRsp) | (has_rbp ? 1U << kRbp : 0) |
                                            (has_rbx ? 1U << kRbx : 0));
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
