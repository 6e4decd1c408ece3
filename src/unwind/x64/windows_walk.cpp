#include "unwind/x64/windows_walk.h"

#include "unwind/x64/machine_code.h"
#include "unwind/x64/windows_codes.h"

namespace clrscope::unwind::x64 {
namespace {

// By the numbers of Windows, which are those of the instructions.
constexpr std::array<uint8_t, 16> kDwarfNumbers{0, 2, 1,  3,  7,  6,  4,  5,
                                                8, 9, 10, 11, 12, 13, 14, 15};

constexpr int kLongestChain = 32;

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

// Whether a jump there is a tail call. A part of a function has the frame of that function.
bool starts_function(Memory& memory, const ManagedBody& tables, Address target) {
    constexpr uint8_t kChained = 4U << 3U;
    const Address base = tables.unwind_base;
    const auto function = find_runtime_function(memory, tables.functions, base, target - base);
    if (!function) {
        return true;
    }
    const auto [flags, prologue_size, codes] =
        memory.get<std::array<uint8_t, 3>>(base + function->unwind_info)
            .value_or(std::array<uint8_t, 3>{kChained});
    return base + function->begin == target && (flags & kChained) == 0 &&
           (prologue_size != 0 || codes == 0);
}

// Nothing outside an epilogue.
std::optional<Rule> rule_of_epilogue(Memory& memory, const ManagedBody& tables, Address pc) {
    std::array<uint8_t, 48> code{};
    const Bytes ahead = Bytes(code).first(memory.read_some(pc, code));
    if (tables.range.size != 0) {
        const auto [begin, size] = tables.range;
        return epilogue_rule(ahead, pc, begin, begin + size);
    }
    // A jump inside the library may lead to another part of the same function.
    constexpr uint8_t kJump = 0xE9;
    ByteReader jump(ahead);
    const bool is_tail_call =
        jump.byte() == kJump &&
        starts_function(memory, tables, pc + 5 + static_cast<Address>(jump.fixed<int32_t>()));
    return epilogue_rule(ahead, pc, tables.unwind_base,
                         tables.unwind_base + (is_tail_call ? 0 : UINT32_MAX));
}

bool undo_prologue(Memory& memory, Address base, std::optional<RuntimeFunction> function,
                   Registers& registers) {
    FrameUndoer frame(memory, registers);
    auto offset = function ? static_cast<uint32_t>(registers.pc - base - function->begin) : 0;
    for (int count = 0; function && count < kLongestChain; ++count) {
        function = frame.undo(base + function->unwind_info, std::exchange(offset, UINT32_MAX));
    }
    return !function && frame.finish();
}

// A stack on which every word tells where it was read, at addresses that tell which register they
// count from. A step over it shows what that step does to any stack.
class SymbolicStack final : public Memory {
public:
    explicit SymbolicStack(Memory& code) : code_(&code) {}

    static Address start_of(uint8_t number) { return ((Address{number} + 1) << kShift) + kMiddle; }
    static bool is_loaded(Address value) { return (value & kLoaded) != 0; }
    static uint8_t base_of(Address value) {
        return static_cast<uint8_t>(((value & ~kLoaded) >> kShift) - 1);
    }
    static int64_t offset_of(Address value) {
        return static_cast<int64_t>((value & ~kLoaded) - start_of(base_of(value)));
    }

    size_t read_some(Address address, std::span<uint8_t> out) override {
        if (address >> kShift == 0) {
            return code_->read_some(address, out);
        }
        const Address word = address | kLoaded;
        if (is_loaded(address) || out.size() != sizeof word) {
            return 0;
        }
        std::memcpy(out.data(), &word, sizeof word);
        return sizeof word;
    }

private:
    static constexpr unsigned kShift = 56;
    static constexpr Address kMiddle = Address{1} << 40U;
    static constexpr Address kLoaded = Address{1} << 63U;

    Memory* code_;
};

Rule rule_from_step(const Registers& after) {
    using Stack = SymbolicStack;
    UndoneFrame frame{Stack::base_of(after.pc), 0, {}, {}};
    const auto place_of = [&](uint8_t number) {
        const Address value = after.values[number];
        return Stack::is_loaded(value) && Stack::base_of(value) == frame.base
                   ? std::optional(Stack::offset_of(value))
                   : std::nullopt;
    };
    frame.fp = place_of(kFp);
    frame.third = place_of(kThird);
    Rule rule = frame.rule(Stack::offset_of(after.pc) + 8);
    rule.fp = frame.fp || after.values[kFp] == Stack::start_of(kFp) ? rule.fp : Saved::Lost;
    rule.third =
        frame.third || after.values[kThird] == Stack::start_of(kThird) ? rule.third : Saved::Lost;
    rule.kind = after.after_call ? Rule::Kind::Frame : Rule::Kind::Interruption;
    return rule;
}

} // namespace

bool step_windows_frame(Memory& memory, const ManagedBody& tables, Registers& registers) {
    const Address base = tables.unwind_base;
    const Address sp = registers.sp();
    const auto function =
        find_runtime_function(memory, tables.functions, base, registers.place() - base);
    if (!function && registers.after_call) {
        return false;
    }
    if (const auto rule = function && !registers.after_call
                              ? rule_of_epilogue(memory, tables, registers.pc)
                              : std::nullopt) {
        return step_by(*rule, memory, registers);
    }
    return undo_prologue(memory, base, function, registers) && registers.sp() > sp;
}

Address start_of_function(Memory& memory, const ManagedBody& tables, Address address) {
    const Address base = tables.unwind_base;
    auto part = find_runtime_function(memory, tables.functions, base, address - base);
    Address start = 0;
    for (int count = 0; part && count < kLongestChain; ++count) {
        start = base + part->begin;
        Registers unused;
        part = FrameUndoer(memory, unused).undo(base + part->unwind_info, 0);
    }
    return start;
}

std::optional<Rule> windows_rule(Memory& memory, const ManagedBody& tables, Address pc,
                                 bool after_call) {
    const Address base = tables.unwind_base;
    Registers registers{.pc = pc, .after_call = after_call};
    const auto function =
        find_runtime_function(memory, tables.functions, base, registers.place() - base);
    if (!function) {
        return std::nullopt;
    }
    if (const auto rule = after_call ? std::nullopt : rule_of_epilogue(memory, tables, pc)) {
        return rule;
    }
    for (const uint8_t number : {kSp, kFp, kThird}) {
        registers.set(number, SymbolicStack::start_of(number));
    }
    SymbolicStack stack(memory);
    return undo_prologue(stack, base, function, registers) ? rule_from_step(registers) : Rule();
}

} // namespace clrscope::unwind::x64
