#pragma once

#include "base/clock.h"

#include <sys/types.h>

#include <set>

namespace clrscope::os {

// Between two looks at the state of a traced thread.
constexpr Nanos kPollPause = kMillisecond / 5;

// For a tracer that is about to end, which resumes all the threads that it has stopped.
//
// A signal for the whole process, such as SIGCHLD, waits during the stop, and then goes to
// whichever thread runs first. The runtime handles a hardware fault on a signal stack that has no
// room for another signal, and would crash. So if a thread may be at that point, this resumes the
// others, and gives them time to take those signals.
void let_signals_pass_faults(const std::set<pid_t>& threads);

} // namespace clrscope::os
