#include "clr/il_rewriter.h"

namespace clrscope::clr {

void IlWriter::opcode(uint16_t opcode) {
    if (opcode > UINT8_MAX) {
        fixed(uint8_t{il::TwoBytes});
    }
    fixed(static_cast<uint8_t>(opcode));
}

void IlWriter::with_token(uint16_t opcode, uint32_t token) {
    this->opcode(opcode);
    fixed(token);
}

void IlWriter::with_number(uint16_t opcode, size_t local_or_argument) {
    this->opcode(opcode);
    fixed(static_cast<uint16_t>(local_or_argument));
}

void IlWriter::load(uint64_t number) {
    opcode(il::LoadInt64);
    fixed(number);
}

void IlWriter::branch(uint16_t opcode, uint32_t target) {
    this->opcode(opcode);
    fixed(target - (here() + 4));
}

void IlWriter::call(Address function, uint32_t signature) {
    load(function);
    opcode(il::ToNativeInt);
    with_token(il::CallIndirect, signature);
}

bool IlRewriter::read(const MethodBody& original) {
    constexpr uint16_t kMostAddedToStack = 8;
    const bool whole = il::for_each_instruction(original.code, [&](const il::Instruction& each) {
        ok_ = ok_ && instructions_.push(each) && moves_.push({each.offset, 0});
        has_tail_call_ = has_tail_call_ || each.opcode == il::Tail || each.opcode == il::Jump;
    });
    return whole && ok_ && !original.code.empty() &&
           original.stack_size <= UINT16_MAX - kMostAddedToStack &&
           moves_.push({static_cast<uint32_t>(original.code.size()), 0});
}

void IlRewriter::copy(const il::Instruction& instruction) {
    const uint16_t opcode = instruction.opcode;
    ByteReader operand(instruction.operand);
    const auto target = [&](int32_t distance) {
        return moved(int64_t{instruction.end} + distance);
    };
    if (opcode >= il::FirstShortBranch && opcode < il::FirstBranch) {
        code_.branch(opcode + il::FirstBranch - il::FirstShortBranch,
                     target(operand.fixed<int8_t>()));
    } else if (opcode == il::ShortLeave) {
        code_.branch(il::Leave, target(operand.fixed<int8_t>()));
    } else if ((opcode >= il::FirstBranch && opcode < il::Switch) || opcode == il::Leave) {
        code_.branch(opcode, target(operand.fixed<int32_t>()));
    } else if (opcode == il::Switch) {
        const auto size = static_cast<uint32_t>(operand.remaining());
        code_.with_token(opcode, size / 4);
        for (const uint32_t end = code_.here() + size; !operand.at_end();) {
            code_.fixed(target(operand.fixed<int32_t>()) - end);
        }
    } else {
        code_.opcode(opcode);
        code_.raw(instruction.operand);
    }
}

void IlRewriter::copy_clauses(const MethodBody& original, MethodBody& body) {
    for (const Clause& old : original.clauses) {
        const uint32_t start = moved(old.try_offset);
        const uint32_t handler = moved(old.handler_offset);
        const Clause clause{old.flags,
                            start,
                            moved(int64_t{old.try_offset} + old.try_size) - start,
                            handler,
                            moved(int64_t{old.handler_offset} + old.handler_size) - handler,
                            (old.flags & Clause::kFilter) != 0 ? moved(old.type_or_filter)
                                                               : old.type_or_filter};
        ok_ = body.clauses.push(clause) && ok_;
    }
}

uint32_t IlRewriter::moved(int64_t old_offset) {
    const MovedOffset* found = std::ranges::lower_bound(
        moves_, old_offset, {}, [](const MovedOffset& move) { return int64_t{move.old_offset}; });
    const bool exists = found != moves_.end() && found->old_offset == old_offset;
    ok_ = ok_ && exists;
    return exists ? found->new_offset : 0;
}

bool IlRewriter::sets_last_state(size_t index, uint32_t state) const {
    constexpr int8_t kLastState = -2;
    return state != 0 && index != 0 && instructions_[index].opcode == il::StoreField &&
           ByteReader(instructions_[index].operand).fixed<uint32_t>() == state &&
           instructions_[index - 1].opcode == il::LoadInt8 &&
           ByteReader(instructions_[index - 1].operand).fixed<int8_t>() == kLastState;
}

void IlRewriter::close_moves() {
    moves_[0].new_offset = 0;
    moves_.shrink(instructions_.size());
}

bool IlRewriter::store(MethodBody& body) {
    body.code = code_.bytes();
    body.write(stored_);
    return ok_ && code_.ok() && stored_.ok();
}

} // namespace clrscope::clr
