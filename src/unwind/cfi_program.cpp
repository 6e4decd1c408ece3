#include "unwind/cfi_program.h"

#include "unwind/dwarf_reader.h"

namespace clrscope::unwind {
namespace {

enum Instruction : uint8_t {
    Nop = 0x00,
    Advance1 = 0x02,
    Advance2 = 0x03,
    Advance4 = 0x04,
    OffsetExtended = 0x05,
    RestoreExtended = 0x06,
    Undefined = 0x07,
    SameValue = 0x08,
    InRegister = 0x09,
    RememberState = 0x0A,
    RestoreState = 0x0B,
    DefineCfa = 0x0C,
    DefineCfaRegister = 0x0D,
    DefineCfaOffset = 0x0E,
    DefineCfaExpression = 0x0F,
    Expression = 0x10,
    OffsetExtendedSigned = 0x11,
    DefineCfaSigned = 0x12,
    DefineCfaOffsetSigned = 0x13,
    ValueOffset = 0x14,
    ValueOffsetSigned = 0x15,
    ValueExpression = 0x16,
    ToggleSignature = 0x2D, // of the return address, which is always stripped
    ArgumentsSize = 0x2E,
    // These three carry an operand in their low six bits.
    Advance = 0x40,
    Offset = 0x80,
    Restore = 0xC0,
};

constexpr uint8_t kOpDereference = 0x06;
constexpr uint8_t kOpAddConstant = 0x23;
constexpr uint8_t kOpLiteral0 = 0x30;
constexpr uint8_t kOpRegisterPlus0 = 0x70;

// The expression that linkers give to PLT entries: rsp + 8, and 8 more from some byte of each
// 16-byte entry on. Returns that byte.
std::optional<unsigned> plt_threshold(Bytes expression) {
    constexpr std::array<uint8_t, 6> kStart{0x77, 0x08, 0x80, 0x00, 0x3F, 0x1A};
    if (expression.size() != 11 || !std::ranges::equal(expression.first(6), kStart)) {
        return std::nullopt;
    }
    return expression[6] - kOpLiteral0;
}

} // namespace

bool CfiProgram::run_common(Bytes instructions) {
    const bool understood = run(instructions);
    initial_ = state_;
    return understood;
}

bool CfiProgram::run(Bytes instructions) {
    ByteReader reader(instructions);
    while (!reader.at_end() && location_ <= pc_) {
        const uint8_t opcode = reader.byte();
        const uint8_t operand = opcode & 0x3FU;
        if (opcode >= Restore) {
            restore_column(operand);
        } else if (opcode >= Offset) {
            set_column(operand, Where::AtCfa, scaled(reader.varint()));
        } else if (opcode >= Advance) {
            location_ += operand * factors_.code;
        } else if (!run_extended(opcode, reader)) {
            return false;
        }
    }
    return reader.ok();
}

bool CfiProgram::run_extended(uint8_t opcode, ByteReader& reader) {
    switch (opcode) {
    case Nop:
    case ToggleSignature:
        return true;
    case Advance1:
        location_ += reader.byte() * factors_.code;
        return true;
    case Advance2:
        location_ += reader.fixed<uint16_t>() * factors_.code;
        return true;
    case Advance4:
        location_ += reader.fixed<uint32_t>() * factors_.code;
        return true;
    case RememberState:
        if (remembered_count_ == remembered_.size()) {
            return false;
        }
        remembered_[remembered_count_++] = state_;
        return true;
    case RestoreState:
        if (remembered_count_ == 0) {
            return false;
        }
        state_ = remembered_[--remembered_count_];
        return true;
    case ArgumentsSize:
        reader.varint();
        return true;
    default:
        break;
    }
    if (run_cfa_definition(opcode, reader)) {
        return true;
    }
    const uint64_t column = reader.varint();
    switch (opcode) {
    case OffsetExtended:
        set_column(column, Where::AtCfa, scaled(reader.varint()));
        return true;
    case OffsetExtendedSigned:
        set_column(column, Where::AtCfa, scaled(static_cast<uint64_t>(read_sleb(reader))));
        return true;
    case RestoreExtended:
        restore_column(column);
        return true;
    case Undefined:
    case SameValue:
        set_column(column, opcode == Undefined ? Where::Undefined : Where::Unchanged);
        return true;
    case InRegister:
        set_column(column, Where::InRegister, reader.varint32());
        return true;
    case ValueOffset:
    case ValueOffsetSigned:
        reader.varint();
        set_column(column, Where::Elsewhere);
        return true;
    case Expression:
    case ValueExpression: {
        ByteReader expression(reader.blob());
        const bool from_fp = expression.byte() == kOpRegisterPlus0 + kFp;
        const int64_t offset = read_sleb(expression);
        const bool simple = opcode == Expression && from_fp && expression.at_end();
        set_column(column, simple ? Where::AtFp : Where::Elsewhere, offset);
        return true;
    }
    default:
        return false;
    }
}

bool CfiProgram::run_cfa_definition(uint8_t opcode, ByteReader& reader) {
    if (opcode == DefineCfaExpression) {
        define_cfa_expression(reader.blob());
        return true;
    }
    const bool has_register =
        opcode == DefineCfa || opcode == DefineCfaSigned || opcode == DefineCfaRegister;
    if (has_register) {
        state_.cfa_register = reader.varint();
        state_.cfa_known = true;
        state_.cfa_indirect = false;
    }
    if (opcode == DefineCfa || opcode == DefineCfaOffset) {
        state_.cfa_offset = static_cast<int64_t>(reader.varint());
        return true;
    }
    if (opcode == DefineCfaSigned || opcode == DefineCfaOffsetSigned) {
        state_.cfa_offset = scaled(static_cast<uint64_t>(read_sleb(reader)));
        return true;
    }
    return has_register;
}

// Beside the PLT's, this takes "register + offset", with a load and an addition after it or not:
// the forms of realigned stacks and of OpenSSL's assembly.
void CfiProgram::define_cfa_expression(Bytes expression) {
    state_.cfa_extra = 0;
    if (const auto threshold = plt_threshold(expression)) {
        state_.cfa_known = true;
        state_.cfa_indirect = false;
        state_.cfa_register = kSp;
        state_.cfa_offset = pc_ % 16 >= *threshold ? 16 : 8;
        return;
    }
    ByteReader reader(expression);
    state_.cfa_register = static_cast<uint8_t>(reader.byte() - kOpRegisterPlus0);
    state_.cfa_offset = read_sleb(reader);
    state_.cfa_indirect = reader.peek() == kOpDereference;
    if (state_.cfa_indirect) {
        reader.byte();
        if (reader.peek() == kOpAddConstant) {
            reader.byte();
            state_.cfa_extra = reader.varint();
        }
    }
    state_.cfa_known = reader.ok() && reader.at_end() && state_.cfa_extra <= UINT8_MAX;
}

void CfiProgram::set_column(uint64_t number, Where where, int64_t value) {
    if (number < state_.columns.size()) {
        state_.columns[number] = {where, value};
    }
}

void CfiProgram::restore_column(uint64_t number) {
    if (number < state_.columns.size()) {
        state_.columns[number] = initial_.columns[number];
    }
}

int64_t CfiProgram::scaled(uint64_t factored) const {
    return static_cast<int64_t>(factored * static_cast<uint64_t>(factors_.data));
}

Rule CfiProgram::rule() const {
    Rule rule;
    const Column& return_address = state_.columns[kReturnColumn];
    if (return_address.where == Where::Undefined) {
        rule.kind = Rule::Kind::Root;
        return rule;
    }
    if (!state_.cfa_known || state_.cfa_register >= kRegisterCount) {
        return rule;
    }
    if (kIsArm64 ? return_address.where == Where::AtCfa || return_address.where == Where::Unchanged
                 : return_address.where == Where::AtCfa && return_address.value == -8) {
        rule.kind = state_.cfa_indirect ? Rule::Kind::Indirect : Rule::Kind::Frame;
        rule.extra = static_cast<uint8_t>(state_.cfa_extra);
    } else if (return_address.where == Where::AtCfa && !state_.cfa_indirect &&
               return_address.value < 0 && return_address.value >= -8 * int64_t{UINT8_MAX} &&
               return_address.value % 8 == 0) {
        // The frame that the runtime builds over a hardware fault skips the red zone like this.
        rule.kind = Rule::Kind::Frame;
        rule.extra = static_cast<uint8_t>(-return_address.value / 8 - 1);
    } else if (return_address.where == Where::InRegister && return_address.value < kRegisterCount &&
               !state_.cfa_indirect) {
        rule.kind = Rule::Kind::ReturnInRegister;
        rule.extra = static_cast<uint8_t>(return_address.value);
    }
    const auto saved = [this](uint8_t number) {
        switch (state_.columns[number].where) {
        case Where::Unchanged:
            return Saved::Unchanged;
        case Where::AtCfa:
            return Saved::AtCfa;
        case Where::AtFp:
            return Saved::AtFp;
        default:
            return Saved::Lost;
        }
    };
    rule.base = static_cast<uint8_t>(state_.cfa_register);
    rule.cfa_offset = static_cast<int32_t>(state_.cfa_offset);
    rule.fp = saved(kFp);
    rule.third = saved(kThird);
    rule.fp_offset = static_cast<int32_t>(state_.columns[kFp].value);
    rule.third_offset = static_cast<int32_t>(state_.columns[kThird].value);
    return rule;
}

int32_t CfiProgram::pushed_bytes() const {
    constexpr int64_t kSavedRbp = -16;
    int64_t lowest = kSavedRbp;
    for (const Column& column : state_.columns) {
        if (column.where == Where::AtCfa && column.value > INT32_MIN) {
            lowest = std::min(lowest, column.value);
        }
    }
    return static_cast<int32_t>(kSavedRbp - lowest);
}

} // namespace clrscope::unwind
