#pragma once

// What the dump reports share.

#include "process/logical_stacks.h"
#include "reports/dump/dump_reports.h"
#include "reports/json_parts.h"
#include "reports/text_table.h"

#include <ranges>

namespace clrscope::reports {

// The title, and what could not be read.
void begin_dump_text(const DumpView& view);
// Adds the same to the JSON, with the diagnoses, and writes it.
void end_dump_json(const DumpView& view, Json json, const findings::Diagnoses& found = {});
// With what could not be read.
Json diagnoses_json(const process::Process& process, const findings::Diagnoses& found);
// That items are left out, if any are.
void write_left_out(const DumpView& view, uint64_t total, size_t most, std::string_view noun);
// "No lock is held." from "lock is held", unless something could not be read.
void write_none(const DumpView& view, std::string_view claim);

// Null unless it is about the thread that has one.
const process::Fault* fault_of(const process::Process& process,
                               const findings::Diagnosis& diagnosis);
// Null without a fault.
Json registers_json(const process::Fault* fault);
void write_registers(const DumpView& view, const process::Fault& fault);

// With its library if it is native, and its source line.
std::string frame_text(const process::Process& process, const process::Frame& frame);
Json frame_json(const process::Process& process, const process::Frame& frame);
// With recursion folded, and at most `most` lines.
void write_stack(const DumpView& view, const process::Stack& frames, size_t indent,
                 size_t most = SIZE_MAX);
// With what it waits for.
void write_logical_stack(const DumpView& view, const process::LogicalStack& stack,
                         size_t most_lines);
Json frames_json(const process::Process& process, const process::Stack& frames);
// Those in the program's own code first.
std::vector<Threads> ranked_stacks(const Threads& threads);
// What it waits for and what it throws.
std::vector<std::string> states_of(const process::Process& process, const process::Thread& thread);
// Threads with the same stack stand together.
void write_merged_stacks(const DumpView& view, const Threads& threads, size_t most_stacks,
                         size_t most_lines);

std::string thing_text(const process::ObjectSummary& thing);
Json thing_json(const process::ObjectSummary& thing);
// "'Worker' (1234, managed 5)".
std::string thread_text(const process::Thread& thread);
// Its ids and its name. Null if there is no such thread.
Json thread_json(const process::Process& process, uint32_t os_id);
// The first few by their labels, and how many more.
std::string list_of_threads(const process::Process& process, const std::vector<uint32_t>& threads);

void write_exception(const DumpView& view, const process::Exception& exception, size_t indent);
Json exception_json(const process::Process& process, const process::Exception& exception);

} // namespace clrscope::reports
