#pragma once

#include "target/collector_launch.h"

namespace clrscope::jobs {

// Returns the command's status.
int gc_run(const target::CollectorChoice& choice, const std::vector<std::string>& command);

} // namespace clrscope::jobs
