#include "clr/test_body.h"

namespace clrscope::clr {

bool TestBody::rewrite(const MethodBody& original) {
    constexpr uint16_t kStackOfEntry = 4;
    if (!read(original) ||
        std::ranges::count(instructions_, il::Jump, &il::Instruction::opcode) != 0) {
        return false;
    }
    for (size_t pass = 0; pass < 2; ++pass) {
        code_.clear();
        marks_.is_move_next ? write_move_next() : write_test();
    }
    MethodBody body{original.zeroes_locals,
                    static_cast<uint16_t>(original.stack_size + kStackOfEntry),
                    marks_.is_move_next ? original.locals : marks_.locals,
                    {},
                    {}};
    copy_clauses(original, body);
    if (!marks_.is_move_next) {
        const uint32_t end = moves_[instructions_.size()].new_offset;
        ok_ = body.clauses.push({Clause::kFault, start_, end - start_, end, exit_ - end, 0}) && ok_;
    }
    close_moves();
    return store(body) && (has_end_ || !marks_.is_move_next);
}

void TestBody::write_test() {
    write_entry();
    // The try block starts here, where no branch of the method's own leads.
    start_ = code_.here();
    code_.opcode(il::Nop);
    for (size_t index = 0; index < instructions_.size(); ++index) {
        const il::Instruction& instruction = instructions_[index];
        moves_[index].new_offset = code_.here();
        if (instruction.opcode == il::Return) {
            if (marks_.has_result) {
                code_.with_number(il::StoreLocal, marks_.local + 1U);
            }
            code_.branch(il::Leave, exit_);
        } else if (instruction.opcode == il::Tail) {
            code_.opcode(il::Nop); // no tail call leaves a try block
        } else {
            copy(instruction);
        }
    }
    moves_[instructions_.size()].new_offset = code_.here();
    write_exit();
    code_.opcode(il::EndHandler);
    exit_ = code_.here();
    write_exit();
    if (marks_.has_result) {
        code_.with_number(il::LoadLocal, marks_.local + 1U);
    }
    code_.opcode(il::Return);
}

// The first field that it reads is its state.
void TestBody::write_move_next() {
    const auto* first = std::ranges::find(instructions_, il::LoadField, &il::Instruction::opcode);
    const uint32_t state =
        first != instructions_.end() ? ByteReader(first->operand).fixed<uint32_t>() : 0;
    for (size_t index = 0; index < instructions_.size(); ++index) {
        moves_[index].new_offset = code_.here();
        copy(instructions_[index]);
        if (sets_last_state(index, state)) {
            write_call(marks_.at_end.value_or(0));
            has_end_ = true;
        }
    }
    moves_[instructions_.size()].new_offset = code_.here();
}

void TestBody::write_entry() {
    code_.with_token(il::NewObject, marks_.new_local);
    code_.opcode(il::Duplicate);
    code_.with_number(il::StoreLocal, marks_.local);
    code_.with_token(il::LoadString, marks_.prefix);
    if (marks_.own_class != 0) {
        code_.with_token(il::LoadToken, marks_.own_class);
    } else {
        code_.opcode(il::LoadThis);
    }
    code_.with_token(il::Call, marks_.get_type);
    code_.with_token(il::LoadString, marks_.suffix);
    code_.with_token(il::Call, marks_.concat);
    code_.with_token(il::Call, marks_.set_value);
    write_call(marks_.at_start);
}

void TestBody::write_exit() {
    if (marks_.at_end) {
        write_call(*marks_.at_end);
    }
    code_.with_number(il::LoadLocal, marks_.local);
    code_.opcode(il::LoadNull);
    code_.with_token(il::Call, marks_.set_value);
}

void TestBody::write_call(uint64_t mark) {
    code_.load(mark);
    code_.call(marks_.function, marks_.signature);
}

} // namespace clrscope::clr
