#include "symbols/il_calls.h"

#include "clr/il_instructions.h"
#include "symbols/il_opcodes.h"

#include <set>
#include <utility>

namespace clrscope::symbols {

namespace il = clr::il;

namespace {

std::optional<IlStep::Kind> kind_of_il(uint16_t opcode, bool is_constrained) {
    using Kind = IlStep::Kind;
    switch (opcode) {
    case il::Call:
    case il::Jump:
        return is_constrained ? Kind::VirtualCall : Kind::Call;
    case il::CallVirtual:
        return Kind::VirtualCall;
    case il::NewObject:
        return Kind::NewObject;
    case il::CallIndirect:
        return Kind::IndirectCall;
    case il::NewArray:
        return Kind::NewArray;
    case il::Box:
        return Kind::Box;
    case il::EndHandler:
        return Kind::Jump;
    case il::Return:
        return Kind::Return;
    default:
        break;
    }
    const IlOpcode& known = il_opcode(opcode);
    if (known.operand == IlOperand::Branch || known.operand == IlOperand::Switch) {
        return known.goes_on ? Kind::Branch : Kind::Jump;
    }
    if (!known.goes_on) {
        return Kind::End;
    }
    if (known.pops > 0 && known.pushes == 0) {
        return known.operand == IlOperand::Local ? Kind::StoreLocal : Kind::Discard;
    }
    return std::nullopt;
}

// The JIT copies a `finally` block to the end of its `try`. Only a handler can follow a `leave`
// without a jump that leads to it.
void lead_into_handlers(IlSteps& steps, const std::vector<size_t>& leaves) {
    std::set<uint32_t> targets;
    for (const IlStep& step : leaves.empty() ? std::span<IlStep>() : steps) {
        targets.insert(step.targets.begin(), step.targets.end());
    }
    for (const size_t leave : leaves) {
        if (!targets.contains(steps[leave].end)) {
            steps[leave].targets.push_back(steps[leave].end);
        }
    }
}

// The JIT also makes a tail call where the result only passes through a local or a jump.
bool only_returns(const IlSteps& steps, uint32_t offset) {
    constexpr unsigned kMostSteps = 4;
    constexpr uint32_t kLongestLoad = 2;
    for (unsigned count = 0; count < kMostSteps; ++count) {
        const IlStep* next = step_from(steps, offset);
        if (next == nullptr || next->offset - offset > (count == 0 ? 0 : kLongestLoad)) {
            return false;
        }
        if (next->kind == IlStep::Kind::Jump && !next->targets.empty()) {
            offset = next->targets[0];
        } else if (next->kind == IlStep::Kind::StoreLocal || next->kind == IlStep::Kind::Discard) {
            offset = next->end;
        } else {
            return next->kind == IlStep::Kind::Return;
        }
    }
    return false;
}

} // namespace

IlSteps find_il_steps(Bytes code) {
    IlSteps steps;
    Constants constants;
    std::vector<size_t> leaves;
    bool is_constrained = false;
    const bool whole = il::for_each_instruction(code, [&](const il::Instruction& each) {
        const auto kind = kind_of_il(each.opcode, is_constrained);
        is_constrained = each.opcode == il::Constrained || (is_constrained && !kind);
        if (!kind) {
            constants.add(static_cast<int32_t>(il_constant(each).value_or(0)));
            return;
        }
        IlStep& step = steps.emplace_back(IlStep{each.offset, each.end, *kind});
        if (*kind <= IlStep::Kind::Box) {
            step.token = ByteReader(each.operand).fixed<uint32_t>();
            step.is_last = each.opcode == il::Jump;
        } else if (*kind <= IlStep::Kind::Jump) {
            step.targets = jump_targets(each);
        }
        if (each.opcode == il::Leave || each.opcode == il::ShortLeave) {
            leaves.push_back(steps.size() - 1);
        }
        step.constants = std::exchange(constants, {});
    });
    for (IlStep& step : steps) {
        step.is_last = step.is_last || (step.is_call() && step.kind != IlStep::Kind::NewObject &&
                                        only_returns(steps, step.end));
    }
    lead_into_handlers(steps, leaves);
    return whole ? steps : IlSteps{};
}

const IlStep* step_from(const IlSteps& steps, uint32_t offset) {
    const auto found = std::ranges::lower_bound(steps, offset, {}, &IlStep::offset);
    return found != steps.end() ? &*found : nullptr;
}

// Before it waits, a method stores the number of the await: ldc.i4, dup, stloc, stfld.
std::optional<uint32_t> find_await(Bytes code, int64_t state) {
    constexpr uint16_t kDuplicate = 0x25;
    constexpr uint16_t kStoreField = 0x7D;
    std::vector<il::Instruction> all;
    il::for_each_instruction(code, [&](const il::Instruction& each) { all.push_back(each); });
    for (size_t at = 0; state >= 0 && at + 3 < all.size(); ++at) {
        if (il_constant(all[at]) == state && all[at + 1].opcode == kDuplicate &&
            all[at + 3].opcode == kStoreField) {
            return all[at].offset;
        }
    }
    return std::nullopt;
}

} // namespace clrscope::symbols
