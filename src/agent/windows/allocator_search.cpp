#include "agent/features/allocator_search.h"

#include "agent/own_process.h"
#include "base/bytes.h"
#include "base/windows/api.h"
#include "clr/gc_interface.h"
#include "unwind/x64/windows_walk.h"

namespace clrscope::agent {

namespace {

// The frames of the allocator and of EventPipe lie within this much of the stack's end.
constexpr uint64_t kSearchedStack = uint64_t{32} << 10U;

Bytes section_of(Address base, std::string_view name) {
    const auto* header = pointer_to<const IMAGE_NT_HEADERS64>(
        base + pointer_to<const IMAGE_DOS_HEADER>(base)->e_lfanew);
    for (const IMAGE_SECTION_HEADER& section :
         std::span(IMAGE_FIRST_SECTION(header), header->FileHeader.NumberOfSections)) {
        if (ByteReader(section.Name).zero_terminated() == name) {
            return {pointer_to<const uint8_t>(base + section.VirtualAddress),
                    section.Misc.VirtualSize};
        }
    }
    return {};
}

// Tables of virtual methods follow each other without a gap. Only a constructor tells where one
// starts, by loading its address with lea.
bool is_loaded_by(Bytes code, Address table) {
    for (size_t at = 0; at + 7 <= code.size(); ++at) {
        if ((code[at] | 4U) == 0x4C && code[at + 1] == 0x8D && (code[at + 2] & 0xC7U) == 5 &&
            address_of(&code[at]) + 7 + ByteReader(code.subspan(at + 3)).fixed<int32_t>() ==
                table) {
            return true;
        }
    }
    return false;
}

} // namespace

Address find_allocator_slot(const unwind::StackView& stack, Address in_runtime) {
    const clr::CodeRange library = library_around(in_runtime);
    SpanMemory image({pointer_to<const uint8_t>(library.start), library.size}, library.start);
    const unwind::ManagedBody tables = unwind::x64::tables_of_library(image, library.start);
    const Bytes code = section_of(library.start, ".text");
    const auto is_code = [&](Address address) {
        return address - address_of(code.data()) < code.size();
    };
    Vec<Address> running;
    Address word = 0;
    for (Address at = stack.low(); at < stack.low() + kSearchedStack && stack.read(at, word);
         at += sizeof word) {
        if (is_code(word) && unwind::follows_call(image, word)) {
            running.push(unwind::x64::start_of_function(image, tables, word - 1));
        }
    }
    const Bytes constants = section_of(library.start, ".rdata");
    const std::span words(reinterpret_cast<const Address*>(constants.data()),
                          constants.size() / sizeof(Address));
    Vec<Address> slots;
    size_t run = 0;
    for (const Address& last : words) {
        run = is_code(last) ? run + 1 : 0;
        if (const Address* table = run >= clr::gc::kFewestHeapMethods
                                       ? &last + 1 - clr::gc::kFewestHeapMethods
                                       : nullptr;
            table != nullptr && std::ranges::count(running, table[clr::gc::kAllocateSlot]) != 0 &&
            is_loaded_by(code, address_of(table))) {
            slots.push(address_of(table + clr::gc::kAllocateSlot));
        }
    }
    return slots.size() == 1 ? slots[0] : 0;
}

} // namespace clrscope::agent
