#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "support/error.h"

#include <atomic>
#include <functional>
#include <string>

namespace clrscope::os {

class CannotDropPrivileges : public Error {
public:
    using Error::Error;
};

// Jobs that may crash or hang. They run in a forked process without privileges, which is replaced
// when one fails, so that the jobs after it are still done. On Windows they run on a thread.
struct GuardedWork {
    size_t count = 0;
    // The longest time without a finished job or a beat of the pulse.
    Nanos patience = 0;
    // In each new worker. If it throws, no job is done.
    std::function<void(std::atomic<uint64_t>& pulse)> prepare;
    // In the worker.
    std::function<void(size_t job, ByteWriter& answer)> answer;
    // Here, for each job that was done.
    std::function<void(size_t job, Bytes answer)> take;
};

// Returns what went wrong first, as a clause, or nothing if every job was done. Throws
// CannotDropPrivileges.
std::string run_guarded(const GuardedWork& work);

} // namespace clrscope::os
