#pragma once

#include "jobs/watch.h"
#include "os/process.h"

namespace clrscope::jobs {

profile::Labels labels_for(const os::Process& target, const WatchRequest& request);

} // namespace clrscope::jobs
