#include "symbols/il_opcodes.h"

namespace clrscope::symbols {
namespace {

namespace il = clr::il;

struct Run {
    uint16_t first;
    std::string_view opcodes;
};

// After each name: what it pops and pushes, its operand, and ! if it does not go on.
constexpr std::array<Run, 11> kRuns{{
    {0x00, "nop:00- break:00- ldarg.0:01a ldarg.1:01a ldarg.2:01a ldarg.3:01a ldloc.0:01l "
           "ldloc.1:01l ldloc.2:01l ldloc.3:01l stloc.0:10l stloc.1:10l stloc.2:10l stloc.3:10l "
           "ldarg.s:01a ldarga.s:01a starg.s:10a ldloc.s:01l ldloca.s:01l stloc.s:10l ldnull:01- "
           "ldc.i4.m1:01- ldc.i4.0:01- ldc.i4.1:01- ldc.i4.2:01- ldc.i4.3:01- ldc.i4.4:01- "
           "ldc.i4.5:01- ldc.i4.6:01- ldc.i4.7:01- ldc.i4.8:01- ldc.i4.s:01i ldc.i4:01i "
           "ldc.i8:01i ldc.r4:01r ldc.r8:01r"},
    {0x25, "dup:12- pop:10- jmp:00M! call:**M calli:**G ret:*0-! br.s:00b! brfalse.s:10b "
           "brtrue.s:10b beq.s:20b bge.s:20b bgt.s:20b ble.s:20b blt.s:20b bne.un.s:20b "
           "bge.un.s:20b bgt.un.s:20b ble.un.s:20b blt.un.s:20b br:00b! brfalse:10b brtrue:10b "
           "beq:20b bge:20b bgt:20b ble:20b blt:20b bne.un:20b bge.un:20b bgt.un:20b ble.un:20b "
           "blt.un:20b switch:10w ldind.i1:11- ldind.u1:11- ldind.i2:11- ldind.u2:11- "
           "ldind.i4:11- ldind.u4:11- ldind.i8:11- ldind.i:11- ldind.r4:11- ldind.r8:11- "
           "ldind.ref:11- stind.ref:20- stind.i1:20- stind.i2:20- stind.i4:20- stind.i8:20- "
           "stind.r4:20- stind.r8:20- add:21- sub:21- mul:21- div:21- div.un:21- rem:21- "
           "rem.un:21- and:21- or:21- xor:21- shl:21- shr:21- shr.un:21- neg:11- not:11- "
           "conv.i1:11- conv.i2:11- conv.i4:11- conv.i8:11- conv.r4:11- conv.r8:11- conv.u4:11- "
           "conv.u8:11- callvirt:**M cpobj:20T ldobj:11T ldstr:01S newobj:*1M castclass:11T "
           "isinst:11T conv.r.un:11-"},
    {0x79, "unbox:11T throw:10-! ldfld:11F ldflda:11F stfld:20F ldsfld:01F ldsflda:01F "
           "stsfld:10F stobj:20T conv.ovf.i1.un:11- conv.ovf.i2.un:11- conv.ovf.i4.un:11- "
           "conv.ovf.i8.un:11- conv.ovf.u1.un:11- conv.ovf.u2.un:11- conv.ovf.u4.un:11- "
           "conv.ovf.u8.un:11- conv.ovf.i.un:11- conv.ovf.u.un:11- box:11T newarr:11T ldlen:11- "
           "ldelema:21T ldelem.i1:21- ldelem.u1:21- ldelem.i2:21- ldelem.u2:21- ldelem.i4:21- "
           "ldelem.u4:21- ldelem.i8:21- ldelem.i:21- ldelem.r4:21- ldelem.r8:21- ldelem.ref:21- "
           "stelem.i:30- stelem.i1:30- stelem.i2:30- stelem.i4:30- stelem.i8:30- stelem.r4:30- "
           "stelem.r8:30- stelem.ref:30- ldelem:21T stelem:30T unbox.any:11T"},
    {0xB3, "conv.ovf.i1:11- conv.ovf.u1:11- conv.ovf.i2:11- conv.ovf.u2:11- conv.ovf.i4:11- "
           "conv.ovf.u4:11- conv.ovf.i8:11- conv.ovf.u8:11-"},
    {0xC2, "refanyval:11T ckfinite:11-"},
    {0xC6, "mkrefany:11T"},
    {0xD0, "ldtoken:01A conv.u2:11- conv.u1:11- conv.i:11- conv.ovf.i:11- conv.ovf.u:11- "
           "add.ovf:21- add.ovf.un:21- mul.ovf:21- mul.ovf.un:21- sub.ovf:21- sub.ovf.un:21- "
           "endfinally:00-! leave:00b! leave.s:00b! stind.i:20- conv.u:11-"},
    {0xFE00, "arglist:01- ceq:21- cgt:21- cgt.un:21- clt:21- clt.un:21- ldftn:01M ldvirtftn:11M"},
    {0xFE09, "ldarg:01a ldarga:01a starg:10a ldloc:01l ldloca:01l stloc:10l localloc:11-"},
    {0xFE11, "endfilter:10-! unaligned.:00u volatile.:00- tail.:00- initobj:10T constrained.:00T "
             "cpblk:30- initblk:30- no.:00u rethrow:00-!"},
    {0xFE1C, "sizeof:01T refanytype:11- readonly.:00-"},
}};

constexpr size_t place_of(uint16_t number) {
    return (number & 0xFFU) + (number >> 8U == clr::il::TwoBytes ? 0x100 : 0);
}

constexpr auto kOpcodes = [] {
    const auto count = [](char letter) {
        return letter == '*' ? IlOpcode::kBySignature : letter - '0';
    };
    std::array<IlOpcode, 0x200> all{};
    for (const Run& run : kRuns) {
        size_t place = place_of(run.first);
        for (std::string_view rest = run.opcodes; !rest.empty(); ++place) {
            const std::string_view word = rest.substr(0, rest.find(' '));
            const size_t colon = word.find(':');
            all[place] = {word.substr(0, colon), count(word[colon + 1]), count(word[colon + 2]),
                          static_cast<IlOperand>(word[colon + 3]), !word.ends_with('!')};
            rest.remove_prefix(std::min(rest.size(), word.size() + 1));
        }
    }
    return all;
}();

} // namespace

const IlOpcode& il_opcode(uint16_t number) {
    return kOpcodes[place_of(number)];
}

uint32_t il_variable(const il::Instruction& instruction) {
    ByteReader in(instruction.operand);
    return instruction.operand.empty()
               ? static_cast<uint32_t>(il_opcode(instruction.opcode).name.back() - '0')
           : instruction.operand.size() == 1 ? in.byte()
                                             : in.fixed<uint16_t>();
}

std::optional<int64_t> il_constant(const il::Instruction& instruction) {
    constexpr uint16_t kLoadZero = 0x16;
    constexpr uint16_t kLoadByte = 0x1F;
    ByteReader operand(instruction.operand);
    if (instruction.opcode >= kLoadZero && instruction.opcode < kLoadByte) {
        return instruction.opcode - kLoadZero;
    }
    if (instruction.opcode == kLoadByte) {
        return operand.fixed<int8_t>();
    }
    return instruction.opcode == kLoadByte + 1 ? std::optional(operand.fixed<int32_t>())
                                               : std::nullopt;
}

std::vector<uint32_t> jump_targets(const il::Instruction& jump) {
    std::vector<uint32_t> targets(jump.opcode == il::EndHandler ? 1 : 0, jump.end);
    for (ByteReader in(jump.operand); !in.at_end();) {
        const int32_t distance =
            jump.operand.size() == 1 ? in.fixed<int8_t>() : in.fixed<int32_t>();
        targets.push_back(jump.end + static_cast<uint32_t>(distance));
    }
    return targets;
}

std::string local_label(uint32_t number) {
    return "V_" + std::to_string(number);
}

} // namespace clrscope::symbols
