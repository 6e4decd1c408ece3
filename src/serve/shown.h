#pragma once

#include "serve/dumps.h"
#include "serve/heap_routes.h"
#include "serve/recording_routes.h"

namespace clrscope::serve {

// All that the page can ask about. Each part has its routes only if the target can have it.
struct Shown {
    std::string name;
    Recordings recordings;
    Heaps heaps;
    std::unique_ptr<Dumps> dumps;
};

// With "about", which says what there is.
Routes routes_of(Shown& shown, bool is_live);

} // namespace clrscope::serve
