#pragma once

#include "jobs/dumps.h"
#include "serve/recent.h"
#include "serve/table.h"

namespace clrscope::serve {

// What one `dump` command reads.
struct Reading {
    jobs::Diagnosed seen; // only that of `analyze` has findings
    Json json;            // as the command prints it
};

// The parts of a core are read when they are first needed, and those of a process on request. A
// part has the name of its command.
class Dumps {
public:
    Dumps(jobs::DumpSource source, bool is_live) : source_(std::move(source)), is_live_(is_live) {}

    bool is_live() const { return is_live_; }
    // Only the frames of a core are read by thread.
    std::shared_ptr<const Reading> get(const std::string& part, const std::string& thread = "");
    // Of a process, which stands still meanwhile.
    void read_anew(const std::string& part);
    // Reads the threads alone, which is quick. It keeps them if they show a cause of a hang.
    void look_for_deadlock();

    // When each part of a process was read.
    Json times() const;

private:
    Reading read(const std::string& part, const std::string& thread);
    void keep(const std::string& part, Reading reading);

    jobs::DumpSource source_;
    bool is_live_;
    std::mutex reading_;
    Recent<Reading> of_core_{16};
    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<const Reading>> of_process_;
};

// Threads, tasks and locks, with an edge from each to what it waits for.
Json lock_graph_json(const process::Process& process);

void add_dump_routes(Dumps& dumps, Routes& routes);

} // namespace clrscope::serve
