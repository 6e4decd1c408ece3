#include "unwind/x64/instruction.h"

#include "base/bytes.h"

namespace clrscope::unwind::x64 {
namespace {

// What follows each opcode, sixteen to a line:
//   .  nothing    m  ModRM         p  it is a prefix     x  not decoded
//   b  one byte   B  ModRM and one byte                  w  two bytes
//   z  two or four bytes           Z  ModRM and those    d  four bytes
//   v  two, four or eight          t  ModRM, and a number if it is a test
constexpr std::string_view kOperands = "mmmmbzxxmmmmbzxx"
                                       "mmmmbzxxmmmmbzxx"
                                       "mmmmbzpxmmmmbzpx"
                                       "mmmmbzpxmmmmbzpx"
                                       "xxxxxxxxxxxxxxxx"
                                       "................"
                                       "xxxmpppxzZbB...."
                                       "bbbbbbbbbbbbbbbb"
                                       "BZxBmmmmmmmmmmmm"
                                       "..........x....."
                                       "xxxx....bz......"
                                       "bbbbbbbbvvvvvvvv"
                                       "BBw.xxBZx.xx.bxx"
                                       "mmmmxxx.mmmmmmmm"
                                       "bbbbbbbbddxb...."
                                       "p.pp..tt......mm"
                                       // After 0F.
                                       "mmmmx.xxxxx.xmxx"
                                       "mmmmmmmmmmmmmmmm"
                                       "xxxxxxxxmmmmmmmm"
                                       "x.xxxxxxxxxxxxxx"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "BBBBmmm.xxxxmmmm"
                                       "dddddddddddddddd"
                                       "mmmmmmmmmmmmmmmm"
                                       "xx.mBmxxxxxmBmmm"
                                       "mmmmmmmmmxBmmmmm"
                                       "mmBmBBBm........"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmx";
static_assert(kOperands.size() == 2 * size_t{Instruction::kSecondMap});

int32_t signed_number(ByteReader& in, size_t size) {
    if (size == sizeof(int8_t) || size == sizeof(int32_t)) {
        return size == sizeof(int8_t) ? int32_t{in.fixed<int8_t>()} : in.fixed<int32_t>();
    }
    in.take(size);
    return 0;
}

size_t size_of_number(char form, bool is_short, bool is_wide) {
    const size_t usual = is_short && !is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return is_wide ? 8 : usual;
    default:
        return 0;
    }
}

void read_modrm(ByteReader& in, unsigned rex, Instruction& out) {
    const unsigned modrm = in.byte();
    const unsigned mode = modrm >> 6U;
    const bool has_sib = mode != 3 && modrm % 8 == 4;
    const unsigned sib = has_sib ? in.byte() : 0;
    const unsigned base = (has_sib ? sib : modrm) % 8;
    const bool has_no_base = mode == 0 && base == 5;
    const bool has_index = has_sib && ((sib >> 3U) % 8 != 4 || (rex & 2U) != 0);
    out.reg = static_cast<uint8_t>((modrm >> 3U) % 8 + (rex & 4U) * 2);
    out.rm =
        has_no_base || has_index ? Instruction::kNone : static_cast<uint8_t>(base + (rex & 1U) * 8);
    out.is_direct = mode == 3;
    out.displacement = signed_number(in, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

} // namespace

std::optional<Instruction> decode(Bytes code) {
    ByteReader in(code);
    bool is_short = false;
    while (!in.at_end() && kOperands[in.peek()] == 'p') {
        is_short = in.byte() == 0x66 || is_short;
    }
    const unsigned rex = in.peek() >> 4U == 4 ? in.byte() : 0;
    Instruction out;
    out.is_wide = (rex & 8U) != 0;
    out.opcode = in.byte();
    out.opcode = out.opcode == 0x0F ? Instruction::kSecondMap + in.byte() : out.opcode;
    out.in_opcode = static_cast<uint8_t>(out.opcode % 8 + (rex & 1U) * 8);
    char form = kOperands[out.opcode];
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't') {
        read_modrm(in, rex, out);
    }
    if (form == 't' && out.reg % 8 < 2) {
        form = out.opcode % 2 == 0 ? 'b' : 'z';
    }
    out.immediate = signed_number(in, size_of_number(form, is_short, out.is_wide));
    out.length = static_cast<uint8_t>(in.position());
    return in.ok() && form != 'x' && form != 'p' ? std::optional(out) : std::nullopt;
}

} // namespace clrscope::unwind::x64
