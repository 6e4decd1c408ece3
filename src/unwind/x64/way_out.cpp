#include "unwind/x64/way_out.h"

#include "base/bytes.h"
#include "unwind/way_search.h"
#include "unwind/x64/instruction.h"

#include <array>

namespace clrscope::unwind::x64 {
namespace {

constexpr int32_t kWord = sizeof(Address);
constexpr size_t kLongestInstruction = 15;

// Of a register that the caller gets back.
struct Saving {
    Place pushed;                // on the way, so that its pop changes nothing
    std::optional<Place> popped; // from where it was saved before
};

struct Way {
    Address pc = 0;
    Place sp{kSp, 0};
    Place bp{kFp, 0};
    Saving rbp = {};
    Saving rbx = {};

    Saving* saving_of(uint8_t number) {
        return number == Instruction::kBp ? &rbp : number == Instruction::kBx ? &rbx : nullptr;
    }

    void push(uint8_t number) {
        sp = sp.plus(-kWord);
        if (Saving* saving = saving_of(number)) {
            saving->pushed = saving->pushed.base == Place::kUnknown ? sp : saving->pushed;
        }
    }

    void pop(uint8_t number) {
        if (Saving* saving = saving_of(number);
            saving != nullptr && std::exchange(saving->pushed, {}) != sp) {
            saving->popped = sp;
        }
        sp = number != Instruction::kSp ? sp.plus(kWord) : Place{};
    }

    Place value_of(uint8_t number) const {
        return number == Instruction::kSp ? sp : number == Instruction::kBp ? bp : Place{};
    }

    void assign(uint8_t number, Place value) {
        sp = number == Instruction::kSp ? value : sp;
        bp = number == Instruction::kBp ? value : bp;
    }

    void apply(const Instruction& own) {
        const uint16_t code = own.opcode;
        const uint8_t operation = own.reg % 8;
        if (code >> 3U == 0x50 >> 3U || code == 0x68 || code == 0x6A || code == 0x9C ||
            (code == 0xFF && operation == 6)) {
            push(code < 0x58 ? own.in_opcode : Instruction::kNone);
        } else if (code >> 3U == 0x58 >> 3U || code == 0x9D || code == 0x8F) {
            pop(code < 0x60 ? own.in_opcode : Instruction::kNone);
        } else if (code == 0xC9) { // leave
            sp = bp;
            pop(Instruction::kBp);
        } else {
            compute(own);
        }
    }

    void compute(const Instruction& own) {
        const uint16_t code = own.opcode;
        const uint8_t operation = own.reg % 8;
        if (code == 0x8D) { // lea
            assign(own.reg, value_of(own.rm).plus(own.displacement));
        } else if (code == 0x8B) { // mov
            assign(own.reg, own.is_direct ? value_of(own.rm) : Place{});
        } else if (code == 0x89 && own.is_direct) {
            assign(own.rm, value_of(own.reg));
        } else if ((code == 0x81 || code == 0x83) && own.is_direct &&
                   operation != 7) { // all but cmp
            const int64_t number = own.immediate;
            assign(own.rm, operation == 0 || operation == 5
                               ? value_of(own.rm).plus(operation == 0 ? number : -number)
                               : Place{});
        } else if ((code == 0x01 || code == 0x21 || code == 0x29) &&
                   own.is_direct) { // add, and, sub
            assign(own.rm, {});
        }
    }

    Turn advance(Memory& memory) {
        std::array<uint8_t, kLongestInstruction> bytes{};
        const auto own = decode(Bytes(bytes).first(memory.read_some(pc, bytes)));
        const uint16_t code = own ? own->opcode : 0;
        const uint8_t operation = own && code == 0xFF ? own->reg % 8 : 0;
        // hlt, int3, ud2, and a jump by a table or a pointer
        if (!own || code == 0xF4 || code == 0xCC || code == Instruction::kSecondMap + 0x0B ||
            operation == 4) {
            return {Turn::DeadEnd};
        }
        pc += own->length;
        const Address target = pc + static_cast<uint64_t>(own->immediate);
        if (code == 0xC3 || code == 0xE8 || operation == 2) {
            return {code == 0xC3 ? Turn::Return : Turn::Call};
        }
        if (code == 0xE9 || code == 0xEB) {
            return {Turn::Jump, target};
        }
        if (code >> 4U == 7 || code >> 4U == (Instruction::kSecondMap + 0x80U) >> 4U) {
            return {Turn::Fork, target};
        }
        apply(*own);
        return {};
    }

    Rule rule() const {
        if (sp.base == Place::kUnknown || (sp.base == kSp && sp.offset < 0)) {
            return {};
        }
        Rule found = Rule::frame(sp.offset + kWord);
        const auto saved = [&](const Saving& saving, int32_t& offset) {
            offset = saving.popped ? saving.popped->offset - found.cfa_offset : 0;
            return !saving.popped                   ? Saved::Unchanged
                   : saving.popped->base == sp.base ? Saved::AtCfa
                                                    : Saved::Lost;
        };
        found.base = sp.base;
        found.fp = saved(rbp, found.fp_offset);
        found.third = saved(rbx, found.third_offset);
        return found;
    }
};

} // namespace

Rule rule_by_way_out(Memory& memory, Address pc) {
    return WaySearch<Way>(memory, pc).run();
}

Rule musl_rule(Memory& memory, Address pc, bool after_call) {
    using namespace std::string_view_literals;
    constexpr size_t kBefore = 3;
    const auto bytes =
        memory.get<std::array<char, 12>>(pc - kBefore).value_or(std::array<char, 12>{});
    const std::string_view code(bytes.data() + kBefore, bytes.size() - kBefore);
    if (code == "\x48\xC7\xC0\x0F\0\0\0\x0F\x05"sv) { // mov rax, SYS_rt_sigreturn; syscall
        return Rule::of(Rule::Kind::Signal);
    }
    // A thread's function and `main` are called through a pointer, and their result goes straight
    // to the call that ends the thread.
    const bool is_by_pointer = bytes[0] == '\xFF' || bytes[1] == '\xFF';
    if (after_call && is_by_pointer &&
        (code.starts_with("\x48\x89\xC7\xE8") || code.starts_with("\x89\xC7\xE8"))) {
        return Rule::of(Rule::Kind::Root);
    }
    return rule_by_way_out(memory, pc);
}

} // namespace clrscope::unwind::x64
