#include "agent/freezer.h"

namespace clrscope::agent {

std::string_view Freezer::serve(const Context&, Limits) {
    return "Windows cannot fork a process";
}

void Freezer::before_unload() {}

} // namespace clrscope::agent
