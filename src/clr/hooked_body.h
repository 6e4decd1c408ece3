#pragma once

#include "clr/il_instructions.h"
#include "clr/method_body.h"

namespace clrscope::clr {

// COR_IL_MAP
struct MovedOffset {
    uint32_t old_offset;
    uint32_t new_offset;
    int32_t accurate = 1;
};

// Makes a method into
//
//     ticket = enter(mark); try { ... } fault { leave(ticket); } leave(ticket); return result;
//
// A method with a tail call or a jump leaves just before that, so that its stack stays flat. No
// try block may hold such a call, so there an exception passes without `leave`.
class HookedBody {
public:
    struct Hooks {
        uint64_t mark = 0;
        Address enter = 0;
        Address leave = 0;
        uint32_t enter_signature = 0; // tokens
        uint32_t leave_signature = 0;
        uint32_t locals = 0;
        uint16_t ticket = 0; // a local, which that of the result follows
        bool has_result = false;
    };

    explicit HookedBody(const Hooks& hooks) : hooks_(hooks) {}

    // Once. False if the IL makes no sense, or memory runs out.
    bool rewrite(const MethodBody& original);

    Bytes stored() const { return stored_.bytes(); }
    std::span<const MovedOffset> moves() const { return moves_; }

private:
    void write_code();
    void write_instruction(const il::Instruction& instruction);
    void write_return();
    void write_branch(uint16_t opcode, uint32_t target);
    void write_local(uint16_t opcode, size_t local);
    void write_call(Address function, uint32_t signature);
    void write_leave_hook();
    void write_opcode(uint16_t opcode);
    bool starts_tail_call(size_t index) const;
    uint32_t moved(int64_t old_offset);
    uint32_t here() const { return static_cast<uint32_t>(code_.size()); }

    Hooks hooks_;
    Vec<il::Instruction> instructions_;
    Vec<MovedOffset> moves_; // for each instruction, and for the end
    bool guarded_ = true;
    bool ok_ = true;
    uint32_t exit_ = 0;
    ByteWriter code_;
    ByteWriter stored_;
};

} // namespace clrscope::clr
