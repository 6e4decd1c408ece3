#pragma once

// clrscope's own process, and its machine.

#include <cstdint>
#include <span>
#include <string>

namespace clrscope::os {

// The folder of the executable.
std::string own_folder();
// A path that starts this very executable again.
std::string own_executable();
std::string host_name();
// One of clrscope's folders in the user's cache.
std::string cache_folder(const std::string& name);
// False if the system has none to give.
bool fill_with_random(std::span<uint8_t> bytes);

uint64_t own_anonymous_memory();
// When memory runs out, the system then ends this process before any other.
void offer_to_be_killed_first();
// For a process that runs for days. It must come before any thread is started.
void limit_allocator_arenas();
void release_free_memory();
// With status 1, at once. The note is left out if it would block.
[[noreturn]] void exit_with_note(std::string_view text);

} // namespace clrscope::os
