#include "symbols/machine_accesses.h"

#include "symbols/disassembly.h"

#include <algorithm>
#include <map>
#include <set>

namespace clrscope::symbols {
namespace {

constexpr uint8_t kStackRegister = kIsArm64 ? 31 : 4, kFrameRegister = kIsArm64 ? 29 : 5;
constexpr uint8_t kFirstArgument = kIsArm64 ? 0 : kFirstArgumentOfX64;
constexpr uint8_t kSecondArgument = kIsArm64 ? 1 : (kIsWindows ? 2 : 6);
constexpr uint8_t kResultRegister = 0;
constexpr uint32_t kKeptByCalls = kIsArm64 ? 0xFFF80000 : (kIsWindows ? 0xF0F8 : 0xF038);
constexpr size_t kMostHops = 16;

struct Provenance {
    std::vector<int64_t> hops = {};
    int64_t added = 0;
    std::optional<uint64_t> constant = {};

    Provenance through(int64_t hop) const {
        Provenance next{constant || hops.size() == kMostHops ? std::vector<int64_t>() : hops};
        if (!constant || hop == MachineAccess::kByCall) {
            next.hops.push_back(hop);
        }
        return next;
    }
};

// It goes through the instructions in their order, and forgets all where a jump may arrive.
class Provenances {
public:
    void forget_frame() { slots_.clear(); }
    void forget_registers(uint32_t but_constants_in) {
        for (size_t number = 0; number < registers_.size(); ++number) {
            if ((but_constants_in >> number) % 2 == 0 || !registers_[number].constant) {
                registers_[number] = {};
            }
        }
    }

    bool has_constants() const {
        return std::ranges::any_of(registers_,
                                   [](const auto& each) { return each.constant.has_value(); });
    }

    void step(const MachineMove& move, std::vector<MachineAccess>& out) {
        using Kind = MachineMove::Kind;
        const bool is_in_frame = move.base == kStackRegister || move.base == kFrameRegister;
        const Provenance base = of(move.base);
        if (move.kind == Kind::Call) {
            return call(move, out);
        }
        if (move.base != MachineMove::kNone && !is_in_frame && !base.constant) {
            out.push_back({move.offset, move.end, false, base.hops, base.added + move.number});
        }
        Provenance result;
        if (move.kind == Kind::Store && is_in_frame) {
            slots_[{move.base, move.number}] = of(move.source);
        } else if (move.kind == Kind::Load && move.base != MachineMove::kNone) {
            result = is_in_frame ? slots_[{move.base, move.number}]
                                 : base.through(move.has_index ? MachineAccess::kByIndex
                                                               : base.added + move.number);
        } else if (move.kind == Kind::Copy && move.source != kStackRegister &&
                   move.source != kFrameRegister) {
            result = of(move.source);
            result.added += move.number;
            result.constant = move.number == 0 ? result.constant : std::nullopt;
        } else if (move.kind == Kind::Constant) {
            result.constant = move.number;
        }
        if (move.written < registers_.size() && move.written != kStackRegister) {
            registers_[move.written] = std::move(result);
        }
    }

private:
    Provenance of(uint8_t number) const {
        return number < registers_.size() ? registers_[number] : Provenance();
    }

    void call(const MachineMove& move, std::vector<MachineAccess>& out) {
        const bool is_special = move.source != MachineMove::kNone;
        const Provenance first = of(is_special ? move.source : kFirstArgument);
        out.push_back({move.offset,
                       move.end,
                       true,
                       first.hops,
                       first.added,
                       {of(kFirstArgument).constant, of(kSecondArgument).constant}});
        for (size_t number = 0; number < registers_.size(); ++number) {
            if ((kKeptByCalls >> number) % 2 == 0) {
                registers_[number] = {};
            }
        }
        if (!is_special) {
            registers_[kResultRegister] = first.through(MachineAccess::kByCall);
        }
    }

    std::array<Provenance, 32> registers_;
    std::map<std::pair<uint8_t, int64_t>, Provenance> slots_;
};

// The JIT loads constants before a loop. These are the registers that the loop at `head` does not
// change, if the only way into it is from the instruction before.
uint32_t kept_by_loop(const std::vector<MachineMove>& moves, uint32_t head) {
    uint32_t end = head;
    for (const MachineMove& move : moves) {
        end = move.kind == MachineMove::Kind::Jump && move.number == head ? move.end : end;
    }
    uint32_t kept = end > head ? kKeptByCalls : 0;
    for (const MachineMove& move : moves) {
        if (move.offset >= head && move.offset < end) {
            kept &= move.written < 32 ? ~(1U << move.written) : kept;
        } else if (move.kind == MachineMove::Kind::Jump && move.number >= head &&
                   move.number < end) {
            return 0;
        }
    }
    return kept;
}

} // namespace

std::vector<MachineAccess> find_accesses(const std::vector<MachineMove>& moves,
                                         uint32_t fresh_from) {
    std::set<int64_t> targets;
    for (const MachineMove& move : moves) {
        if (move.kind == MachineMove::Kind::Jump) {
            targets.insert(move.number);
        }
    }
    std::vector<MachineAccess> accesses;
    Provenances known;
    for (const MachineMove& move : moves) {
        if (move.offset == fresh_from || targets.contains(move.offset)) {
            known.forget_frame();
        }
        if (targets.contains(move.offset)) {
            known.forget_registers(known.has_constants() ? kept_by_loop(moves, move.offset) : 0);
        }
        known.step(move, accesses);
    }
    return accesses;
}

} // namespace clrscope::symbols
