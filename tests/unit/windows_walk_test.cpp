#include "unwind/x64/windows_walk.h"

#include <gtest/gtest.h>

namespace clrscope::unwind::x64 {
namespace {

// One function from 0x100 to 0x200, with its table at 0x10, and a stack at 0x800.
class WindowsFrame : public testing::Test {
protected:
    void put(Address at, std::initializer_list<uint8_t> bytes) {
        std::ranges::copy(bytes, &memory_[at]);
    }
    template <class T> void put_value(Address at, const T& value) {
        std::memcpy(&memory_[at], &value, sizeof value);
    }

    // The rule for that place must do the same.
    bool step_from(Address pc, bool after_call) {
        put_value(0x10, RuntimeFunction{0x100, 0x200, 0x20});
        registers.pc = pc;
        registers.after_call = after_call;
        registers.set(kSp, 0x800);
        SpanMemory memory(memory_);
        const ManagedBody tables{{0x10, sizeof(RuntimeFunction)}, 0};
        Registers by_rule = registers;
        const bool has_stepped = step_windows_frame(memory, tables, registers);
        if (const auto rule = windows_rule(memory, tables, pc, after_call)) {
            EXPECT_EQ(step(*rule, by_rule, {0, memory_}), has_stepped);
            const auto followed = [](const Registers& own) {
                return std::tuple(own.pc, own.after_call, own.sp(), own.values[kFp],
                                  own.values[kThird]);
            };
            EXPECT_TRUE(!has_stepped || followed(by_rule) == followed(registers));
        }
        return has_stepped;
    }

    void SetUp() override {
        if (kIsArm64) {
            GTEST_SKIP() << "the arm64 build reads no dumps from Windows";
        }
    }

    Registers registers;

private:
    std::array<uint8_t, 0x1000> memory_{};
};

TEST_F(WindowsFrame, FollowsAChainedEntryAndAFrameRegister) {
    // This part has moved rsi to 8 above the frame's base. The first part has pushed rbp, taken 32
    // bytes, and pointed rbp 16 above that base.
    put(0x20, {1 | 4 << 3, 4, 2, 0x15, 4, 0x64, 1, 0});
    put_value(0x28, RuntimeFunction{0x80, 0x100, 0x40});
    put(0x40, {2, 10, 5, 0x15, 3, 0x16, 0, 0x06, 10, 0x03, 5, 0x32, 1, 0x50});
    registers.set(kFp, 0x910);
    put_value(0x908, std::array<Address, 5>{44, 0, 0, 55, 0x777});
    ASSERT_TRUE(step_from(0x150, true));
    EXPECT_EQ(std::tuple(registers.pc, registers.sp(), registers.values[kFp], registers.values[4]),
              std::tuple(0x777U, 0x930U, 55U, 44U));
}

TEST_F(WindowsFrame, GoesOnAtTheInterruptedInstruction) {
    put(0x20, {1, 0, 2, 0, 0, 0x12, 0, 0x0A});
    put_value(0x810, std::array<Address, 4>{0x777, 0, 0, 0xA00});
    ASSERT_TRUE(step_from(0x150, true));
    EXPECT_EQ(std::tuple(registers.pc, registers.sp(), registers.after_call),
              std::tuple(0x777U, 0xA00U, false));
}

TEST_F(WindowsFrame, UndoesOnlyWhatAPrologueHasDone) {
    put(0x20, {1, 5, 2, 0, 5, 0x32, 1, 0x30});
    put_value(0x800, std::array<Address, 2>{33, 0x777});
    ASSERT_TRUE(step_from(0x101, false));
    EXPECT_EQ(std::tuple(registers.pc, registers.values[kThird]), std::tuple(0x777U, 33U));
    EXPECT_FALSE(step_from(0x300, true));
}

} // namespace
} // namespace clrscope::unwind::x64
