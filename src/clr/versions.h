#pragma once

// All that differs between the versions of the runtime. Code elsewhere asks a row for a property,
// and never compares a version's number.

#include "base/short_text.h"

#include <charconv>

namespace clrscope::clr {

// The major version of IGCToCLR, and the minor versions of IGCHeap 5.
struct GcInterfaces {
    uint32_t calls, first_heap, last_heap;
};

struct Version {
    uint16_t major;
    GcInterfaces gc;
    // Flags of a method table.
    uint32_t collectible_flag, critical_finalizer_flag;
    // In the sync block of a delegate that native code can call, the place of a pointer to a record
    // whose first word is its thunk.
    uint32_t interop_of_sync_block;
    // Contention events name a lock's owner by its managed id, which the runtime's record of a
    // thread has at this offset. Zero where they give the OS id.
    uint32_t managed_id_of_thread = 0;
    bool rejit_can_deadlock = false; // with a compilation that reports an inlining
    bool announces_handle_waits = false;
    bool samples_allocations = false;    // at random, and not after every 100 KB
    bool suspends_async_methods = false; // itself, without state machines or the tasks' events
    bool has_debug_info_in_parts = false;
    bool has_counter_interval_in_ticks = false; // and not in milliseconds
    // Its DAC takes an address in the stack of a throwing thread for one in its own process.
    bool dac_confuses_addresses = false;
    bool filters_lose_moved_exceptions = false; // see agent::ExceptionPins
};

// The oldest first.
// clang-format off
inline constexpr std::array kVersions{
    Version{.major = 8, .gc = {1, 1, 2}, .collectible_flag = 0x10000000,
            .critical_finalizer_flag = 0x08000000, .interop_of_sync_block = 56,
            .rejit_can_deadlock = true},
    Version{.major = 9, .gc = {2, 3, 3}, .collectible_flag = 0x00200000,
            .critical_finalizer_flag = 0x00000002, .interop_of_sync_block = 56,
            .announces_handle_waits = true, .filters_lose_moved_exceptions = true},
    Version{.major = 10, .gc = {4, 5, 5}, .collectible_flag = 0x00200000,
            .critical_finalizer_flag = 0x00000002, .interop_of_sync_block = 56,
            .announces_handle_waits = true, .samples_allocations = true,
            .dac_confuses_addresses = true, .filters_lose_moved_exceptions = true},
    Version{.major = 11, .gc = {5, 9, 9}, .collectible_flag = 0x00200000,
            .critical_finalizer_flag = 0x00000002, .interop_of_sync_block = 16,
            .managed_id_of_thread = 16, .announces_handle_waits = true,
            .samples_allocations = true, .suspends_async_methods = true,
            .has_debug_info_in_parts = true, .has_counter_interval_in_ticks = true},
};
// clang-format on

// An imported trace can be of any version, and is read as one of the nearest that has a row.
constexpr const Version& nearest_version(uint64_t major) {
    return *std::ranges::lower_bound(kVersions.begin(), kVersions.end() - 1, major, {},
                                     &Version::major);
}

// Of a text such as "10.0.1".
inline const Version& nearest_version(std::string_view text) {
    uint64_t major = 0;
    std::from_chars(text.begin(), text.end(), major);
    return nearest_version(major);
}

constexpr bool is_supported(uint64_t major) {
    return nearest_version(major).major == major;
}

// For messages, as in ".NET 8 to 11".
inline ShortText<31> supported_versions() {
    ShortText<31> text;
    text.append(".NET ").append_number(kVersions.front().major);
    return text.append(" to ").append_number(kVersions.back().major);
}

} // namespace clrscope::clr
