#pragma once

#include "formats/minidump.h"

namespace clrscope::inspect {

// The runtime's createdump writes no exception into the dump of a crash. This finds the thread that
// waits for createdump, and the exception on its stack. It changes the dump's cause and that
// thread.
void find_cause_of_crash(formats::Minidump& dump);

} // namespace clrscope::inspect
