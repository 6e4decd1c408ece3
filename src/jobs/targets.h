#pragma once

// What the TARGET of a `heap` or `dump` command stands for.

#include "os/process.h"

namespace clrscope::jobs {

// A process is asked for by its id, or by a name that no file has.
bool names_a_process(const std::string& target);
os::Process find_process(const std::string& target);

struct TargetFile {
    enum class Kind : uint8_t { Core, Snapshot, Gcdump };

    Fd file;
    Kind kind = Kind::Snapshot;
};
TargetFile open_file(const std::string& path);

// By its first bytes. False if they cannot be read.
bool holds_heap(const std::string& path);

} // namespace clrscope::jobs
