#pragma once

#include "process/wait_graph.h"

namespace clrscope::findings {

struct Diagnosis {
    std::string kind;
    std::string message;
    std::vector<uint32_t> threads;
    // A process that makes progress can look so for a moment.
    bool may_pass = false;
    // It has passed if this has changed.
    uint64_t progress = 0;
    // False if one look cannot tell, and says so.
    bool is_certain = true;
    // Whose logical stacks show it.
    std::vector<Address> tasks = {};
};
using Diagnoses = std::vector<Diagnosis>;

// The gravest first. With `is_looked_at_again`, it also names what only `keep_lasting` can tell
// from a passing state.
Diagnoses diagnose(const process::Process& process, bool is_looked_at_again);
// Drops those that may pass, unless an earlier look found them too.
void keep_lasting(Diagnoses& found, const Diagnoses& earlier);

// The rules, each in a file of its own.
void find_crash(const process::Process& process, Diagnoses& out);
void find_memory_shortage(const process::Process& process, Diagnoses& out);
void find_native_memory(const process::Process& process, Diagnoses& out);
void find_deadlocks(const process::Process& process, const process::WaitGraph& graph,
                    Diagnoses& out);
// Those that no deadlock explains.
void find_stuck_awaits(const process::Process& process, const process::WaitGraph& graph,
                       Diagnoses& out);
void find_held_up_collection(const process::Process& process, bool is_looked_at_again,
                             Diagnoses& out);
void find_starved_pool(const process::Process& process, Diagnoses& out);
void find_stuck_finalizer(const process::Process& process, const process::WaitGraph& graph,
                          Diagnoses& out);

// " 2 more threads and 3 requests are held up.", or nothing.
std::string behind_text(size_t threads, const process::Sufferers& sufferers);

// "`order.Customer` was null", of an exception that has such expressions.
std::string null_text(const process::Exception& exception);
// "System.FormatException ("Bad input")".
std::string summary_of(const process::Exception& exception);
// Where it was thrown, as in `in_own_frame`.
std::string place_of_throw(const process::Thread& thread);

} // namespace clrscope::findings
