#pragma once

// Threads and pending tasks as one.

#include "process/process.h"

namespace clrscope::process {

// From what a thread or a task waits for in the end, out to itself. Where it waits for several
// tasks, this follows the first.
struct LogicalStack {
    Stack frames;
    Party innermost = 0;
    std::string awaited; // by that, if it is a suspended method
};
LogicalStack logical_stack_of(const Process& process, Party party);

// A task's own frame of the program, or null.
const Frame* own_frame_of(const Process& process, const PendingTask& task);
// "'Worker' (1234)" or "Shop.Bank.Transfer (Bank.cs:12)".
std::string label_of_party(const Process& process, Party party);

// The method of a database client in which it waits for a connection of the pool, or null.
const Frame* pool_wait_in(const Stack& frames);
// The newest frame of the program that is of no client of a database or of HTTP, or null.
const Frame* newest_calling_frame(const Stack& frames);
// Such as "semaphore", "timer" or "database". Empty for a thread that is not blocked.
std::string awaited_text(const Process& process, const LogicalStack& stack);

} // namespace clrscope::process
