#pragma once

#include "capture/recorder.h"
#include "jobs/recording.h"
#include "process/process.h"
#include "target/launch.h"

#include <set>

namespace clrscope::jobs {

// Takes the dumps that `run --dump-on` asks for, and prints their analyses. A process gets at most
// one of each kind.
class DumpTriggers {
public:
    DumpTriggers(DumpConditions conditions, const RecordingRequest& request,
                 const std::vector<std::string>& command);

    // The runtime's own createdump writes the dump of a crash.
    os::Variables variables() const;
    // When `check` is due, if nothing else happens.
    Nanos due() const { return conditions_.memory != 0 ? memory_due_ : UINT64_MAX; }
    void check(capture::Recorder& recorder);
    // After the command has ended.
    void finish();

private:
    void take(const os::Process& target, std::string_view kind, const process::Cause& cause,
              Nanos latest = UINT64_MAX);
    void analyse_new();

    DumpConditions conditions_;
    symbols::SymbolSources symbols_;
    std::string stem_; // of all the files
    Nanos memory_due_ = 0;
    std::set<std::string> taken_;
    std::vector<std::pair<std::string, std::string>> new_; // paths, with the id of the process
    // The folders of the runtimes that the command was seen to load, by the id of the process.
    std::map<std::string, std::string> runtimes_;
};

} // namespace clrscope::jobs
