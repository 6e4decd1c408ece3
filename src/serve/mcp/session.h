#pragma once

#include "serve/mcp/tools.h"

namespace clrscope::serve::mcp {

// Speaks the Model Context Protocol on stdin and stdout, until stdin is closed or a signal comes.
void serve(const Settings& settings);

} // namespace clrscope::serve::mcp
