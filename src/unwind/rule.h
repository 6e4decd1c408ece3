#pragma once

#include "unwind/registers.h"

#include <optional>

namespace clrscope::unwind {

// Where the caller's value of a register is.
enum class Saved : uint8_t { Unchanged, Lost, AtCfa, AtFp };

// How to get from a frame at one address to its caller. All table formats reduce to this, and it
// is small enough to cache. The CFA is the caller's stack pointer. The return address is the word
// below that on x86-64, and the third register on arm64.
struct Rule {
    enum class Kind : uint8_t {
        Unknown,          // the walk ends here, short of its root
        NoFrame,          // as Unknown, and the address itself is no return address
        Root,             // the thread's first frame
        Frame,            // CFA = base + cfa_offset; see returns_to_fault for `extra`
        Indirect,         // CFA = [base + cfa_offset] + extra
        ReturnInRegister, // as Frame, with the return address in the register `extra`
        Signal,           // the kernel's signal frame, with every register in it
        Interruption,     // as Frame, but Windows has put the stack pointer 16 bytes above the CFA
    };

    Kind kind = Kind::Unknown;
    uint8_t base = kSp;
    Saved fp : 2 = Saved::Unchanged;
    Saved third : 2 = Saved::Unchanged;
    // The address follows no call, though it was found as a return address.
    bool exact_address : 1 = false;
    // The CFA is only known to be no lower than it says.
    bool loses_sp : 1 = false;
    uint8_t extra = 0;
    int32_t cfa_offset = 8;
    int32_t fp_offset = 0;
    int32_t third_offset = 0;

    // GCC 12 cannot initialise an aggregate with these bit-fields from {}.
    constexpr Rule() = default;

    // To turn a hardware fault into an exception, the runtime builds a frame that skips the red
    // zone and returns to the faulting instruction. The bytes before that instruction cannot tell:
    // they may be a call, or data that looks like one.
    bool returns_to_fault() const { return kind == Kind::Frame && extra != 0; }

    // From the CFA, if it is on the stack.
    int32_t return_offset() const {
        return kIsArm64 ? third_offset : -8 * (1 + (kind == Kind::Frame ? extra : 0));
    }

    static Rule of(Kind kind) {
        Rule rule;
        rule.kind = kind;
        return rule;
    }

    static Rule frame(int32_t cfa_offset) {
        Rule rule = of(Kind::Frame);
        rule.cfa_offset = cfa_offset;
        return rule;
    }
};
static_assert(sizeof(Rule) == 16);

// A frame that is being taken apart, by an epilogue or by unwind codes. `top` is where the stack
// pointer stands so far. It and the places of the saved registers count from the base register.
struct UndoneFrame {
    uint8_t base = kSp;
    int64_t top = 0;
    std::optional<int64_t> fp;
    std::optional<int64_t> third;

    Rule rule(int64_t cfa) const {
        Rule found = Rule::frame(static_cast<int32_t>(cfa));
        found.base = base;
        found.fp = fp ? Saved::AtCfa : Saved::Unchanged;
        found.third = third ? Saved::AtCfa : Saved::Unchanged;
        found.fp_offset = static_cast<int32_t>(fp.value_or(cfa) - cfa);
        found.third_offset = static_cast<int32_t>(third.value_or(cfa) - cfa);
        return found;
    }
};

} // namespace clrscope::unwind
