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

class IlWriter : public ByteWriter {
public:
    uint32_t here() const { return static_cast<uint32_t>(size()); }
    void opcode(uint16_t opcode);
    void with_token(uint16_t opcode, uint32_t token);
    void with_number(uint16_t opcode, size_t local_or_argument);
    void load(uint64_t number);
    void branch(uint16_t opcode, uint32_t target);
    // A managed signature spares the change of the thread's GC mode. A collection then waits until
    // the function returns.
    void call(Address function, uint32_t signature);
};

// What is common to all ways of adding code to a method. All branches become long ones, so a first
// pass over the instructions finds every offset, and a second one writes the code.
class IlRewriter {
public:
    Bytes stored() const { return stored_.bytes(); }
    // By new offset.
    std::span<const MovedOffset> moves() const { return moves_; }

protected:
    // False if the IL makes no sense, or memory runs out.
    bool read(const MethodBody& original);
    // With its branches led to where their targets have moved.
    void copy(const il::Instruction& instruction);
    void copy_clauses(const MethodBody& original, MethodBody& body);
    uint32_t moved(int64_t old_offset);
    // Whether this instruction ends a state machine whose state is in that field.
    bool sets_last_state(size_t index, uint32_t state) const;
    // After the last use of `moved`.
    void close_moves();
    bool store(MethodBody& body);

    Vec<il::Instruction> instructions_;
    Vec<MovedOffset> moves_; // for each instruction, and for the end
    bool ok_ = true;
    bool has_tail_call_ = false; // an explicit one, or a jump
    IlWriter code_;

private:
    ByteWriter stored_;
};

} // namespace clrscope::clr
