#include "agent/features/allocator_search.h"

#include "agent/linux/loaded_libraries.h"
#include "clr/gc_interface.h"
#include "unwind/eh_frame.h"

namespace clrscope::agent {
namespace {

// The frames of the allocator and of EventPipe lie within this much of the stack's end.
constexpr uint64_t kSearchedStack = uint64_t{32} << 10U;

bool has_frame_on(const unwind::StackView& stack, Address function, const dl_phdr_info& library) {
    constexpr uint64_t kLongestFunction = uint64_t{16} << 10U;
    const std::span segments(library.dlpi_phdr, library.dlpi_phnum);
    const auto tables = std::ranges::find(segments, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
    const clr::CodeRange extent = extent_of(library);
    SpanMemory image({pointer_to<const uint8_t>(extent.start), extent.size}, extent.start);
    Address word = 0;
    for (Address at = stack.low();
         tables != segments.end() && at < stack.low() + kSearchedStack && stack.read(at, word);
         at += sizeof word) {
        const Address call = without_signature(word) - 1;
        const auto frame =
            call - function < kLongestFunction
                ? unwind::find_native_frame(image, library.dlpi_addr + tables->p_vaddr, call)
                : std::nullopt;
        if (frame && frame->function == function) {
            return true;
        }
    }
    return false;
}

// Two words that are no code stand before each table.
void find_in_library(const dl_phdr_info& library, const unwind::StackView& stack,
                     Vec<Address>& slots) {
    const clr::CodeRange constants = relocated_constants_of(library);
    const clr::CodeRange code = extent_of(library, PF_X);
    const std::span words(pointer_to<const Address>(constants.start),
                          constants.size / sizeof(Address));
    size_t run = 0;
    for (const Address& word : words) {
        run = code.contains(word) ? run + 1 : 0;
        if (run == clr::gc::kFewestHeapMethods) {
            const Address* slot = &word + 1 - run + clr::gc::kAllocateSlot;
            if (has_frame_on(stack, *slot, library)) {
                slots.push(address_of(slot));
            }
        }
    }
}

} // namespace

Address find_allocator_slot(const unwind::StackView& stack, Address in_runtime) {
    Vec<Address> slots;
    for_each_library([&](const dl_phdr_info& library) {
        if (extent_of(library).contains(in_runtime) ||
            (library.dlpi_name != nullptr &&
             base_name(library.dlpi_name).starts_with("libclrgc"))) {
            find_in_library(library, stack, slots);
        }
        return true;
    });
    return slots.size() == 1 ? slots[0] : 0;
}

} // namespace clrscope::agent
