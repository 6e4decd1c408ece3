// These read arm64 code as data, so they run on either processor.

#include "property.h"

#include "base/bytes.h"
#include "symbols/disassembly.h"
#include "unwind/arm64/instruction.h"
#include "unwind/arm64/machine_code.h"
#include "unwind/arm64/way_out.h"
#include "unwind/arm64/windows_codes.h"

#include <fmt/format.h>

namespace clrscope::test {
namespace {

using namespace unwind;
using namespace unwind::arm64;
using Code = std::vector<uint32_t>;

constexpr Address kCode = 0x4000;

constexpr uint32_t kSign = 0xD503233F;        // paciasp
constexpr uint32_t kPush = 0xA9BD7BFD;        // stp x29, x30, [sp, -48]!
constexpr uint32_t kSaveOthers = 0xA90153F3;  // stp x19, x20, [sp, 16]
constexpr uint32_t kSetFrame = 0x910003FD;    // mov x29, sp
constexpr uint32_t kGrow = 0xCB2163FF;        // sub sp, sp, x1
constexpr uint32_t kCall = 0x94000040;        // bl +256
constexpr uint32_t kSkipOne = 0xB4000040;     // cbz x0, +8
constexpr uint32_t kShrink = 0x910003BF;      // mov sp, x29
constexpr uint32_t kLoadOthers = 0xA94153F3;  // ldp x19, x20, [sp, 16]
constexpr uint32_t kPop = 0xA8C37BFD;         // ldp x29, x30, [sp], 48
constexpr uint32_t kCheck = 0xD50323BF;       // autiasp
constexpr uint32_t kReturn = 0xD65F03C0;      // ret
constexpr uint32_t kJumpThrough = 0xD61F0200; // br x16
constexpr uint32_t kJump = 0x14000040;        // b +256
constexpr uint32_t kCallThrough = 0xD63F0020; // blr x1
constexpr uint32_t kNothing = 0xD503201F;

// As in "sp+48 fp@-48 lr@-40": the CFA, then where registers are saved, from there.
std::string text_of(const std::optional<Rule>& rule) {
    if (!rule || rule->kind != Rule::Kind::Frame) {
        return "none";
    }
    const auto saved = [](std::string_view name, Saved where, int32_t offset) {
        return where == Saved::AtCfa  ? fmt::format(" {}@{}", name, offset)
               : where == Saved::Lost ? fmt::format(" {} lost", name)
                                      : "";
    };
    return fmt::format("{}+{}{}{}", rule->base == kSp ? "sp" : "fp", rule->cfa_offset,
                       saved("fp", rule->fp, rule->fp_offset),
                       saved("lr", rule->third, rule->third_offset));
}

SpanMemory memory_of(const Code& code) {
    return SpanMemory(bytes_of_items(std::span(code)), kCode);
}

std::string epilogue(const Code& code, size_t index) {
    SpanMemory memory = memory_of(code);
    return text_of(epilogue_rule(memory, kCode + 4 * index));
}

TEST(Arm64Epilogue, IsFollowedFromAnyOfItsInstructions) {
    for (const uint32_t last : {kReturn, kJump, kJumpThrough}) {
        const Code code{kCall, kShrink, kLoadOthers, kPop, kCheck, last};
        EXPECT_EQ(epilogue(code, 0), "none");
        EXPECT_EQ(epilogue(code, 1), "fp+48 fp@-48 lr@-40");
        EXPECT_EQ(epilogue(code, 3), "sp+48 fp@-48 lr@-40");
        EXPECT_EQ(epilogue(code, 4), "sp+0");
        EXPECT_EQ(epilogue(code, 5), "sp+0");
    }
}

TEST(Arm64Epilogue, IsNotSeenInOtherCode) {
    EXPECT_EQ(epilogue({kLoadOthers, kJump}, 0), "none");
    EXPECT_EQ(epilogue({kPop, kReturn, kJumpThrough}, 2), "none");
    EXPECT_EQ(epilogue({kSkipOne, kPop, kReturn}, 0), "none");
    EXPECT_EQ(epilogue({0xAA0C03FE, kReturn}, 0), "none"); // mov x30, x12
    EXPECT_EQ(epilogue({kPop}, 0), "none");
}

TEST(Arm64WayOut, TellsWhatIsSavedBeforeFromWhatIsSavedOnTheWay) {
    const Code code{kSign, kPush,   kSaveOthers, kSetFrame, kGrow,  kSkipOne,
                    kCall, kShrink, kLoadOthers, kPop,      kCheck, kReturn};
    SpanMemory memory = memory_of(code);
    std::vector<std::string> rules;
    for (const size_t index : {0U, 1U, 2U, 4U, 6U, 9U, 10U}) {
        rules.push_back(text_of(rule_by_way_out(memory, kCode + 4 * index)));
    }
    const std::string saved = "+48 fp@-48 lr@-40";
    EXPECT_EQ(rules, (std::vector<std::string>{"sp+0", "sp+0", "sp" + saved, "fp" + saved,
                                               "fp" + saved, "sp" + saved, "sp+0"}));
}

TEST(Arm64WayOut, KnowsSignalsAndTheRootsOfMusl) {
    const Code code{kNothing, 0xD2801168, 0xD4000001, kCallThrough, kCall};
    SpanMemory memory = memory_of(code);
    EXPECT_EQ(rule_without_table(memory, kCode + 4, true, false).kind, Rule::Kind::Signal);
    EXPECT_EQ(rule_without_table(memory, kCode + 16, true, true).kind, Rule::Kind::Root);
    EXPECT_EQ(rule_without_table(memory, kCode + 16, true, false).kind, Rule::Kind::Unknown);
}

// After a header with one listed epilogue.
std::string coded_rule(Data codes, uint32_t offset = 1000) {
    codes.resize((codes.size() + 3) / 4 * 4, 0xE4);
    ByteWriter info;
    info.fixed(std::array{static_cast<uint32_t>(codes.size() / 4 << 27U | 1U << 22U | 300), 0U});
    info.raw(codes);
    SpanMemory memory(info.bytes(), kCode);
    EXPECT_EQ(function_length(memory, kCode), 1200U);
    return text_of(rule_from_unwind_info(memory, kCode, offset));
}

TEST(Arm64Codes, FollowThePrologue) {
    // stp x29, x30, [sp, -48]!; stp x19, x20, [sp, 32]; mov x29, sp
    const Data codes{0xE1, 0xC8, 0x04, 0x85, 0xE4};
    EXPECT_EQ(coded_rule(codes, 0), "sp+0");
    EXPECT_EQ(coded_rule(codes, 4), "sp+48 fp@-48 lr@-40");
    EXPECT_EQ(coded_rule(codes, 8), "sp+48 fp@-48 lr@-40");
    EXPECT_EQ(coded_rule(codes, 12), "fp+48 fp@-48 lr@-40");
}

TEST(Arm64Codes, TakeLargeFramesAndLaterParts) {
    // sub sp, sp, 64; stp x29, x30, [sp, 48]; add x29, sp, 48; sub sp, sp, 4096
    EXPECT_EQ(coded_rule({0xC1, 0x00, 0xE2, 6, 0x46, 0x04}), "fp+16 fp@-16 lr@-8");
    // stp x19, x20, [sp, -16]!; sub sp, sp, 1 MB; stp x29, x30, [sp]
    EXPECT_EQ(coded_rule({0x40, 0xE0, 1, 0, 0, 0x22}), "sp+1048592 fp@-1048592 lr@-1048584");
    EXPECT_EQ(coded_rule({0xE5, 0xE1, 0x81}, 0), "fp+16 fp@-16 lr@-8");
    EXPECT_EQ(coded_rule({0xD5, 0x61}), "sp+16 lr@-16"); // str x30, [sp, -16]!
}

TEST(Arm64Codes, FindTheRecordAtTheEndOfARunOfPairs) {
    // sub sp, sp, 256; x19 to x30 from [sp, 160] on; add x29, sp, 240
    const Data codes{0xE2, 30, 0xE6, 0xE6, 0xE6, 0xE6, 0xE6, 0xC8, 20, 0x10, 0xE4};
    EXPECT_EQ(coded_rule(codes, 24), "sp+256");
    EXPECT_EQ(coded_rule(codes, 28), "sp+256 fp@-16 lr@-8");
    EXPECT_EQ(coded_rule(codes), "fp+16 fp@-16 lr@-8");
}

TEST(Arm64Codes, GiveNoRuleForWhatTheyCannotFollow) {
    EXPECT_EQ(coded_rule({0xE8}), "none");
    EXPECT_EQ(coded_rule({0x01, 0x01, 0x01, 0x01}), "none");
    EXPECT_EQ(coded_rule({0x81, 0xE1}), "none");
}

TEST(Arm64Frames, ARecordHasAHigherOneAndAReturnAddress) {
    constexpr Address kStack = 0x7000;
    const Code code{kCall, kNothing, kCallThrough, kNothing};
    SpanMemory memory = memory_of(code);
    const std::vector<uint64_t> words{0,           kCode + 4,  kStack + 96, kCode + 8,
                                      kStack + 96, kCode + 12, kStack + 96, kCode + 4};
    const StackView stack(kStack, bytes_of_items(std::span(words)));
    EXPECT_EQ(find_frame_record(memory, kStack, stack, std::nullopt), kStack + 32);
    EXPECT_EQ(find_frame_record(memory, kStack, stack, kCode + 256), kStack + 48);
    EXPECT_EQ(find_frame_record(memory, kStack, stack, kCode), std::nullopt);
}

// By its text: whether it is a call, and what it adds to its base register.
std::pair<bool, int32_t> effect_in(const std::string& text) {
    const size_t sign = text.rfind('#');
    const bool writes_back = (text.ends_with("]!") || text.find("], #") != std::string::npos) &&
                             (text.starts_with("ldp ") || text.starts_with("stp ") ||
                              text.starts_with("ldr ") || text.starts_with("str "));
    return {text.starts_with("bl ") || text.starts_with("blr "),
            writes_back && sign != std::string::npos
                ? static_cast<int32_t>(std::stoull(text.substr(sign + 1), nullptr, 0))
                : 0};
}

TEST(Arm64Instruction, DoesWhatTheDisassemblerSays) {
    size_t changes = 0;
    for_all([&] {
        for (size_t round = 0; round < 50; ++round) {
            const Code code{
                static_cast<uint32_t>((pick_bits() + round) * 0x9E3779B97F4A7C15 >> 32U)};
            SpanMemory memory = memory_of(code);
            const std::string text =
                symbols::disassemble_arm64(memory, kCode).value_or(symbols::Disassembled{}).text;
            const auto [is_call, amount] = effect_in(text);
            const Instruction own = decode(code[0]);
            EXPECT_TRUE(text[0] == '.' || (own.kind == Instruction::Kind::Call) == is_call) << text;
            EXPECT_TRUE(amount == 0 || own.amount == amount) << text;
            changes += amount != 0 ? 1 : 0;
        }
    });
    EXPECT_GT(changes, 50);
}

TEST(Arm64Disassembly, FindsCallsAndTheirTargets) {
    // mov x1, 0x4020; movk x1, 0, lsl 16; ldr x1, [x1]; blr x1; add x0, x0, x1; br x0; b -4
    const Code code{0xD2880401, 0xF2A00001, 0xF9400021, kCallThrough, 0x8B010000,
                    0xD61F0000, 0x17FFFFFF, kJump,      0x1234,       0};
    SpanMemory memory = memory_of(code);
    const auto call =
        symbols::disassemble_arm64(memory, kCode + 15).value_or(symbols::Disassembled{});
    EXPECT_EQ(call.text, "blr x1");
    EXPECT_EQ(call.target, 0x1234);
    using Kind = symbols::MachineStep::Kind;
    std::vector<std::pair<uint32_t, Kind>> steps;
    for (const auto& step : symbols::find_steps_arm64(bytes_of_items(std::span(code)))
                                .value_or(symbols::MachineSteps())) {
        steps.emplace_back(step.offset, step.kind);
    }
    EXPECT_EQ(steps,
              (decltype(steps){
                  {12, Kind::Call}, {20, Kind::End}, {24, Kind::Jump}, {28, Kind::TailCall}}));
}

} // namespace
} // namespace clrscope::test
