#include "clr/hooked_body.h"

namespace clrscope::clr {
namespace {

// Twice as much would be slow to compile, or too large to be optimised.
constexpr size_t kLargestCopy = 2048;

bool is_call(uint16_t opcode) {
    return opcode == il::Call || opcode == il::CallVirtual || opcode == il::CallIndirect;
}

bool is_prefix(uint16_t opcode) {
    return opcode == il::Tail || opcode == il::Constrained;
}

} // namespace

void force_optimisation(ByteWriter& code, uint32_t method) {
    code.fixed(std::array<uint8_t, 3>{il::TwoBytes, il::Tail & UINT8_MAX, il::Call});
    code.fixed(method);
    code.fixed(uint8_t{il::Return});
}

bool HookedBody::rewrite(const MethodBody& original) {
    if (!read(original)) {
        return false;
    }
    const auto old_size = static_cast<uint32_t>(original.code.size());
    find_tail_calls(old_size);
    write_code();
    write_code();

    MethodBody body{original.zeroes_locals,
                    static_cast<uint16_t>(original.stack_size + 2),
                    hooks_.locals,
                    {},
                    {}};
    copy_clauses(original, body);
    if (!has_tail_call_) {
        const uint32_t end = moved(old_size);
        ok_ = body.clauses.push({Clause::kFault, start_, end - start_, end, exit_ - end, 0}) && ok_;
    }
    close_moves();
    if (has_copy_) {
        add_copy(original, body);
    }
    if (hooks_.optimises_at_once) {
        force_optimisation(code_, hooks_.method);
    }
    return store(body);
}

void HookedBody::find_tail_calls(size_t code_size) {
    for (size_t index = 0; index + 1 < instructions_.size() && code_size <= kLargestCopy; ++index) {
        const il::Instruction& call = instructions_[index];
        if (is_call(call.opcode) && instructions_[index + 1].opcode == il::Return &&
            (index == 0 || instructions_[index - 1].opcode != il::Tail)) {
            has_copy_ = true;
        }
    }
}

void HookedBody::add_copy(const MethodBody& original, MethodBody& body) {
    code_.raw(original.code);
    for (const il::Instruction& instruction : instructions_) {
        ok_ = moves_.push({instruction.offset, copy_ + instruction.offset}) && ok_;
    }
    for (Clause clause : original.clauses) {
        clause.try_offset += copy_;
        clause.handler_offset += copy_;
        clause.type_or_filter += (clause.flags & Clause::kFilter) != 0 ? copy_ : 0;
        ok_ = body.clauses.push(clause) && ok_;
    }
}

void HookedBody::write_entry() {
    code_.load(hooks_.mark | (has_copy_ ? kKeepsTailCalls : 0));
    code_.call(hooks_.enter, hooks_.enter_signature);
    code_.opcode(il::Duplicate);
    code_.with_number(il::StoreLocal, hooks_.ticket);
    code_.load(0);
    code_.branch(il::BranchIfGreater, start_);
    code_.with_number(il::LoadLocal, hooks_.ticket);
    code_.branch(il::BranchIfZero, has_copy_ ? copy_ : start_);

    const uint32_t counting = code_.here();
    code_.with_number(il::LoadLocal, hooks_.ticket);
    code_.load(1);
    code_.opcode(il::Add);
    code_.opcode(il::Duplicate);
    code_.with_number(il::StoreLocal, hooks_.ticket);
    code_.branch(il::BranchUnlessZero, counting);
    code_.branch(il::Branch, 0);
}

void HookedBody::write_code() {
    code_.clear();
    write_entry();
    // The try block starts here, where no branch of the method's own leads.
    start_ = code_.here();
    code_.opcode(il::Nop);

    bool in_tail_call = false;
    for (size_t index = 0; index < instructions_.size(); ++index) {
        const il::Instruction& instruction = instructions_[index];
        moves_[index].new_offset = code_.here();
        if (!in_tail_call && starts_tail_call(index)) {
            in_tail_call = true;
            write_leave_hook();
        }
        write_instruction(instruction);
        if (in_tail_call && !is_prefix(instruction.opcode)) {
            in_tail_call = false;
            // The method's own return stays, hooked, for the branches that lead to it.
            ok_ = ok_ && index + 1 < instructions_.size() &&
                  instructions_[index + 1].opcode == il::Return;
            code_.opcode(il::Return);
        }
    }
    moves_[instructions_.size()].new_offset = code_.here();

    if (!has_tail_call_) {
        write_leave_hook();
        code_.opcode(il::EndHandler);
        exit_ = code_.here();
        write_leave_hook();
        if (hooks_.has_result) {
            code_.with_number(il::LoadLocal, hooks_.ticket + 1U);
        }
        code_.opcode(il::Return);
    }
    copy_ = code_.here();
}

bool HookedBody::starts_tail_call(size_t index) const {
    for (; index < instructions_.size() && is_prefix(instructions_[index].opcode); ++index) {
        if (instructions_[index].opcode == il::Tail) {
            return true;
        }
    }
    return false;
}

void HookedBody::write_instruction(const il::Instruction& instruction) {
    if (instruction.opcode == il::Return) {
        return write_return();
    }
    if (instruction.opcode == il::Jump) {
        write_leave_hook();
    }
    copy(instruction);
}

void HookedBody::write_return() {
    if (has_tail_call_) {
        write_leave_hook();
        code_.opcode(il::Return);
        return;
    }
    if (hooks_.has_result) {
        code_.with_number(il::StoreLocal, hooks_.ticket + 1U);
    }
    code_.branch(il::Leave, exit_);
}

void HookedBody::write_leave_hook() {
    code_.with_number(il::LoadLocal, hooks_.ticket);
    code_.call(hooks_.leave, hooks_.leave_signature);
}

} // namespace clrscope::clr
