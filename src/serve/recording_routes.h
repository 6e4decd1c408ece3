#pragma once

#include "serve/recording.h"
#include "symbols/source_finder.h"

namespace clrscope::serve {

struct Recordings {
    Current<Recording> current;
    std::shared_ptr<Recording> baseline; // may be null
    std::unique_ptr<symbols::SourceFinder> sources;
};

// What one request is about.
struct Subject {
    // With `base` it has a baseline: "file", or "self" for another part of the same recording.
    Subject(Recordings& recordings, const Request& request);

    const profile::Profile& profile() const { return recording->profile(); }
    profile::Branches branches(bool from_leaves) const {
        return {grouped->side, baseline ? &baseline->side : nullptr, from_leaves};
    }

    // It must have a baseline.
    profile::PartComparison parts() const;

    std::shared_ptr<Recording> recording;
    std::shared_ptr<const Grouped> grouped;
    std::shared_ptr<const Grouped> baseline;
    // What the baseline is multiplied by: `scale` is "time" or "share".
    double scale = 1;
};

// [change, its error, how much of the larger side that is or zero if it is not significant, what
// has only moved]
Json change_json(const profile::Change& change);

std::string key_text(profile::FunctionKey key);
Json function_json(profile::FunctionKey key, const profile::Function& function,
                   const profile::Module& module);
Json function_json(const Grouped& grouped, profile::FunctionId id);
// Whether a function's name or module holds the text, which is in lower case.
bool is_found(const std::string& search, const profile::Function& function,
              const profile::Module& module);

// Its metrics, processes and threads.
Json about_recording(Recording& recording);

void add_summary_routes(Recordings& recordings, Routes& routes);
void add_tree_routes(Recordings& recordings, Routes& routes);
void add_function_routes(Recordings& recordings, Routes& routes);
void add_timeline_routes(Recordings& recordings, Routes& routes);

} // namespace clrscope::serve
