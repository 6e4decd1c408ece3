#pragma once

// What the agent asks the system about the process that it is in.

#include "base/clock.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

constexpr const char* kOwnThreadName = "clrscope-agent";
// Not the default, which the program may have made tiny or huge.
constexpr size_t kOwnStackSize = size_t{2} << 20U;

// Call it as the runtime accepts the agent.
void note_own_process();
// True in a forked child, and once the system has ended the other threads at an exit.
bool has_lost_own_threads();
// Without a system call.
int own_tid();

bool is_own_code(Address address);
// As it was loaded. The file may be gone, but the loader knows the library by that name.
void append_own_path(clr::Path& path);
// Empty if the address is in none.
clr::CodeRange library_around(Address address);
// Of the library with this file name. Null if that is not loaded.
void* exported_by(std::string_view library, const char* name);
// Changes one of a library's relocated constants. False if that is not allowed.
bool write_read_only(Address slot, Address value);

// It holds at least the addresses that the GC has reserved around this object.
clr::CodeRange heap_around(Address object);
// Frees the memory of pages that stay in use. They may then read as before, or as zeros.
void discard_pages(void* start, size_t size);
// Pages that no other thread uses meanwhile. They need `commit_pages` before their next use.
void zero_pages(void* start, size_t size);
// Windows counts such pages against memory limits, even if they are never touched.
bool commit_pages(void* start, size_t size);

// Whether the system keeps its time by `read_counter`.
bool is_counter_trusted();
// Of the class library's Stopwatch, as `monotonic_now` has it.
Nanos time_of_timestamp(uint64_t timestamp);

} // namespace clrscope::agent
