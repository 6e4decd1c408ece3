#pragma once

#include "process/process.h"

#include <span>

namespace clrscope::process {

// Appends to a key that groups equal things. Each part is closed, so none runs into the next.
void add_to_key(std::string_view text, std::string& key);
// Overloads and namesakes differ, and so do two places in one method.
void add_to_key(const Frame& frame, std::string& key);

// Threads whose stacks read the same, the largest group first.
std::vector<std::vector<const Thread*>> merge_stacks(const std::vector<const Thread*>& threads);

// `length` frames from `start`, which stand `repeats` times in a row.
struct Run {
    size_t start;
    size_t length;
    size_t repeats;
};
// They cover the stack. Only a recursion of some depth has repeats.
std::vector<Run> fold_recursion(const Stack& frames);

// Not of the class library.
bool is_of_program(const Frame& frame);
// The newest managed frame from `first` on: of the program if there is one. Null if there is none.
const Frame* newest_own_frame(const Stack& frames, size_t first = 0);
// The thread's frames, without those of a native signal handler that has interrupted a native call
// and will return to it at once. While a collection waits, the runtime signals again and again.
std::span<const Frame> lasting_frames(const Thread& thread);
// Whether the name of a frame starts so.
bool has_frame(const Stack& frames, std::string_view start);
// " in Shop.Bank.Transfer (Bank.cs:12)", or nothing.
std::string in_own_frame(const Stack& frames);

} // namespace clrscope::process
