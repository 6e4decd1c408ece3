#pragma once

#include "clr/il_rewriter.h"

namespace clrscope::clr {

// Appends a tail call that is never reached. The JIT then optimises the method at once, where it
// would start with code whose frames are large and that makes no tail calls.
void force_optimisation(ByteWriter& code, uint32_t method);

// Makes a method into
//
//     while ((ticket = enter(mark)) < 0) { count ticket up to zero }
//     if (ticket == 0) { ... }
//     try { ... } fault { leave(ticket); } leave(ticket); return result;
//
// The loop lets a thread wait where a collection can stop it. The second line is an unchanged copy
// of the code, in a method with calls that the JIT may turn into jumps.
//
// A method with an explicit tail call or a jump leaves just before that, so that its stack stays
// flat. No try block may hold such a call, so there an exception passes without `leave`.
class HookedBody : public IlRewriter {
public:
    // From `enter`.
    static constexpr uint64_t kTryAgain = -uint64_t{200'000};
    // In the mark of a method that has the copy.
    static constexpr uint64_t kKeepsTailCalls = uint64_t{1} << 31U;

    struct Hooks {
        uint64_t mark = 0;
        Address enter = 0;
        Address leave = 0;
        uint32_t enter_signature = 0; // tokens
        uint32_t leave_signature = 0;
        uint32_t locals = 0;
        uint16_t ticket = 0; // a local, which that of the result follows
        bool has_result = false;
        uint32_t method = 0; // its token
        bool optimises_at_once = false;
    };

    explicit HookedBody(const Hooks& hooks) : hooks_(hooks) {}

    // Once. False if the IL makes no sense, or memory runs out.
    bool rewrite(const MethodBody& original);

private:
    void find_tail_calls(size_t code_size);
    void write_code();
    void write_entry();
    void add_copy(const MethodBody& original, MethodBody& body);
    void write_instruction(const il::Instruction& instruction);
    void write_return();
    void write_leave_hook();
    bool starts_tail_call(size_t index) const;

    Hooks hooks_;
    bool has_copy_ = false;
    uint32_t start_ = 0;
    uint32_t exit_ = 0;
    uint32_t copy_ = 0;
};

} // namespace clrscope::clr
