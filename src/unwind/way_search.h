#pragma once

// The search for a way from an instruction to its function's return, in code without tables.

#include "base/memory.h"
#include "unwind/rule.h"

#include <algorithm>
#include <utility>

namespace clrscope::unwind {

// An address, from the value that a register has at the start of the way.
struct Place {
    static constexpr uint8_t kUnknown = 0xFF;
    static constexpr int32_t kLargestFrame = 1 << 24;

    uint8_t base = kUnknown;
    int32_t offset = 0;

    Place plus(int64_t more) const {
        return base != kUnknown && std::abs(offset + more) < kLargestFrame
                   ? Place{base, static_cast<int32_t>(offset + more)}
                   : Place{};
    }
    bool operator==(const Place&) const = default;
};

// Where the way goes after one instruction.
struct Turn {
    enum Kind : uint8_t { On, Call, Jump, Fork, Return, DeadEnd };

    Kind kind = On;
    Address target = 0;
};

// A `Way` has its `pc`, takes the instruction there with `advance(memory)`, and has a `rule()` at a
// return. A call may never return, and what follows it is then another function's. So the way with
// the fewest calls is taken.
template <class Way> class WaySearch {
public:
    WaySearch(Memory& memory, Address pc) : memory_(&memory) { put_off({{pc}, 0}); }

    Rule run() {
        while (count_ != 0) {
            const auto open = std::span(open_).first(count_);
            std::swap(*std::ranges::min_element(open, {}, &Open::calls), open.back());
            if (const Rule rule = follow(open_[--count_]); rule.kind != Rule::Kind::Unknown) {
                return rule;
            }
        }
        return {};
    }

private:
    static constexpr size_t kMostSteps = 4000;

    struct Open {
        Way way;
        uint32_t calls = 0;
    };

    // False if it has been there.
    bool visit(Address pc) {
        const auto seen = std::span(visited_).first(visits_);
        if (visits_ == visited_.size() || std::ranges::find(seen, pc) != seen.end()) {
            return false;
        }
        visited_[visits_++] = pc;
        return true;
    }

    void put_off(const Open& open) {
        if (count_ < open_.size()) {
            open_[count_++] = open;
        }
    }

    Rule follow(Open open) {
        Way& way = open.way;
        for (bool goes_on = visit(way.pc); goes_on && ++steps_ < kMostSteps;) {
            const Turn turn = way.advance(*memory_);
            if (turn.kind == Turn::Return) {
                return way.rule();
            }
            if (turn.kind == Turn::Call) {
                put_off({way, open.calls + 1});
            } else if (turn.kind == Turn::Jump) {
                way.pc = turn.target;
            } else if (turn.kind == Turn::Fork) {
                Open taken = open;
                taken.way.pc = turn.target;
                put_off(taken);
            }
            goes_on = turn.kind == Turn::On ||
                      ((turn.kind == Turn::Jump || turn.kind == Turn::Fork) && visit(way.pc));
        }
        return {};
    }

    Memory* memory_;
    std::array<Open, 128> open_{};
    size_t count_ = 0;
    std::array<Address, 1024> visited_{};
    size_t visits_ = 0;
    size_t steps_ = 0;
};

} // namespace clrscope::unwind
