#include "symbols/machine_accesses.h"

#include "base/bytes.h"
#include "property.h"

namespace clrscope::symbols {
namespace {

// Each reads [[[first argument + 8] + 16] + 24], through the frame on the way.
TEST(MachineAccesses, FollowLoadsCopiesAndTheFrame) {
    const std::vector<uint8_t> x64{0x48, 0x8B, 0x47, 0x08, 0x48, 0x89, 0x45, 0xF0,
                                   0x48, 0x8B, 0x4D, 0xF0, 0x48, 0x8B, 0x49, 0x10,
                                   0x48, 0x8D, 0x51, 0x18, 0x8B, 0x02};
    const std::vector<uint32_t> arm64{0xF9400401, 0xF9000BA1, 0xF9400BA2,
                                      0xF9400842, 0x91006043, 0xB9400060};
    const auto accesses =
        find_accesses(find_moves(kIsArm64 ? bytes_of_items(std::span(arm64)) : Bytes(x64)), 0);
    ASSERT_EQ(accesses.size(), 3U);
    EXPECT_EQ(accesses[2].hops, (std::vector<int64_t>{8, 16}));
    EXPECT_EQ(accesses[2].distance, 24);

    const auto moves = find_moves_arm64(bytes_of_items(std::span(arm64)));
    EXPECT_EQ(std::tuple(moves[3].kind, moves[3].written, moves[3].base, moves[3].number),
              std::tuple(MachineMove::Kind::Load, 2, 2, 16));
}

TEST(MachineAccesses, Arm64PairsChangesOfTheBaseAndTheWriteBarrier) {
    using Kind = MachineMove::Kind;
    // ldp x0, x20, [x0, #8]; ldr x1, [x20], #8; add x14, x0, #8; mov x15, x1; bl; bl
    const std::vector<uint32_t> code{0xA940D000, 0xF8408681, 0x9100200E,
                                     0xAA0103EF, 0x94000010, 0x94000010};
    std::vector<std::tuple<Kind, int, int, int64_t>> found;
    for (const MachineMove& move : find_moves_arm64(bytes_of_items(std::span(code)))) {
        const bool is_call = move.kind == Kind::Call;
        found.emplace_back(move.kind, move.written,
                           move.kind == Kind::Load ? move.base : move.source,
                           is_call ? 0 : move.number);
    }
    constexpr int kNone = MachineMove::kNone;
    EXPECT_EQ(found, (decltype(found){{Kind::Load, 20, 0, 16},
                                      {Kind::Load, 0, 0, 8},
                                      {Kind::Load, 1, 20, 0},
                                      {Kind::Copy, 20, 20, 8},
                                      {Kind::Copy, 14, 0, 8},
                                      {Kind::Copy, 15, 1, 0},
                                      {Kind::Call, kNone, 14, 0},
                                      {Kind::Call, kNone, kNone, 0}}));
}

TEST(MachineAccesses, OfAnyBytesLieInsideThem) {
    test::for_all([] {
        const test::Data bytes = test::pick_bytes(200);
        for (const auto& moves : {find_moves_x64(bytes), find_moves_arm64(bytes)}) {
            for (const MachineAccess& access : find_accesses(moves, 0)) {
                EXPECT_LT(access.offset, access.end);
                EXPECT_LE(access.end, bytes.size());
            }
        }
    });
}

} // namespace
} // namespace clrscope::symbols
