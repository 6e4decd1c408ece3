#pragma once

#include "jobs/dumps.h"
#include "serve/heap_routes.h"
#include "serve/recording_routes.h"

namespace clrscope::serve {

using Dumps = Current<const jobs::Diagnosed>;

void add_dump_routes(Dumps& dumps, Routes& routes);

// All that the page can ask about. Each part has its routes only if the target can have it.
struct Shown {
    std::string name;
    Recordings recordings;
    Heaps heaps;
    Dumps dumps;
};

} // namespace clrscope::serve
