#pragma once

#include "jobs/dumps.h"
#include "serve/recent.h"
#include "serve/request.h"

namespace clrscope::serve {

using Dumps = Current<const jobs::Diagnosed>;

void add_dump_routes(Dumps& dumps, Routes& routes);

} // namespace clrscope::serve
