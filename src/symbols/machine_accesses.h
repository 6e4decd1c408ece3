#pragma once

// Where the addresses come from that a method's machine code reads, writes and calls with.

#include "base/processor.h"

#include <array>
#include <vector>

namespace clrscope::symbols {

// What an instruction does with the general registers, by the processor's numbers for them.
struct MachineMove {
    static constexpr uint8_t kNone = UINT8_MAX;
    enum class Kind : uint8_t { Other, Load, Store, Copy, Constant, Call, Jump };

    uint32_t offset = 0;
    uint32_t end = 0;
    Kind kind = Kind::Other;
    uint8_t written = kNone;
    // Of a store, or of a copy, which adds `number` to it. Of the call of a helper that does not
    // take its pointer as the first argument, the register that has it.
    uint8_t source = kNone;
    uint8_t base = kNone; // of the memory that it touches, at a distance of `number`
    bool has_index = false;
    int64_t number = 0; // or else a constant, or the offset that a jump goes to
};

// They end where the bytes are no longer code. An instruction can have several.
std::vector<MachineMove> find_moves_x64(Bytes code);
std::vector<MachineMove> find_moves_arm64(Bytes code);
inline std::vector<MachineMove> find_moves(Bytes code) {
    return kIsArm64 ? find_moves_arm64(code) : find_moves_x64(code);
}

// Such code stores its first argument in its frame, and keeps no argument in a register.
bool looks_unoptimised_arm64(const std::vector<MachineMove>& moves);

// An instruction that goes through a pointer. That of a call is its first argument.
struct MachineAccess {
    static constexpr int64_t kByCall = -1, kByIndex = -2;

    uint32_t offset = 0;
    uint32_t end = 0;
    bool is_call = false;
    // How the pointer was come by, as far as the code tells: each is the offset of a field that was
    // loaded, or one of the two above. The last is the latest.
    std::vector<int64_t> hops = {};
    int64_t distance = 0;
    std::array<std::optional<uint64_t>, 2> constants = {}; // the first arguments of a call
};

// What the frame held before `fresh_from` is forgotten there.
std::vector<MachineAccess> find_accesses(const std::vector<MachineMove>& moves,
                                         uint32_t fresh_from);

} // namespace clrscope::symbols
