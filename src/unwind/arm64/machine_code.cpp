#include "unwind/arm64/machine_code.h"

#include "unwind/arm64/instruction.h"

namespace clrscope::unwind::arm64 {

bool follows_call(Memory& memory, Address return_address) {
    return return_address % kInstructionSize == 0 &&
           instruction_at(memory, return_address - kInstructionSize).kind ==
               Instruction::Kind::Call;
}

// It leaves room for a red zone above its record, where compilers put nothing.
bool is_fault_wrapper(Memory& memory, Address function) {
    constexpr uint32_t kReserve = 0xD10243FF;     // sub sp, sp, 144
    constexpr uint32_t kReserveMore = 0xD10263FF; // sub sp, sp, 152
    constexpr uint32_t kSave = 0xA9007BFD;        // stp x29, x30, [sp]
    constexpr uint32_t kSetFrame = 0x910003FD;    // mov x29, sp
    constexpr uint32_t kRestore = 0xA9407BFD;     // ldp x29, x30, [sp]
    const auto code = memory.get<std::array<uint32_t, 5>>(function);
    return code && ((*code)[0] == kReserve || (*code)[0] == kReserveMore) && (*code)[1] == kSave &&
           (*code)[2] == kSetFrame && (*code)[4] == kRestore;
}

std::optional<Address> find_frame_record(Memory& memory, Address from, const StackView& stack,
                                         std::optional<Address> function) {
    constexpr Address kLargestFrame = 16384;
    constexpr Address kFarthestCaller = Address{1} << 20U;
    std::array<Address, 2> record{};
    for (Address at = from; at < from + kLargestFrame && stack.read(at, record);
         at += sizeof(Address)) {
        const Address next = record[0];
        const Address call = without_signature(record[1]) - kInstructionSize;
        if (next > at && next - at < kFarthestCaller && next % sizeof(Address) == 0 &&
            follows_call(memory, call + kInstructionSize) &&
            (!function ||
             call + static_cast<uint64_t>(int64_t{instruction_at(memory, call).amount}) ==
                 *function)) {
            return at;
        }
    }
    return std::nullopt;
}

} // namespace clrscope::unwind::arm64
