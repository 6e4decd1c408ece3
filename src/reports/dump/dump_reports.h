#pragma once

// What each `dump` command prints, as text or as JSON.

#include "findings/dump/dump_findings.h"
#include "formats/output.h"
#include "process/dump.h"

#include <nlohmann/json_fwd.hpp>

namespace clrscope::reports {

struct DumpView {
    const process::Dump* dump;
    formats::Output* out;
    bool json = false;
    bool addresses = false;
    uint32_t limit = 0;                      // zero if the user gave none
    nlohmann::ordered_json* taken = nullptr; // gets the JSON, in place of `out`

    const process::Process& process() const { return dump->process; }
    // Scripts get a list whole.
    size_t most(size_t usual) const { return limit != 0 ? limit : json ? SIZE_MAX : usual; }
};
using Threads = std::vector<const process::Thread*>;

// `target` is for the hints.
void write_diagnoses(const DumpView& view, const findings::Diagnoses& found,
                     const std::string& target);
void write_threads(const DumpView& view, const Threads& threads);
void write_stack_objects(const DumpView& view, const Threads& threads);
void write_variables(const DumpView& view, const Threads& threads);
void write_resident_memory(const DumpView& view);
void write_locks(const DumpView& view);
void write_awaits(const DumpView& view);
void write_requests_in_flight(const DumpView& view);
void write_async_locals(const DumpView& view);
void write_dump_exceptions(const DumpView& view);
void write_pool(const DumpView& view);
void write_modules(const DumpView& view);
void write_il(const DumpView& view);
void write_machine_code(const DumpView& view);
void write_memory(const DumpView& view, Address start, Address end);

} // namespace clrscope::reports
