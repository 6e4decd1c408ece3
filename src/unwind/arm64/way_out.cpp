#include "unwind/arm64/way_out.h"

#include "unwind/arm64/instruction.h"
#include "unwind/way_search.h"

namespace clrscope::unwind::arm64 {
namespace {

using Kind = Instruction::Kind;

// What a register holds: its value from the start of the way, a word of the stack, or neither.
struct Content {
    Saved saved = Saved::Unchanged;
    Place place = {};
};

// Of a register that the caller gets back.
struct Followed {
    Content now = {};
    Place stored_at = {}; // on the way, so that a load from there gives `stored`
    Content stored = {};

    void store(Place place) {
        if (stored_at.base == Place::kUnknown) {
            stored_at = place;
            stored = now;
        }
    }

    void load(Place place) {
        now = place.base == Place::kUnknown ? Content{Saved::Lost}
              : place == stored_at          ? stored
                                            : Content{Saved::AtCfa, place};
    }
};

// Compilers restore the link register and raise sp just before a tail call, and never before
// another jump.
bool is_tail_call(Memory& memory, Address jump) {
    constexpr Address kLongestEpilogue = 16 * kInstructionSize;
    bool restores = false;
    bool raises = false;
    for (Address at = jump - kInstructionSize; jump - at <= kLongestEpilogue;
         at -= kInstructionSize) {
        const Instruction own = instruction_at(memory, at);
        if (own.is_branch()) {
            break;
        }
        const bool loads = own.kind == Kind::Load && own.base == Instruction::kStack;
        restores |= loads && (own.first == Instruction::kLink || own.second == Instruction::kLink);
        raises |= own.amount > 0 &&
                  (loads || (own.kind == Kind::Add && own.first == Instruction::kStack));
    }
    return restores && raises;
}

struct Way {
    Address pc = 0;
    Place sp{kSp, 0};
    Place frame{kFp, 0}; // what x29 points to
    Followed fp = {};
    Followed link = {};

    Followed* followed(uint8_t number) {
        return number == Instruction::kFrame ? &fp : number == Instruction::kLink ? &link : nullptr;
    }

    Place value_of(uint8_t number) const {
        return number == Instruction::kStack ? sp : number == Instruction::kFrame ? frame : Place{};
    }

    void assign(uint8_t number, Place value) {
        sp = number == Instruction::kStack ? value : sp;
        frame = number == Instruction::kFrame ? value : frame;
        if (Followed* own = followed(number)) {
            own->now = {Saved::Lost};
        }
    }

    void access(const Instruction& own) {
        const Place base = value_of(own.base);
        Place place = base.plus(own.offset);
        for (const uint8_t number : {own.first, own.second}) {
            if (Followed* each = followed(number); each != nullptr && own.kind == Kind::Store) {
                each->store(place);
            } else if (each != nullptr) {
                assign(number, {});
                each->load(place);
            }
            place = place.plus(sizeof(Address));
        }
        if (own.amount != 0) {
            assign(own.base, base.plus(own.amount));
        }
    }

    Turn advance(Memory& memory) {
        const Address at = std::exchange(pc, pc + kInstructionSize);
        const Instruction own = instruction_at(memory, at);
        const Address target = at + static_cast<uint64_t>(int64_t{own.amount});
        switch (own.kind) {
        case Kind::Other:
        case Kind::Add:
            assign(own.first, value_of(own.base).plus(own.amount));
            return {};
        case Kind::Load:
        case Kind::Store:
            access(own);
            return {};
        case Kind::Call:
            assign(Instruction::kLink, {});
            return {Turn::Call};
        case Kind::Jump:
            return {is_tail_call(memory, at) ? Turn::Return
                    : own.amount != 0        ? Turn::Jump
                                             : Turn::DeadEnd,
                    target};
        case Kind::Conditional:
            return {Turn::Fork, target};
        case Kind::Return:
            return {Turn::Return};
        default:
            return {Turn::DeadEnd};
        }
    }

    Rule rule() const {
        Rule found = Rule::frame(sp.offset);
        const auto saved = [&](const Content& content, int32_t& offset) {
            const bool is_on_stack = content.saved == Saved::AtCfa;
            offset = is_on_stack ? content.place.offset - sp.offset : 0;
            return is_on_stack && content.place.base != sp.base ? Saved::Lost : content.saved;
        };
        found.base = sp.base;
        found.fp = saved(fp.now, found.fp_offset);
        found.third = saved(link.now, found.third_offset);
        const bool is_whole = sp.base != Place::kUnknown && (sp.base != kSp || sp.offset >= 0) &&
                              found.third != Saved::Lost;
        return is_whole ? found : Rule();
    }
};

} // namespace

std::optional<Rule> epilogue_rule(Memory& memory, Address pc) {
    constexpr Address kLongest = 20 * kInstructionSize;
    Way way{pc};
    Turn turn;
    while (turn.kind == Turn::On && way.pc - pc < kLongest) {
        turn = way.advance(memory);
    }
    const Rule rule = turn.kind == Turn::Return ? way.rule() : Rule();
    return rule.kind != Rule::Kind::Unknown && rule.fp != Saved::Lost ? std::optional(rule)
                                                                      : std::nullopt;
}

Rule rule_by_way_out(Memory& memory, Address pc) {
    return WaySearch<Way>(memory, pc).run();
}

Rule rule_without_table(Memory& memory, Address pc, bool after_call, bool is_musl) {
    using Pair = std::array<uint32_t, 2>;
    constexpr Pair kSignalReturn{0xD2801168, 0xD4000001}; // mov x8, SYS_rt_sigreturn; svc 0
    if (memory.get<Pair>(pc) == kSignalReturn ||
        memory.get<Pair>(pc - kInstructionSize) == kSignalReturn) {
        return Rule::of(Rule::Kind::Signal);
    }
    // A thread's function and `main` are called through a pointer, and their result goes straight
    // to the call that ends the thread.
    if (is_musl && after_call && instruction_at(memory, pc - kInstructionSize).amount == 0 &&
        instruction_at(memory, pc).kind == Kind::Call) {
        return Rule::of(Rule::Kind::Root);
    }
    return rule_by_way_out(memory, pc);
}

} // namespace clrscope::unwind::arm64
