#pragma once

#include "base/system.h"
#include "findings/dump/dump_findings.h"
#include "inspect/dump/dump_reader.h"
#include "os/process.h"
#include "runtime/dac_search.h"
#include "symbols/symbol_sources.h"

namespace clrscope::jobs {

constexpr std::string_view kDumpEnding = kIsWindows ? ".dmp" : ".core";

struct DumpSource {
    std::string target; // a core, a process id or a process's name
    runtime::FileChoice files;
    symbols::SymbolSources symbols;
    std::string debugger_state; // a file, if a debugger has stopped the process
    bool hides_values = false;
};

process::Dump read_dump(const DumpSource& source, inspect::DumpQuery query);

struct Diagnosed {
    process::Dump dump;
    findings::Diagnoses found;
};
// A running process is looked at twice if it seems to hang.
Diagnosed diagnose(const DumpSource& source);

// Writes a core, and says so. It fails if the process cannot be stopped by `latest`.
void capture_dump(const os::Process& target, const std::string& path, const process::Cause& cause,
                  Nanos latest = UINT64_MAX);

} // namespace clrscope::jobs
