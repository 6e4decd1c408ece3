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
    const bool whole = il::for_each_instruction(original.code, [&](const il::Instruction& each) {
        ok_ = ok_ && instructions_.push(each) && moves_.push({each.offset, 0});
        guarded_ = guarded_ && each.opcode != il::Tail && each.opcode != il::Jump;
    });
    const auto old_size = static_cast<uint32_t>(original.code.size());
    if (!whole || !ok_ || old_size == 0 || original.stack_size > UINT16_MAX - 2 ||
        !moves_.push({old_size, 0})) {
        return false;
    }
    find_tail_calls(old_size);
    // All branches become long ones, so the first pass finds every offset.
    write_code();
    write_code();

    MethodBody body{original.zeroes_locals,
                    static_cast<uint16_t>(original.stack_size + 2),
                    hooks_.locals,
                    {},
                    {}};
    const auto add_clause = [&](Clause clause) { ok_ = body.clauses.push(clause) && ok_; };
    for (const Clause& old : original.clauses) {
        const uint32_t start = moved(old.try_offset);
        const uint32_t handler = moved(old.handler_offset);
        add_clause(
            {old.flags, start, moved(int64_t{old.try_offset} + old.try_size) - start, handler,
             moved(int64_t{old.handler_offset} + old.handler_size) - handler,
             (old.flags & Clause::kFilter) != 0 ? moved(old.type_or_filter) : old.type_or_filter});
    }
    if (guarded_) {
        const uint32_t end = moved(old_size);
        add_clause({Clause::kFault, start_, end - start_, end, exit_ - end, 0});
    }
    moves_[0].new_offset = 0;
    moves_.shrink(instructions_.size());
    if (has_copy_) {
        add_copy(original, body);
    }
    if (hooks_.optimises_at_once) {
        force_optimisation(code_, hooks_.method);
    }
    body.code = code_.bytes();
    body.write(stored_);
    return ok_ && code_.ok() && stored_.ok();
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
    const auto write_number = [this](uint64_t number) {
        write_opcode(il::LoadInt64);
        code_.fixed(number);
    };
    write_number(hooks_.mark | (has_copy_ ? kKeepsTailCalls : 0));
    write_call(hooks_.enter, hooks_.enter_signature);
    write_opcode(il::Duplicate);
    write_local(il::StoreLocal, hooks_.ticket);
    write_number(0);
    write_branch(il::BranchIfGreater, start_);
    write_local(il::LoadLocal, hooks_.ticket);
    write_branch(il::BranchIfZero, has_copy_ ? copy_ : start_);

    const uint32_t counting = here();
    write_local(il::LoadLocal, hooks_.ticket);
    write_number(1);
    write_opcode(il::Add);
    write_opcode(il::Duplicate);
    write_local(il::StoreLocal, hooks_.ticket);
    write_branch(il::BranchUnlessZero, counting);
    write_branch(il::Branch, 0);
}

void HookedBody::write_code() {
    code_.clear();
    write_entry();
    // The try block starts here, where no branch of the method's own leads.
    start_ = here();
    write_opcode(il::Nop);

    bool in_tail_call = false;
    for (size_t index = 0; index < instructions_.size(); ++index) {
        const il::Instruction& instruction = instructions_[index];
        moves_[index].new_offset = here();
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
            write_opcode(il::Return);
        }
    }
    moves_[instructions_.size()].new_offset = here();

    if (guarded_) {
        write_leave_hook();
        write_opcode(il::EndHandler);
        exit_ = here();
        write_leave_hook();
        if (hooks_.has_result) {
            write_local(il::LoadLocal, hooks_.ticket + 1U);
        }
        write_opcode(il::Return);
    }
    copy_ = here();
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
    const uint16_t opcode = instruction.opcode;
    ByteReader operand(instruction.operand);
    const auto target = [&](int32_t distance) {
        return moved(int64_t{instruction.end} + distance);
    };
    if (opcode == il::Return) {
        write_return();
    } else if (opcode >= il::FirstShortBranch && opcode < il::FirstBranch) {
        write_branch(opcode + il::FirstBranch - il::FirstShortBranch,
                     target(operand.fixed<int8_t>()));
    } else if (opcode == il::ShortLeave) {
        write_branch(il::Leave, target(operand.fixed<int8_t>()));
    } else if ((opcode >= il::FirstBranch && opcode < il::Switch) || opcode == il::Leave) {
        write_branch(opcode, target(operand.fixed<int32_t>()));
    } else if (opcode == il::Switch) {
        write_opcode(opcode);
        const auto size = static_cast<uint32_t>(operand.remaining());
        code_.fixed(size / 4);
        for (const uint32_t end = here() + size; !operand.at_end();) {
            code_.fixed(target(operand.fixed<int32_t>()) - end);
        }
    } else {
        if (opcode == il::Jump) {
            write_leave_hook();
        }
        write_opcode(opcode);
        code_.raw(instruction.operand);
    }
}

void HookedBody::write_return() {
    if (!guarded_) {
        write_leave_hook();
        write_opcode(il::Return);
        return;
    }
    if (hooks_.has_result) {
        write_local(il::StoreLocal, hooks_.ticket + 1U);
    }
    write_branch(il::Leave, exit_);
}

void HookedBody::write_branch(uint16_t opcode, uint32_t target) {
    write_opcode(opcode);
    code_.fixed(target - (here() + 4));
}

void HookedBody::write_local(uint16_t opcode, size_t local) {
    write_opcode(opcode);
    code_.fixed(static_cast<uint16_t>(local));
}

// As if the function were managed, which spares the change of the thread's GC mode. A collection
// waits until it returns.
void HookedBody::write_call(Address function, uint32_t signature) {
    write_opcode(il::LoadInt64);
    code_.fixed(function);
    write_opcode(il::ToNativeInt);
    write_opcode(il::CallIndirect);
    code_.fixed(signature);
}

void HookedBody::write_leave_hook() {
    write_local(il::LoadLocal, hooks_.ticket);
    write_call(hooks_.leave, hooks_.leave_signature);
}

void HookedBody::write_opcode(uint16_t opcode) {
    if (opcode > UINT8_MAX) {
        code_.fixed(uint8_t{il::TwoBytes});
    }
    code_.fixed(static_cast<uint8_t>(opcode));
}

uint32_t HookedBody::moved(int64_t old_offset) {
    const MovedOffset* found = std::ranges::lower_bound(
        moves_, old_offset, {}, [](const MovedOffset& move) { return int64_t{move.old_offset}; });
    const bool exists = found != moves_.end() && found->old_offset == old_offset;
    ok_ = ok_ && exists;
    return exists ? found->new_offset : 0;
}

} // namespace clrscope::clr
