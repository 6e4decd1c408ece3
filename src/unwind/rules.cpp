#include "unwind/rules.h"

#include "clr/code_header.h"
#include "unwind/arm64/machine_code.h"
#include "unwind/arm64/way_out.h"
#include "unwind/arm64/windows_codes.h"
#include "unwind/eh_frame.h"
#include "unwind/x64/machine_code.h"
#include "unwind/x64/way_out.h"
#include "unwind/x64/windows_codes.h"

namespace clrscope::unwind {
namespace {

constexpr int32_t kRecordSize = 16;

// fp points to the frame's record, and the rule tells where in the frame that is.
void recover_sp(const Rule& rule, Registers& registers) {
    if (registers.has(kFp) && rule.fp == Saved::AtCfa) {
        registers.set(kSp, registers.values[kFp] -
                               static_cast<uint64_t>(int64_t{rule.fp_offset} + rule.cfa_offset));
    }
}

void recover_fp(Memory& memory, Address frame_header, Registers& registers,
                const StackView& stack) {
    const auto native = find_native_frame(memory, frame_header, registers.place());
    const auto fp =
        !native ? std::nullopt
        : kIsArm64
            ? arm64::find_frame_record(memory, registers.sp(), stack, native->function)
            : x64::recover_fp(memory, native->function, native->pushed_bytes, registers, stack);
    if (fp) {
        registers.set(kFp, *fp);
    }
}

// A function that calls none has its return address only in a register.
void recover_link(Memory& memory, const Rule& rule, Registers& registers, const StackView& stack) {
    const Address cfa = registers.sp() + static_cast<uint64_t>(rule.cfa_offset);
    if (const auto record = arm64::find_frame_record(memory, cfa, stack, std::nullopt)) {
        registers.set(kThird, kLostCaller);
        registers.set(kFp, *record);
    }
}

} // namespace

bool follows_call(Memory& memory, Address return_address) {
    return kIsArm64 ? arm64::follows_call(memory, return_address)
                    : x64::call_before(memory, return_address).has_value();
}

std::optional<Rule> native_rule(Memory& memory, const NativeLibrary& library, Address pc,
                                bool after_call) {
    const auto native = find_native_frame(memory, library.frame_header, pc - (after_call ? 1 : 0));
    if (kIsArm64 && native && native->rule.kind == Rule::Kind::Frame) {
        // The runtime's assembly code, and that of older compilers, has epilogues without tables.
        Rule rule =
            (after_call ? std::nullopt : arm64::epilogue_rule(memory, pc)).value_or(native->rule);
        rule.extra = after_call && arm64::is_fault_wrapper(memory, native->function) ? 1 : 0;
        return rule;
    }
    if (native) {
        return native->rule;
    }
    const Rule rule = kIsArm64 ? arm64::rule_without_table(memory, pc, after_call, library.is_musl)
                      : library.is_musl ? x64::musl_rule(memory, pc, after_call)
                                        : Rule();
    return rule.kind != Rule::Kind::Unknown ? std::optional(rule) : std::nullopt;
}

std::optional<Rule> managed_rule(Memory& code, Memory& tables, const ManagedBody& body,
                                 Address address, bool is_interrupted) {
    const Address base = body.unwind_base;
    const auto function = find_runtime_function(tables, body.functions, base, address - base);
    if (!function) {
        return std::nullopt;
    }
    const auto offset = static_cast<uint32_t>(address - base - function->begin);
    if (kIsArm64) {
        const auto rule = is_interrupted ? arm64::epilogue_rule(code, address) : std::nullopt;
        // The address of a calling frame is in the call, before which the prologue has ended.
        return rule ? *rule
                    : arm64::rule_from_unwind_info(tables, base + function->unwind_info, offset);
    }
    std::array<uint8_t, 128> bytes{};
    if (is_interrupted) {
        const Address begin = body.range.size != 0 ? body.range.start : base + function->begin;
        const Address end = std::max(body.range.start + body.range.size, base + function->end);
        const Bytes rest = Bytes(bytes).first(code.read_some(address, std::span(bytes).first(48)));
        if (const auto rule = x64::epilogue_rule(rest, address, begin, end)) {
            return rule;
        }
    }
    return x64::rule_from_unwind_info(
        Bytes(bytes).first(tables.read_some(base + function->unwind_info, bytes)), offset);
}

Rule stub_rule(Memory& memory, const Registers& registers, const StackView& stack) {
    if (!kIsArm64) {
        return x64::stub_rule(memory, registers, stack);
    }
    const Rule rule = arm64::rule_by_way_out(memory, registers.pc);
    return rule.kind != Rule::Kind::Unknown ? rule
           : registers.has(kThird) &&
                   follows_call(memory, without_signature(registers.values[kThird]))
               ? Rule::frame(0)
               : Rule();
}

void recover_registers(Memory& memory, Address frame_header, const Rule& rule, Registers& registers,
                       const StackView& stack) {
    if (rule.kind != Rule::Kind::Frame) {
        return;
    }
    if (rule.base == kFp && !registers.has(kFp)) {
        recover_fp(memory, frame_header, registers, stack);
    } else if (kIsArm64 && rule.base == kSp && !registers.has(kSp)) {
        recover_sp(rule, registers);
    } else if (kIsArm64 && rule.base == kSp && rule.third == Saved::Unchanged &&
               !registers.after_call && !registers.has(kThird)) {
        recover_link(memory, rule, registers, stack);
    }
}

Rule lost_caller_rule() {
    Rule rule = Rule::frame(kRecordSize);
    rule.base = kFp;
    rule.fp = Saved::AtCfa;
    rule.third = Saved::AtCfa;
    rule.fp_offset = -kRecordSize;
    rule.third_offset = -kRecordSize / 2;
    rule.loses_sp = true;
    return rule;
}

std::optional<RuntimeFunction> find_runtime_function(Memory& memory, clr::Region table,
                                                     Address base, uint64_t offset) {
    std::optional<std::array<uint32_t, clr::kRuntimeFunctionSize / 4>> found;
    for (size_t low = 0, high = table.size / clr::kRuntimeFunctionSize; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const auto entry = memory.get<decltype(found)::value_type>(
            table.address + middle * clr::kRuntimeFunctionSize);
        if (!entry) {
            return std::nullopt;
        }
        // On Windows the JIT can leave entries at the end empty.
        if (entry->front() <= offset && entry->back() != 0) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!found) {
        return std::nullopt;
    }
    const uint32_t end = kIsArm64
                             ? found->front() + arm64::function_length(memory, base + found->back())
                             : (*found)[1];
    return offset < end ? std::optional(RuntimeFunction{found->front(), end, found->back()})
                        : std::nullopt;
}

} // namespace clrscope::unwind
