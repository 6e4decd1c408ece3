#pragma once

#include <span>

namespace clrscope::cli {

// Parses the command line and runs the command, whose exit status it returns. Before that it sets
// the status for a failure of that command.
int dispatch(std::span<char*> arguments, int& failure_status);

} // namespace clrscope::cli
