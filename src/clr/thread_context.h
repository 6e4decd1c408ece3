#pragma once

// The registers of a thread, as the data-access library takes and gives them.

#include "base/processor.h"

#include <array>
#include <tuple>

namespace clrscope::clr::dac {

struct alignas(16) X64Context {
    static constexpr uint32_t kControlAndIntegers = 0x100003;
    // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, and r8 to r15
    static constexpr std::array<uint8_t, 16> kPlaces{0, 2, 1,  3,  6,  7,  5,  4,
                                                     8, 9, 10, 11, 12, 13, 14, 15};

    std::array<uint64_t, 6> homes;
    uint32_t flags, vector_status;
    std::array<uint16_t, 6> segments;
    uint32_t processor_flags;
    std::array<uint64_t, 6> debug;
    std::array<uint64_t, 16> integers;
    Address instruction;
    std::array<uint8_t, 0x3D0> rest;

    uint64_t& by_dwarf_number(uint8_t number) { return integers[kPlaces[number]]; }
};
static_assert(sizeof(X64Context) == 0x4D0);

// Those of another processor than this build's are all zero.
template <class Registers = user_regs_struct> Registers registers_in(const X64Context& context) {
    Registers own{};
    if constexpr (requires { own.rip; }) {
        std::tie(own.rax, own.rcx, own.rdx, own.rbx, own.rsp, own.rbp, own.rsi, own.rdi, own.r8,
                 own.r9, own.r10, own.r11, own.r12, own.r13, own.r14, own.r15) =
            std::tuple_cat(context.integers);
        own.rip = context.instruction;
    }
    return own;
}

template <class Registers = user_regs_struct> X64Context context_of(const Registers& own) {
    X64Context context{};
    context.flags = X64Context::kControlAndIntegers;
    if constexpr (requires { own.rip; }) {
        context.integers = {own.rax, own.rcx, own.rdx, own.rbx, own.rsp, own.rbp, own.rsi, own.rdi,
                            own.r8,  own.r9,  own.r10, own.r11, own.r12, own.r13, own.r14, own.r15};
        context.instruction = own.rip;
        context.processor_flags = static_cast<uint32_t>(own.eflags);
        context.segments = {static_cast<uint16_t>(own.cs), 0, 0, 0, 0,
                            static_cast<uint16_t>(own.ss)};
    }
    return context;
}

struct alignas(16) Arm64Context {
    static constexpr uint32_t kControlAndIntegers = 0x400003;

    uint32_t flags, processor_flags;
    std::array<uint64_t, 32> integers;
    Address instruction;
    std::array<uint8_t, 0x280> rest;

    uint64_t& by_dwarf_number(uint8_t number) { return integers[number]; }
};
static_assert(sizeof(Arm64Context) == 0x390);

using Context = std::conditional_t<kIsArm64, Arm64Context, X64Context>;

} // namespace clrscope::clr::dac
