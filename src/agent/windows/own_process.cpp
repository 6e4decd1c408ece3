#include "agent/own_process.h"

#include "agent/windows/loader_news.h"
#include "agent/windows/modules.h"

#include <atomic>

namespace clrscope::agent {

namespace {

constinit std::atomic<bool> g_is_ending{false};
constinit clr::CodeRange g_own_code;

MEMORY_BASIC_INFORMATION region_at(Address address) {
    MEMORY_BASIC_INFORMATION region{};
    VirtualQuery(pointer_to(address), &region, sizeof region);
    return region;
}

clr::CodeRange allocation_around(Address address) {
    const void* base = region_at(address).AllocationBase;
    Address end = address_of(base);
    for (auto region = region_at(end); base != nullptr && region.AllocationBase == base;
         region = region_at(end)) {
        end += region.RegionSize;
    }
    return {address_of(base), end - address_of(base)};
}

} // namespace

void note_own_process() {
    g_own_code = allocation_around(address_of(&g_own_code));
}

void note_process_end() {
    g_is_ending = true;
}

bool has_lost_own_threads() {
    return g_is_ending;
}

int own_tid() {
    return static_cast<int>(GetCurrentThreadId());
}

bool is_own_code(Address address) {
    return g_own_code.contains(address);
}

void append_own_path(clr::Path& path) {
    append_module_path(g_own_code.start, path);
}

clr::CodeRange library_around(Address address) {
    return allocation_around(address);
}

void* exported_by(std::string_view library, const char* name) {
    HMODULE loaded = GetModuleHandleA(ShortText<63>().append(library).c_str());
    return loaded != nullptr ? reinterpret_cast<void*>(GetProcAddress(loaded, name)) : nullptr;
}

bool write_read_only(Address slot, Address value) {
    DWORD before = 0;
    if (region_at(slot).Protect != PAGE_READONLY ||
        VirtualProtect(pointer_to(slot), sizeof value, PAGE_READWRITE, &before) == 0) {
        return false;
    }
    std::atomic_ref(*pointer_to<Address>(slot)).store(value);
    VirtualProtect(pointer_to(slot), sizeof value, before, &before);
    return true;
}

clr::CodeRange heap_around(Address object) {
    return allocation_around(object);
}

void discard_pages(void* start, size_t size) {
    VirtualAlloc(start, size, MEM_RESET, PAGE_NOACCESS);
}

void zero_pages(void* start, size_t size) {
    VirtualFree(start, size, MEM_DECOMMIT);
}

bool commit_pages(void* start, size_t size) {
    return VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

// Windows does not tell.
bool is_counter_trusted() {
    return false;
}

// Both come from the performance counter.
Nanos time_of_timestamp(uint64_t timestamp) {
    LARGE_INTEGER rate{};
    QueryPerformanceFrequency(&rate);
    const auto per_second = static_cast<uint64_t>(rate.QuadPart);
    return timestamp / per_second * kSecond + timestamp % per_second * kSecond / per_second;
}

} // namespace clrscope::agent
