#pragma once

#include "jobs/recording.h"
#include "profile/selection.h"
#include "runtime/dac_search.h"
#include "store/query.h"

namespace clrscope::serve {

struct ViewRequest {
    std::string target;
    std::string baseline;
    std::string group_by; // a label
    store::Query query;
    store::Query old_query; // where the baseline's differs
    uint32_t port = 0;
    bool no_browser = false;
    bool is_controlled = false; // it ends when stdin is closed
    bool salvage = false;
    symbols::SourceChoice sources;
    runtime::FileChoice files;
    // Of a process, but for the symbols.
    jobs::RecordingRequest recording;
    std::optional<Nanos> duration;
};

// What its recordings are prepared with.
profile::Filter outer_filter(const ViewRequest& request);

// Until a signal asks to stop. Then it ends the program, and waits for no analysis under way.
[[noreturn]] void view(const ViewRequest& request);

} // namespace clrscope::serve
