#pragma once

#include "base/memory.h"
#include "symbols/constants.h"

#include <vector>

namespace clrscope::symbols {

// An instruction that calls, allocates, jumps or ends a statement.
struct IlStep {
    enum class Kind : uint8_t {
        Call,
        VirtualCall, // callvirt, or a constrained call; the method need not be virtual
        NewObject,
        IndirectCall,
        NewArray,
        Box,
        Branch,
        Jump,
        Return,
        End, // of a path: a throw, or the end of a handler
        StoreLocal,
        Discard, // any other that takes a value and leaves none
    };

    uint32_t offset = 0;
    uint32_t end = 0;
    Kind kind = Kind::Discard;
    bool is_last = false; // a call after which its method only returns
    uint32_t token = 0;
    Constants constants = {}; // pushed since the step before
    std::vector<uint32_t> targets = {};

    bool names_method() const { return kind <= Kind::NewObject; }
    bool is_call() const { return kind <= Kind::IndirectCall; }
};
using IlSteps = std::vector<IlStep>;

// By offset. Empty if the IL ends inside an instruction.
IlSteps find_il_steps(Bytes code);
// The first at or after the offset, or null.
const IlStep* step_from(const IlSteps& steps, uint32_t offset);

// Where an async method's MoveNext waits in this state.
std::optional<uint32_t> find_await(Bytes code, int64_t state);

} // namespace clrscope::symbols
