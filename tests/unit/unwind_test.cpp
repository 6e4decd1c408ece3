#include "property.h"

#include "agent/signal/stack_walk.h"
#include "agent/system/self_memory.h"
#include "base/bytes.h"
#include "base/pages.h"
#include "unwind/cfi_program.h"
#include "unwind/eh_frame.h"
#include "unwind/rules.h"
#include "unwind/x64/machine_code.h"
#include "unwind/x64/windows_codes.h"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <ucontext.h>

#include <csignal>
#include <thread>

namespace clrscope::test {
namespace {

using namespace unwind;
using namespace unwind::x64;
using Kind = Rule::Kind;
using Words = std::vector<uint64_t>;

constexpr Address kCode = 0x4000;
constexpr Address kStack = 0x7000;

std::string signed_text(int32_t number) {
    return (number < 0 ? "" : "+") + std::to_string(number);
}

std::string saved_text(const std::string& name, Saved saved, int32_t offset) {
    if (saved == Saved::Unchanged || saved == Saved::Lost) {
        return saved == Saved::Lost ? " " + name + " lost" : "";
    }
    return " " + name + (saved == Saved::AtCfa ? "@cfa" : "@rbp") + signed_text(offset);
}

// As in "rsp+16 rbp@cfa-16": the CFA, then where registers are saved.
std::string text_of(const std::optional<Rule>& rule) {
    if (!rule || rule->kind <= Kind::Root) {
        return rule && rule->kind == Kind::Root ? "root" : "none";
    }
    std::string text = rule->base == kSp ? "rsp" : "r" + std::to_string(rule->base);
    text = (rule->base == kFp ? "rbp" : text) + signed_text(rule->cfa_offset);
    if (rule->kind == Kind::Indirect) {
        text = "[" + text + "]" + signed_text(rule->extra);
    } else if (rule->kind == Kind::ReturnInRegister) {
        text += " pc=r" + std::to_string(rule->extra);
    }
    return text + saved_text("rbp", rule->fp, rule->fp_offset) +
           saved_text("rbx", rule->third, rule->third_offset);
}

StackView view_of(const Words& words) {
    return {kStack, {reinterpret_cast<const uint8_t*>(words.data()), words.size() * 8}};
}

Registers registers_at(Address pc, Address sp) {
    Registers registers;
    registers.pc = pc;
    registers.set(kSp, sp);
    return registers;
}

std::string windows_rule(const Data& codes, uint32_t offset = 1000, uint8_t frame = 0) {
    Data info = codes;
    info.insert(info.begin(), {1, 0, static_cast<uint8_t>(codes.size() / 2), frame});
    return text_of(rule_from_unwind_info(info, offset));
}

TEST(WindowsCodes, FollowThePrologue) {
    // push rbp; push r15; push rbx; sub rsp, 32
    const Data codes{8, 0x32, 4, 0x30, 3, 0xF0, 1, 0x50};
    EXPECT_EQ(windows_rule(codes, 0), "rsp+8");
    EXPECT_EQ(windows_rule(codes, 1), "rsp+16 rbp@cfa-16");
    EXPECT_EQ(windows_rule(codes, 3), "rsp+24 rbp@cfa-16");
    EXPECT_EQ(windows_rule(codes, 4), "rsp+32 rbp@cfa-16 rbx@cfa-32");
    EXPECT_EQ(windows_rule(codes, 8), "rsp+64 rbp@cfa-16 rbx@cfa-32");
}

TEST(WindowsCodes, TakeAFrameRegister) {
    // push rbp; sub rsp, 48; lea rbp, [rsp + 32]
    const Data codes{10, 0x03, 5, 0x52, 1, 0x50};
    EXPECT_EQ(windows_rule(codes, 5, 0x25), "rsp+64 rbp@cfa-16");
    EXPECT_EQ(windows_rule(codes, 10, 0x25), "rbp+32 rbp@cfa-16");
    // push rbp; sub rsp, 4096; lea rbp, [rsp + 4096]
    EXPECT_EQ(windows_rule({16, 0x0B, 0, 1, 0, 0, 8, 0x01, 0, 2, 1, 0x50}, 16, 0xF5),
              "rbp+16 rbp@cfa-16");
}

TEST(WindowsCodes, TakeLargeFramesAndSavedRegisters) {
    EXPECT_EQ(windows_rule({7, 0x01, 0xFF, 0xFF}), "rsp+524288");
    EXPECT_EQ(windows_rule({7, 0x11, 0, 0, 0x10, 0}), "rsp+1048584");
    // sub rsp, 40; mov [rsp + 16], rbx; movaps [rsp], xmm6
    EXPECT_EQ(windows_rule({13, 0x68, 0, 0, 9, 0x34, 2, 0, 4, 0x42}), "rsp+48 rbx@cfa-32");
}

TEST(WindowsCodes, GiveNoRuleForWhatTheyCannotFollow) {
    EXPECT_EQ(windows_rule({1, 0x0F}), "none");
    EXPECT_EQ(windows_rule({7, 0x01}), "none");
    EXPECT_EQ(windows_rule({3, 0x03}, 3, 0x06), "none");
    EXPECT_EQ(text_of(rule_from_unwind_info(Data{0x21, 0, 0, 0}, 0)), "none");
    EXPECT_EQ(text_of(rule_from_unwind_info(Data{1, 0, 2, 0, 1, 0x50}, 0)), "none");
}

TEST(WindowsCodes, FindTheFunctionThatHoldsAnOffset) {
    ByteWriter table;
    for (uint32_t index = 0; index < 5; ++index) {
        table.fixed(RuntimeFunction{index * 10, index * 10 + 7, index + 1});
    }
    SpanMemory memory(table.bytes(), kCode);
    for (uint32_t offset = 0; offset < 60; ++offset) {
        const auto found = find_runtime_function(memory, {kCode, 60}, 0, offset);
        EXPECT_EQ(found ? found->unwind_info : 0,
                  offset < 50 && offset % 10 < 7 ? offset / 10 + 1 : 0);
    }
}

// In the middle of a function of 128 bytes.
std::string epilogue(const Data& code) {
    return text_of(epilogue_rule(code, kCode + 64, kCode, kCode + 128));
}

TEST(Epilogue, IsFollowedFromAnyOfItsInstructions) {
    // add rsp, 32; pop rbx; pop r13; pop rbp; ret
    EXPECT_EQ(epilogue({0x48, 0x83, 0xC4, 32, 0x5B, 0x41, 0x5D, 0x5D, 0xC3}),
              "rsp+64 rbp@cfa-16 rbx@cfa-32");
    EXPECT_EQ(epilogue({0x41, 0x5D, 0x5D, 0xC3}), "rsp+24 rbp@cfa-16");
    EXPECT_EQ(epilogue({0x41, 0x5D, 0xC3}), "rsp+16");
    EXPECT_EQ(epilogue({0xC3}), "rsp+8");
    EXPECT_EQ(epilogue({0x48, 0x81, 0xC4, 0, 0x10, 0, 0, 0xC3}), "rsp+4104");
}

TEST(Epilogue, MayEndInATailCall) {
    EXPECT_EQ(epilogue({0xEB, 62}), "rsp+8");
    EXPECT_EQ(epilogue({0xE9, 0, 0xFF, 0xFF, 0xFF}), "rsp+8");
    EXPECT_EQ(epilogue({0x48, 0xFF, 0xE0}), "rsp+8");
    EXPECT_EQ(epilogue({0xFF, 0x25, 0, 0, 0, 0}), "rsp+8");
    EXPECT_EQ(epilogue({0x5D, 0xFF, 0xE0}), "rsp+16 rbp@cfa-16");
}

TEST(Epilogue, IsNotSeenInOtherCode) {
    EXPECT_EQ(epilogue({0xEB, 61}), "none");
    EXPECT_EQ(epilogue({0xFF, 0xE0}), "none");
    EXPECT_EQ(epilogue({0x48, 0xFF, 0xD0}), "none");
    EXPECT_EQ(epilogue({0x48, 0x83, 0xC4, 32, 0x90, 0xC3}), "none");
    EXPECT_EQ(epilogue({0x5D}), "none");
    EXPECT_EQ(epilogue({}), "none");
}

// The instruction ends at kCode, and nothing can be read from there on.
std::optional<CallSite> call_in(Data code) {
    code.insert(code.begin(), 8, 0x90);
    SpanMemory memory(code, kCode - code.size());
    return call_before(memory, kCode);
}

TEST(CallBefore, GivesTheTargetOfADirectCall) {
    EXPECT_EQ(call_in({0xE8, 0x10, 0, 0, 0}).value_or(CallSite{}).target, kCode + 16);
    EXPECT_EQ(call_in({0xE8, 0xF0, 0xFF, 0xFF, 0xFF}).value_or(CallSite{}).target, kCode - 16);
}

TEST(CallBefore, KnowsTheLengthOfEachIndirectCall) {
    const std::vector<Data> calls{{0xFF, 0xD0},
                                  {0x41, 0xFF, 0xD4},
                                  {0xFF, 0x10},
                                  {0xFF, 0x55, 8},
                                  {0xFF, 0x14, 0x24},
                                  {0xFF, 0x54, 0x24, 8},
                                  {0xFF, 0x15, 1, 2, 3, 4},
                                  {0xFF, 0x90, 1, 2, 3, 4},
                                  {0xFF, 0x14, 0x25, 1, 2, 3, 4},
                                  {0xFF, 0x94, 0x24, 1, 2, 3, 4}};
    for (Data code : calls) {
        SCOPED_TRACE(testing::PrintToString(code));
        EXPECT_EQ(call_in(code).value_or(CallSite{kCode}).target, std::nullopt);
        code.push_back(0x90);
        EXPECT_FALSE(call_in(code));
    }
    EXPECT_FALSE(call_in({0xFF, 0xE0}));
    EXPECT_FALSE(call_in({0xE9, 0x10, 0, 0, 0}));
}

// Two call sites, and then a function: push rbp; mov rbp, rsp; push rbx; sub rsp, 24.
class Calls : public testing::Test {
protected:
    static constexpr Address kAfterOtherCall = kCode + 8;
    static constexpr Address kAfterOwnCall = kCode + 16;
    static constexpr Address kFunction = kCode + 20;

    std::optional<Address> rbp_in(const Words& stack) {
        return recover_fp(memory, kFunction, 8, registers_at(kFunction + 9, kStack),
                          view_of(stack));
    }

    Data code{0x90, 0x90, 0x90, 0xE8, 0x70, 0,    0,    0,    0x90, 0x90, 0x90, 0xE8, 4,    0, 0,
              0,    0x90, 0x90, 0x90, 0x90, 0x55, 0x48, 0x89, 0xE5, 0x53, 0x48, 0x83, 0xEC, 24};
    SpanMemory memory{code, kCode};
};

TEST_F(Calls, RbpIsWhereThePrologueLeftIt) {
    EXPECT_EQ(rbp_in({0, kAfterOwnCall, 0, kAfterOwnCall, 0, kAfterOtherCall}), kStack + 32);
    EXPECT_EQ(rbp_in({0, 0, 0, 0, 0, kCode + 9}), std::nullopt);
}

TEST_F(Calls, RbpOfAGrownFrameNeedsACallOfItsOwnFunction) {
    EXPECT_EQ(rbp_in({0, 0, 0, 0, 0, 0, 0, kAfterOtherCall, 0, kAfterOwnCall}), kStack + 64);
    EXPECT_EQ(rbp_in({0, 0, 0, 0, 0, 0, 0, kAfterOtherCall}), std::nullopt);
}

TEST_F(Calls, AStubReturnsToTheNearestCallSite) {
    const Registers registers = registers_at(0, kStack);
    EXPECT_EQ(
        text_of(x64::stub_rule(memory, registers, view_of({7, kAfterOtherCall, kAfterOwnCall}))),
        "rsp+16");
    EXPECT_EQ(text_of(x64::stub_rule(memory, registers, view_of({0, 0, 0, 0, kAfterOwnCall}))),
              "none");
}

CfiProgram program_at(uint64_t offset) {
    CfiProgram program({}, kCode, kCode + offset);
    EXPECT_TRUE(program.run_common(Data{0x0C, 7, 8, 0x90, 1}));
    return program;
}

std::string cfi_rule(const Data& instructions, uint64_t offset = 0) {
    CfiProgram program = program_at(offset);
    return program.run(instructions) ? text_of(program.rule()) : "refused";
}

TEST(CfiProgram, StopsAtTheAddress) {
    // push rbp; mov rbp, rsp; push r15; push rbx
    const Data instructions{0x41, 0x0E, 16, 0x86, 2, 0x43, 0x0D, 6, 0x43, 0x8F, 3, 0x83, 4};
    EXPECT_EQ(cfi_rule(instructions, 0), "rsp+8");
    EXPECT_EQ(cfi_rule(instructions, 1), "rsp+16 rbp@cfa-16");
    EXPECT_EQ(cfi_rule(instructions, 3), "rsp+16 rbp@cfa-16");
    EXPECT_EQ(cfi_rule(instructions, 4), "rbp+16 rbp@cfa-16");
    EXPECT_EQ(cfi_rule(instructions, 7), "rbp+16 rbp@cfa-16 rbx@cfa-32");
    CfiProgram program = program_at(7);
    ASSERT_TRUE(program.run(instructions));
    EXPECT_EQ(program.pushed_bytes(), 16);
}

TEST(CfiProgram, RemembersTheStateAcrossAnEpilogue) {
    const Data instructions{0x0E, 16, 0x83, 2, 0x03, 0, 1, 0x0A, 0x0E, 8, 0xC3, 0x02, 1, 0x0B};
    EXPECT_EQ(cfi_rule(instructions, 255), "rsp+16 rbx@cfa-16");
    EXPECT_EQ(cfi_rule(instructions, 256), "rsp+8");
    EXPECT_EQ(cfi_rule(instructions, 257), "rsp+16 rbx@cfa-16");
}

TEST(CfiProgram, TakesTheExpressionsThatToolsWrite) {
    const Data plt{0x0F, 11, 0x77, 8, 0x80, 0, 0x3F, 0x1A, 0x3B, 0x2A, 0x33, 0x24, 0x22};
    EXPECT_EQ(cfi_rule(plt, 16 + 10), "rsp+8");
    EXPECT_EQ(cfi_rule(plt, 16 + 11), "rsp+16");
    EXPECT_EQ(cfi_rule({0x10, 6, 2, 0x76, 0, 0x0F, 3, 0x76, 0x78, 0x06}), "[rbp-8]+0 rbp@rbp+0");
    EXPECT_EQ(cfi_rule({0x0F, 5, 0x77, 40, 0x06, 0x23, 8}), "[rsp+40]+8");
    EXPECT_EQ(cfi_rule({0x0F, 3, 0x77, 0, 0x1A}), "none");
}

TEST(CfiProgram, TellsWhereReturnAddressesAndRegistersWent) {
    EXPECT_EQ(cfi_rule({0x07, 16}), "root");
    EXPECT_EQ(cfi_rule({0x0E, 0, 0x09, 16, 5}), "rsp+0 pc=r5");
    EXPECT_EQ(cfi_rule({0x09, 6, 9, 0x11, 3, 0x7F}), "rsp+8 rbp lost rbx@cfa+8");
    EXPECT_EQ(cfi_rule({0x0C, 40, 8}), "none");
}

TEST(CfiProgram, RefusesBadPrograms) {
    EXPECT_EQ(cfi_rule({0x0B}), "refused");
    EXPECT_EQ(cfi_rule(Data(100, 0x0A)), "refused");
    EXPECT_EQ(cfi_rule({0x3F, 0}), "refused");
    EXPECT_EQ(cfi_rule({0x0C, 7}), "refused");
}

// `step` indexes the registers with it.
TEST(CfiProgram, NeverNamesARegisterThatDoesNotExist) {
    for_all([] {
        CfiProgram program = program_at(pick(0, 100));
        program.run(pick_flag() ? pick_bytes(12) : damaged({0x09, 16, 5, 0x0C, 7, 8}));
        const Rule rule = program.rule();
        EXPECT_TRUE(rule.kind != Kind::ReturnInRegister || rule.extra < kRegisterCount);
    });
}

TEST(StackView, ReadsOnlyWholeValuesInsideIt) {
    const Words words{1, 2, 3};
    const StackView view = view_of(words);
    uint64_t word = 0;
    for (Address at = kStack - 16; at < kStack + 40; ++at) {
        EXPECT_EQ(view.read(at, word), at >= kStack && at <= kStack + 16);
        EXPECT_EQ(view.from(kStack + 8).read(at, word), at >= kStack + 8 && at <= kStack + 16);
    }
    EXPECT_EQ(word, 3U);
    EXPECT_FALSE(view.read(UINT64_MAX - 3, word));
    EXPECT_TRUE(view.from(UINT64_MAX).bytes().empty());
}

TEST(Step, RestoresSavedRegistersAndForgetsTheRest) {
    const Words stack{0, 0xBB, 0x1234};
    Registers registers = registers_at(kCode, kStack);
    registers.set(kThird, 5);
    registers.set(0, 6);
    Rule rule = Rule::frame(24);
    rule.fp = Saved::AtCfa;
    rule.fp_offset = -16;
    ASSERT_TRUE(step(rule, registers, view_of(stack)));
    EXPECT_EQ(registers.pc, 0x1234U);
    EXPECT_EQ(registers.sp(), kStack + 24);
    EXPECT_EQ(registers.values[kFp], 0xBBU);
    EXPECT_EQ(registers.values[kThird], 5U);
    EXPECT_EQ(registers.known, (1U << kSp) | (1U << kFp) | (1U << kThird));
}

TEST(Step, ComesToAnInterruptedInstructionUnderAFault) {
    const Words stack{0x1234, 0, 0x5678};
    Rule rule = Rule::frame(24);
    for (const uint8_t skipped : {uint8_t{0}, uint8_t{2}}) {
        Registers registers = registers_at(kCode, kStack);
        rule.extra = skipped;
        ASSERT_TRUE(step(rule, registers, view_of(stack)));
        EXPECT_EQ(registers.pc, skipped == 0 ? 0x5678U : 0x1234U);
        EXPECT_EQ(registers.after_call, skipped == 0);
    }
}

TEST(Step, NeedsItsBaseRegisterAndMustGoUp) {
    const Words stack{1, 2, 3};
    Registers registers = registers_at(kCode, kStack + 8);
    registers.values[kFp] = kStack;
    Rule rule = Rule::frame(16);
    rule.base = kFp;
    EXPECT_FALSE(step(rule, registers, view_of(stack)));
    EXPECT_FALSE(step(Rule::frame(0), registers, view_of(stack)));
}

Rule pick_rule() {
    const auto pick_offset = [] { return pick<int32_t>(0, 48) * 4 - 64; };
    Rule rule = Rule::of(pick<Kind>(3, 6));
    rule.base = pick_flag() ? kSp : pick<uint8_t>(0, 15);
    rule.fp = pick<Saved>(0, 3);
    rule.third = pick<Saved>(0, 3);
    rule.extra = pick<uint8_t>(0, 15);
    rule.cfa_offset = pick_offset();
    rule.fp_offset = pick_offset();
    rule.third_offset = pick_offset();
    return rule;
}

TEST(Step, NeverReadsOutsideTheStack) {
    // Even a single byte of the words around the stack would show in a value's top half.
    constexpr size_t kMargin = 64;
    for_all([] {
        const size_t size = pick(1, 30);
        Words words(kMargin + size + kMargin, UINT64_MAX);
        for (uint64_t& word : std::span(words).subspan(kMargin, size)) {
            word = kStack + 8 * pick(0, size);
        }
        const StackView stack(kStack, view_of(words).bytes().subspan(kMargin * 8, size * 8));
        for (int round = 0; round < 20; ++round) {
            Registers registers = registers_at(kCode, kStack + 8 * pick(0, size) - 8);
            registers.set(kFp, kStack + 8 * pick(0, size));
            step(pick_rule(), registers, stack);
            const std::array read{registers.pc, registers.values[kFp], registers.values[kThird]};
            for (const uint64_t value : read) {
                ASSERT_NE(value >> 32U, UINT32_MAX);
                ASSERT_NE(value & UINT32_MAX, UINT32_MAX);
            }
        }
    });
}

TEST(Walk, PausesForARuleAndGoesOnToTheRoot) {
    const Words stack{0x200, 0x300};
    Registers registers = registers_at(0x100, kStack);
    Words space(4);
    Frames frames{space};
    Address unknown = 0x200;
    const auto find_rule = [&](const Registers& frame, Rule& rule) {
        rule = frame.pc == 0x300 ? Rule::of(Kind::Root) : Rule::frame(8);
        return frame.pc != unknown;
    };
    EXPECT_EQ(walk(registers, view_of(stack), frames, find_rule), WalkEnd::NeedsRule);
    EXPECT_EQ(frames.count, 1U);
    unknown = 0;
    EXPECT_EQ(walk(registers, view_of(stack), frames, find_rule), WalkEnd::Root);
    EXPECT_EQ(space, (Words{0x100, 0x1FF, 0x2FF, 0}));
}

TEST(Walk, EndsWhereTheStackOrTheSpaceDoes) {
    const Words stack(3, 0x200);
    for (const size_t room : {2U, 10U}) {
        Registers registers = registers_at(0x100, kStack);
        Words space(room);
        Frames frames{space};
        const auto find_rule = [](const Registers&, Rule& rule) {
            rule = Rule::frame(8);
            return true;
        };
        EXPECT_EQ(walk(registers, view_of(stack), frames, find_rule), WalkEnd::Broken);
        EXPECT_EQ(frames.count, std::min<size_t>(room, 4));
    }
}

Rule rule_of(Memory& memory, const Registers& registers) {
    Words headers;
    const auto visit = [](dl_phdr_info* info, size_t, void* out) {
        for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
            if (segment.p_type == PT_GNU_EH_FRAME) {
                static_cast<Words*>(out)->push_back(info->dlpi_addr + segment.p_vaddr);
            }
        }
        return 0;
    };
    dl_iterate_phdr(visit, &headers);
    const auto header = std::ranges::find_if(headers, [&](Address each) {
        return find_native_frame(memory, each, registers.place()).has_value();
    });
    return native_rule(memory, {header != headers.end() ? *header : 0}, registers.pc,
                       registers.after_call)
        .value_or(Rule());
}

StackView own_stack() {
    pthread_attr_t attributes;
    void* low = nullptr;
    size_t size = 0;
    EXPECT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return {address_of(low), {static_cast<const uint8_t*>(low), size}};
}

void expect_same_stack_as_glibc() {
    Registers registers;
    registers.take_own();
    agent::SelfMemory memory;
    Words space(256);
    Frames frames{space};
    Words ours;
    const auto find_rule = [&](const Registers& frame, Rule& rule) {
        ours.push_back(frame.pc);
        rule = rule_of(memory, frame);
        return true;
    };
    ASSERT_EQ(walk(registers, own_stack().from(registers.sp()), frames, find_rule), WalkEnd::Root);

    std::vector<void*> pointers(space.size());
    pointers.resize(static_cast<size_t>(backtrace(pointers.data(), 256)));
    Words theirs(pointers.size());
    std::ranges::transform(pointers, theirs.begin(), address_of);
    // The two start at different places in this function, and a sanitizer wraps backtrace.
    ours.erase(ours.begin());
    const size_t own_frames = theirs.size() - ours.size();
    ASSERT_TRUE(own_frames == 1 || own_frames == 2) << own_frames;
    theirs.erase(theirs.begin(), theirs.begin() + static_cast<long>(own_frames));
    EXPECT_EQ(ours, theirs);
}

TEST(OwnStack, MatchesGlibcInACallbackFromOptimisedCode) {
    std::array<int, 2> numbers{};
    std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void*, const void*) {
        expect_same_stack_as_glibc();
        return 0;
    });
}

TEST(OwnStack, MatchesGlibcOnAnotherThread) {
    std::thread(expect_same_stack_as_glibc).join();
}

TEST(OwnStack, MatchesGlibcUnderASignalFrame) {
    struct sigaction action{};
    struct sigaction before{};
    action.sa_handler = [](int) { expect_same_stack_as_glibc(); };
    ASSERT_EQ(sigaction(SIGUSR1, &action, &before), 0);
    EXPECT_EQ(std::raise(SIGUSR1), 0);
    sigaction(SIGUSR1, &before, nullptr);
}

constexpr Address kRoot = 5;

// For the addresses from 1 to the root's.
void pick_rules(agent::RuleCache& rules) {
    rules.expire(agent::Lifetime::UntilMethodUnload);
    for (Address pc = 1; pc <= kRoot; ++pc) {
        Rule rule = pc == kRoot ? Rule::of(Rule::Kind::Root) : Rule::frame(8 * pick<int32_t>(2, 3));
        rule.base = pick_flag() ? kFp : kSp;
        rule.fp = pick_flag() ? Saved::AtCfa : Saved::Unchanged;
        rule.fp_offset = -16;
        rule.third = Saved::AtCfa;
        rule.third_offset = -8;
        for (const bool after_call : {false, true}) {
            rules.put({pc, {}, 0, after_call}, rule,
                      rules.stamp(agent::Lifetime::UntilMethodUnload));
        }
    }
}

// The stack's words change a few at a time, so that old return addresses stay behind.
TEST(LastWalk, NeverChangesTheResult) {
    const Pages<agent::Sampler> sampler;
    size_t reached_root = 0;
    for_all([&] {
        pick_rules(sampler->rules);
        struct {
            Registers start;
            std::array<uint64_t, 12> words;
        } memory{};
        const auto pick_place = [&] { return address_of(&memory.words[pick(0, 8)]); };
        const auto pick_word = [&] { return pick(0, 2) == 0 ? pick_place() : pick(1, kRoot); };
        std::ranges::generate(memory.words, pick_word);
        memory.start.pc = 1;
        memory.start.set(kSp, address_of(memory.words.data()));
        memory.start.set(kFp, pick_place());
        const StackView stack(address_of(&memory), bytes_of_items(std::span(&memory, 1)));
        const auto last = std::make_unique<agent::LastWalk>();
        for (int round = 0; round < 60; ++round) {
            (pick(0, 5) == 0 ? memory.start.values[kFp] : memory.words[pick(0, 11)]) = pick_word();
            const agent::StackWalk plain(*sampler, memory.start, stack);
            const agent::StackWalk helped(*sampler, memory.start, stack, &*last);
            EXPECT_TRUE(std::ranges::equal(plain.frames(), helped.frames()));
            EXPECT_EQ(plain.is_broken(), helped.is_broken());
            reached_root += plain.is_finished() && !plain.is_broken() ? 1 : 0;
        }
    });
    EXPECT_GT(reached_root, 500U);
}

} // namespace
} // namespace clrscope::test
