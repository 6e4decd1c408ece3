// The C library of this very process has tables, which tell what following its code must find.

#include "agent/system/self_memory.h"
#include "property.h"
#include "symbols/disassembly.h"
#include "unwind/arm64/way_out.h"
#include "unwind/eh_frame.h"
#include "unwind/x64/instruction.h"
#include "unwind/x64/way_out.h"

#include <dlfcn.h>

namespace clrscope::test {
namespace {

using unwind::Rule;

TEST(Instruction, IsAsLongAsTheDisassemblerSays) {
    size_t compared = 0;
    for_all([&] {
        for (size_t round = 0; round < 50; ++round) {
            Data code(16);
            std::ranges::generate(
                code, [] { return static_cast<uint8_t>(pick_bits() * 0x9E3779B97F4A7C15 >> 56U); });
            code[0] = std::array<uint8_t, 4>{code[0], 0x0F, 0x48, 0x66}[pick(0, 3)];
            SpanMemory memory(code);
            const auto ours = unwind::x64::decode(code);
            const auto theirs = symbols::disassemble_x64(memory, 0);
            if (ours && theirs && theirs->size > 1) {
                EXPECT_EQ(ours->length, theirs->size) << theirs->text;
                ++compared;
            }
        }
    });
    EXPECT_GT(compared, 1000);
}

TEST(WayOut, AgreesWithTheTablesOfGlibc) {
    agent::SelfMemory memory;
    void* library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    size_t all = 0;
    size_t found = 0;
    for (const char* name :
         {"fputs", "fgets", "nanosleep", "poll", "read", "getenv", "strtok_r", "pthread_mutex_lock",
          "pthread_cond_wait", "bsearch", "qsort_r", "readdir"}) {
        const Address start = address_of(dlsym(library, name));
        dl_find_object object{};
        ASSERT_EQ(_dl_find_object(pointer_to(start), &object), 0);
        for (Address pc = start;;
             pc += symbols::disassemble(memory, pc).value_or(symbols::Disassembled{}).size) {
            const auto frame =
                unwind::find_native_frame(memory, address_of(object.dlfo_eh_frame), pc);
            if (!frame || frame->function != start) {
                break;
            }
            const Rule rule = kIsArm64 ? unwind::arm64::rule_by_way_out(memory, pc)
                                       : unwind::x64::rule_by_way_out(memory, pc);
            ++all;
            // In a frame with rbp, both registers can lead to the caller.
            found +=
                rule.kind == Rule::Kind::Frame &&
                        (rule.base != frame->rule.base ||
                         rule.cfa_offset == frame->rule.cfa_offset) &&
                        (rule.fp != unwind::Saved::AtCfa || rule.fp_offset == frame->rule.fp_offset)
                    ? 1
                    : 0;
        }
    }
    dlclose(library);
    // The rest is padding, and leads to calls that never return.
    EXPECT_GT(found, all / 100 * 95) << all;
    EXPECT_GT(all, 500);
}

} // namespace
} // namespace clrscope::test
