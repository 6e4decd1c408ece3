#include "clr/probed_body.h"

#include "clr/metadata.h"

namespace clrscope::clr {

bool ProbedBody::rewrite(const MethodBody& original) {
    constexpr uint16_t kStackOfStatement = 4;
    if (!read(original) || (probe_.needs_try_block() && has_tail_call_)) {
        return false;
    }
    write_code(original);
    write_code(original);
    MethodBody body{original.zeroes_locals,
                    static_cast<uint16_t>(original.stack_size + kStackOfStatement),
                    probe_.needs_try_block() ? probe_.locals : original.locals,
                    {},
                    {}};
    copy_clauses(original, body);
    if (probe_.needs_try_block()) {
        const uint32_t end = moves_[instructions_.size()].new_offset;
        ok_ = body.clauses.push({Clause::kFault, start_, end - start_, end, exit_ - end, 0}) && ok_;
    }
    close_moves();
    return store(body) && (probe_.at_success == 0 || successes_ != 0);
}

void ProbedBody::write_code(const MethodBody& original) {
    code_.clear();
    uint32_t if_resumed = 0;
    if (probe_.state != 0) {
        code_.opcode(il::LoadThis);
        code_.with_token(il::LoadField, probe_.state);
        code_.opcode(il::LoadMinusOne);
        if_resumed = skip_if(il::BranchUnlessEqual);
    }
    write_statement(probe_.at_start);
    if (if_resumed != 0) {
        land(if_resumed);
    }
    code_.opcode(il::Nop);
    start_ = code_.here();
    code_.opcode(il::Nop);

    // A state machine's outermost clause catches what makes it fail.
    const Clause outermost =
        original.clauses.empty() ? Clause{} : original.clauses[original.clauses.size() - 1];
    for (size_t index = 0; index < instructions_.size(); ++index) {
        const il::Instruction& instruction = instructions_[index];
        moves_[index].new_offset = code_.here();
        if (instruction.opcode == il::Return && probe_.needs_try_block()) {
            if (probe_.result != 0) {
                code_.with_number(il::StoreLocal, probe_.result);
            }
            code_.branch(il::Leave, exit_);
            continue;
        }
        copy(instruction);
        if (probe_.at_success != 0 && sets_last_state(index, probe_.state)) {
            const bool fails =
                instruction.offset - outermost.handler_offset < outermost.handler_size;
            write_statement(fails ? probe_.at_failure : probe_.at_success);
            code_.opcode(il::Nop);
            successes_ += fails ? 0 : 1;
        }
    }
    moves_[instructions_.size()].new_offset = code_.here();

    if (probe_.needs_try_block()) {
        write_statement(probe_.at_failure);
        code_.opcode(il::EndHandler);
        exit_ = code_.here();
        write_statement(probe_.at_success);
        ++successes_;
        if (probe_.result != 0) {
            code_.with_number(il::LoadLocal, probe_.result);
        }
        code_.opcode(il::Return);
    }
}

void ProbedBody::write_statement(uint64_t mark) {
    code_.load(probe_.is_on);
    code_.opcode(il::ToNativeInt);
    code_.opcode(il::LoadInt32At);
    const uint32_t if_off = skip_if(il::BranchIfZero);
    write_subject();
    const uint32_t if_null = skip_if(il::BranchIfZero);
    code_.load(mark);
    write_subject();
    write_member(probe_.key);
    code_.with_token(il::Call, probe_.get_hash_code);
    if ((probe_.text != 0 || probe_.get_id != 0) && mark == probe_.at_start) {
        write_subject();
        write_member(probe_.text);
    } else {
        code_.opcode(il::LoadNull);
    }
    code_.call(probe_.function, probe_.signature);
    land(if_off);
    land(if_null);
}

void ProbedBody::write_subject() {
    code_.with_number(il::LoadArgument, probe_.argument);
    write_member(probe_.owner);
}

void ProbedBody::write_member(uint32_t token) {
    if (token != 0) {
        code_.with_token(table_of(token) == Table::Field ? il::LoadField : il::CallVirtual, token);
    }
}

uint32_t ProbedBody::skip_if(uint16_t branch) {
    code_.branch(branch, 0);
    return code_.here();
}

void ProbedBody::land(uint32_t branch_end) {
    code_.patch(branch_end - sizeof(uint32_t), code_.here() - branch_end);
}

} // namespace clrscope::clr
