#include "unwind/x64/windows_walk.h"

#include "unwind/x64/machine_code.h"
#include "unwind/x64/windows_codes.h"

namespace clrscope::unwind::x64 {
namespace {

// By the numbers of Windows, which are those of the instructions.
constexpr std::array<uint8_t, 16> kDwarfNumbers{0, 2, 1,  3,  7,  6,  4,  5,
                                                8, 9, 10, 11, 12, 13, 14, 15};

class FrameUndoer {
public:
    FrameUndoer(Memory& memory, Registers& registers) : memory_(&memory), registers_(&registers) {}

    // Undoes the part of a prologue that lies before `offset`. Returns the entry that it continues,
    // if there is one.
    std::optional<RuntimeFunction> undo(Address unwind_info, uint32_t offset) {
        std::array<uint8_t, 4 + 2 * 256 + sizeof(RuntimeFunction)> bytes{};
        ByteReader in(Bytes(bytes).first(memory_->read_some(unwind_info, bytes)));
        const auto [kind, prologue, count, frame] = in.fixed<std::array<uint8_t, 4>>();
        const Bytes codes = in.take(2 * size_t{count});
        // Places of saved registers count from here. A later part has the first part's frame
        // register.
        const bool is_chained = ((kind >> 3U) & kChainedFlag) != 0;
        bool has_frame_register = is_chained && frame != 0;
        for_each_code(codes, offset, [&](uint8_t operation, uint8_t, Address) {
            has_frame_register = has_frame_register || operation == SetFrameRegister;
        });
        const Address base =
            has_frame_register ? value_of(kDwarfNumbers[frame & 0xFU]) - Address{16} * (frame >> 4U)
                               : registers_->sp();
        for_each_code(codes, offset, [&](uint8_t operation, uint8_t detail, Address operand) {
            apply(operation, detail, operand, base);
        });
        in.take(2 * size_t{count % 2U});
        is_sound_ = is_sound_ && in.ok();
        return is_chained ? std::optional(in.fixed<RuntimeFunction>()) : std::nullopt;
    }

    bool finish() {
        if (!was_interrupted_) {
            registers_->pc = pop();
        }
        registers_->after_call = !was_interrupted_;
        return is_sound_;
    }

private:
    void for_each_code(Bytes bytes, uint32_t offset, const auto& visit) {
        for (ByteReader codes(bytes); !codes.at_end() && is_sound_;) {
            const bool is_done = codes.byte() <= offset;
            const uint8_t code = codes.byte();
            const uint8_t operation = code & 0xFU;
            const uint8_t detail = code >> 4U;
            const auto operand = operation == Epilogue || operation == PushMachineFrame
                                     ? 0
                                     : read_operand(codes, operation, detail);
            is_sound_ = operand && codes.ok();
            if (is_sound_ && is_done) {
                visit(operation, detail, static_cast<Address>(operand.value_or(0)));
            }
        }
    }

    void apply(uint8_t operation, uint8_t detail, Address operand, Address base) {
        Address& sp = registers_->values[kSp];
        if (operation == PushRegister) {
            registers_->set(kDwarfNumbers[detail], pop());
        } else if (operation == AllocateSmall || operation == AllocateLarge) {
            sp += operand;
        } else if (operation == SetFrameRegister) {
            sp = base;
        } else if (operation == SaveRegister || operation == SaveRegisterFar) {
            registers_->set(kDwarfNumbers[detail], word_at(base + operand));
        } else if (operation == PushMachineFrame) {
            // An error code if `detail` is set, and then rip, cs, the flags and rsp.
            sp += detail != 0 ? 8 : 0;
            registers_->pc = word_at(sp);
            sp = word_at(sp + 24);
            was_interrupted_ = true;
        }
    }

    Address value_of(uint8_t number) {
        is_sound_ = is_sound_ && registers_->has(number);
        return registers_->values[number];
    }

    Address word_at(Address address) {
        const auto word = memory_->get<Address>(address);
        is_sound_ = is_sound_ && word;
        return word.value_or(0);
    }

    Address pop() { return word_at(std::exchange(registers_->values[kSp], registers_->sp() + 8)); }

    Memory* memory_;
    Registers* registers_;
    bool is_sound_ = true;
    bool was_interrupted_ = false;
};

bool step_by(const Rule& rule, Memory& memory, Registers& registers) {
    std::array<uint8_t, 4096> stack{};
    const Address low =
        registers.values[rule.base] + static_cast<Address>(rule.cfa_offset) - stack.size() / 8;
    return step(rule, registers, {low, Bytes(stack).first(memory.read_some(low, stack))});
}

} // namespace

bool step_windows_frame(Memory& memory, const ManagedBody& tables, Registers& registers) {
    constexpr int kLongestChain = 32;
    const Address base = tables.unwind_base;
    const Address sp = registers.sp();
    auto function = find_runtime_function(memory, tables.functions, base, registers.place() - base);
    if (!function && registers.after_call) {
        return false;
    }
    if (std::array<uint8_t, 48> code{}; function && !registers.after_call) {
        const Bytes rest = Bytes(code).first(memory.read_some(registers.pc, code));
        // A jump inside the library may lead to another part of the same function.
        const auto [begin, size] =
            tables.range.size != 0 ? tables.range : clr::CodeRange{base, UINT32_MAX};
        if (const auto rule = epilogue_rule(rest, registers.pc, begin, begin + size)) {
            return step_by(*rule, memory, registers);
        }
    }
    FrameUndoer frame(memory, registers);
    auto offset = function ? static_cast<uint32_t>(registers.pc - base - function->begin) : 0;
    for (int count = 0; function && count < kLongestChain; ++count) {
        function = frame.undo(base + function->unwind_info, std::exchange(offset, UINT32_MAX));
    }
    return !function && frame.finish() && registers.sp() > sp;
}

} // namespace clrscope::unwind::x64
