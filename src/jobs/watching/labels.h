#pragma once

#include "capture/target.h"
#include "jobs/watch.h"

namespace clrscope::jobs {

profile::Labels labels_for(const capture::Target& target, const WatchRequest& request);

} // namespace clrscope::jobs
