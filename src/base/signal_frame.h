#pragma once

// What the kernel puts on the stack for a signal's handler.

#include "base/processor.h"

#include <csignal>

namespace clrscope {

// From the stack pointer of the code that the handler returns to.
constexpr size_t kContextOfSignal = kIsArm64 ? sizeof(siginfo_t) : 0;
constexpr size_t kInfoOfSignal = kIsArm64 ? 0 : 304;

enum class MemoryAccess : uint8_t { Unknown, Read, Write, Execute };

#if defined(__aarch64__)

inline MemoryAccess faulting_access(const mcontext_t& saved) {
    struct Record {
        uint32_t kind, size;
        uint64_t syndrome;
    };
    constexpr uint32_t kSyndrome = 0x45535201;
    Record record{};
    for (size_t at = 0; at + sizeof record <= sizeof saved.__reserved; at += record.size) {
        std::memcpy(&record, &saved.__reserved[at], sizeof record);
        if (const uint64_t cause = (record.syndrome >> 26U) % 64; record.kind == kSyndrome) {
            return cause == 0x20                 ? MemoryAccess::Execute
                   : cause != 0x24               ? MemoryAccess::Unknown
                   : (record.syndrome & 64) != 0 ? MemoryAccess::Write
                                                 : MemoryAccess::Read;
        }
        if (record.size == 0) {
            break;
        }
    }
    return MemoryAccess::Unknown;
}

#else

inline MemoryAccess faulting_access(const mcontext_t& saved) {
    constexpr greg_t kPageFault = 14;
    const auto error = static_cast<uint64_t>(saved.gregs[REG_ERR]);
    return saved.gregs[REG_TRAPNO] != kPageFault ? MemoryAccess::Unknown
           : (error & 16U) != 0                  ? MemoryAccess::Execute
           : (error & 2U) != 0                   ? MemoryAccess::Write
                                                 : MemoryAccess::Read;
}

#endif

} // namespace clrscope
