#include "base/windows/process_memory.h"

#include "base/sync.h"
#include "base/windows/api.h"

#include <algorithm>
#include <psapi.h>

namespace clrscope {

namespace {

// This takes constant time, which VirtualQuery does not in a large heap.
bool is_resident_without_guard(Address page) {
    PSAPI_WORKING_SET_EX_INFORMATION state{pointer_to(page), {}};
    return K32QueryWorkingSetEx(GetCurrentProcess(), &state, sizeof state) != 0 &&
           state.VirtualAttributes.Valid != 0 &&
           (state.VirtualAttributes.Win32Protection & PAGE_GUARD) == 0;
}

// To read a guard page takes its guard away, and the stack that it belongs to could no longer grow.
size_t size_before_guard(Address address, size_t size) {
    const SavedError saved;
    Address at = address / kSmallestPage * kSmallestPage;
    while (at < address + size) {
        if (MEMORY_BASIC_INFORMATION area{};
            size <= 4 * kSmallestPage && is_resident_without_guard(at)) {
            at += kSmallestPage;
        } else if (VirtualQuery(pointer_to(at), &area, sizeof area) != 0 &&
                   area.State == MEM_COMMIT && (area.Protect & PAGE_GUARD) == 0) {
            at = address_of(area.BaseAddress) + area.RegionSize;
        } else {
            break;
        }
    }
    return std::min(std::max(at, address) - address, size);
}

} // namespace

size_t read_process_memory(void* process, Address address, std::span<uint8_t> out) {
    const SavedError saved;
    const auto read = [&](size_t from, size_t size) {
        return ReadProcessMemory(process, pointer_to(address + from), out.data() + from, size,
                                 nullptr) != 0;
    };
    if (read(0, out.size())) {
        return out.size();
    }
    // One bad page fails the whole call.
    size_t done = 0;
    for (size_t size = kSmallestPage - address % kSmallestPage;
         done + size < out.size() && read(done, size); size = kSmallestPage) {
        done += size;
    }
    return done;
}

size_t read_own_memory(Address address, std::span<uint8_t> out) {
    const size_t size = size_before_guard(address, out.size());
    return size != 0 ? read_process_memory(GetCurrentProcess(), address, out.first(size)) : 0;
}

} // namespace clrscope
