#include "runtime/dac/dac.h"

#include "clr/thread_context.h"
#include "runtime/dac/library.h"
#include "support/error.h"
#include "unwind/registers.h"

#include <algorithm>

namespace clrscope::runtime {
namespace {

using clr::HResult;

constexpr clr::Guid kIDataTarget = clr::guid(0x3E11CCEE, 0xD08B, 0x43E5, 0xAF01'32717A64DA03);
constexpr clr::Guid kIProcess = clr::guid(0x5C552AB6, 0xFC09, 0x4CB3, 0x8E36'22FA03C798B7);
constexpr clr::Guid kISos = clr::guid(0x436F00F2, 0xB42A, 0x4B9F, 0x870C'E73DB66AE930);

// A worker has one, and the library calls back without saying for which.
Dac* g_dac = nullptr;

HResult query_target(void* self, const clr::Guid* interface, void** out) {
    const bool known = *interface == clr::kIUnknown || *interface == kIDataTarget;
    *out = known ? self : nullptr;
    return known ? clr::kOk : clr::kNoInterface;
}

template <HResult Result> HResult answer() {
    return Result;
}

template <uint32_t Value> HResult give(void*, uint32_t* out) {
    *out = Value;
    return clr::kOk;
}

HResult get_image_base(void*, const char16_t*, Address* out) {
    *out = g_dac->image().runtime_base;
    return clr::kOk;
}

HResult read_virtual(void*, Address address, uint8_t* out, uint32_t size, uint32_t* done) {
    constexpr uint32_t kLargestCached = 4096;
    Memory& memory = size > kLargestCached ? *g_dac->image().memory : g_dac->memory();
    const size_t got = memory.read_some(address, {out, size});
    if (done != nullptr) {
        *done = static_cast<uint32_t>(got);
    }
    if (g_dac->on_read) {
        g_dac->on_read(address, {out, got});
    }
    return got == 0 && size != 0 ? clr::kFailed : clr::kOk;
}

// At a safe point no registers are needed, but a failure here would leave every stack empty.
HResult get_thread_context(void*, uint32_t thread, uint32_t flags, uint32_t size, uint8_t* out) {
    abi::Context context{};
    context.flags = flags;
    if (const user_regs_struct* registers = g_dac->image().registers_of(thread)) {
        const auto own = unwind::Registers::from(*registers);
        for (uint8_t number = 0; number < unwind::kRegisterCount; ++number) {
            context.by_dwarf_number(number) = own.values[number];
        }
        context.instruction = own.pc;
    }
    std::memset(out, 0, size);
    std::memcpy(out, &context, std::min<size_t>(size, sizeof context));
    return clr::kOk;
}

template <class Function> void* method(Function* function) {
    return reinterpret_cast<void*>(function);
}

void* data_target() {
    void* const refuse = method(answer<clr::kFailed>);
    static std::array<void*, 14> methods{method(query_target),
                                         method(answer<1>),
                                         method(answer<1>),
                                         method(give<kProcessor.in_pe>),
                                         method(give<sizeof(Address)>),
                                         method(get_image_base),
                                         method(read_virtual),
                                         refuse,
                                         refuse,
                                         refuse,
                                         refuse,
                                         method(get_thread_context),
                                         refuse,
                                         refuse};
    static void* object = static_cast<void*>(methods.data());
    return static_cast<void*>(&object);
}

} // namespace

Dac::Dac(const Image& image, std::atomic<uint64_t>& pulse)
    : image_(&image), pulse_(&pulse), memory_(*image.memory) {
    g_dac = this;
    const auto create = reinterpret_cast<HResult (*)(const clr::Guid*, void*, void**)>(
        load_dac(image, "CLRDataCreateInstance"));
    if (!memory_ || create == nullptr) {
        fail("it does not start");
    }
    void* process = nullptr;
    const HResult result = create(&kIProcess, data_target(), &process);
    sos_ = clr::succeeded(result) ? clr::ComPointer(process).query(kISos) : clr::ComPointer();
    if (!sos_) {
        fail("it does not find the runtime's data (error {:#010x})", result);
    }
    process_ = clr::ComPointer(process);
}

} // namespace clrscope::runtime
