#pragma once

#include <string>

namespace clrscope::os {

// For good: root becomes `nobody`, and every user loses all capabilities. Returns why that failed,
// as a clause, or nothing. After a failure the process must run no code of a target.
std::string give_up_privileges();

} // namespace clrscope::os
