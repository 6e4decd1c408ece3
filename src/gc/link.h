#pragma once

// The way to `gc-run`. All but `introduce` may be called in a signal handler.

#include "wire/collector.h"

namespace clrscope::gc {

using wire::gc::Message;
using wire::gc::News;

// Shares the counts. Only the first call does anything.
void introduce();
wire::gc::Counts& counts();

// Returns when gc-run has dealt with it. False if that has gone.
bool tell(Message& message);

// Of all the threads that call these, one gets through.
[[noreturn]] void report_and_abort(Message message);
bool is_reporting();
// Such a process is about to die, and must not exit as if all were well.
void wait_if_reporting();

} // namespace clrscope::gc
