#pragma once

#include "serve/recording.h"
#include "serve/table.h"
#include "symbols/source_finder.h"

namespace clrscope::serve {

struct Recordings {
    Current<Recording> current;
    std::shared_ptr<Recording> baseline; // may be null
    std::string baseline_name;
    std::unique_ptr<symbols::SourceFinder> sources; // null if no source text is to be shown
};

// What one request about call stacks is about.
struct Subject {
    // With `base` it has a baseline. That is "file" for the same selection of the other recording,
    // as `diff` makes it, or "self" for the selection of this one that `base_…` gives. `scale` is
    // "time", "share" or "count" for the same duration, total or number of requests, and otherwise
    // as `diff` has it.
    Subject(Recordings& recordings, const Request& request);

    const profile::Profile& profile() const { return recording->profile(); }
    profile::Branches branches(bool from_leaves) const {
        return {grouped->side, baseline ? &baseline->side : nullptr, from_leaves};
    }

    // These need a baseline.
    profile::PartComparison parts() const;
    // What `diff` says of the two selections, before any grouping.
    std::shared_ptr<const Difference> difference() const;

    std::shared_ptr<Recording> recording;
    profile::Grouping grouping;
    std::shared_ptr<const profile::Analysis> selected; // before any transform
    std::shared_ptr<const Grouped> grouped;
    std::shared_ptr<const profile::Analysis> old_selected;
    std::shared_ptr<const Grouped> baseline;
    // If they are compared by request. The baseline's tree is then scaled already.
    const profile::RequestComparison* requests = nullptr;
    double scale = 1; // what the baseline is still to be multiplied by
    bool is_as_diff = false;

private:
    std::shared_ptr<const Difference> by_request_;
};

// [change, its error, how much of the larger side that is or zero if it is not significant, what
// has only moved]
Json change_json(const profile::Change& change);

std::vector<profile::RequestId> selected_requests(const profile::Analysis& analysis);
std::string key_text(profile::FunctionKey key);
Json function_json(profile::FunctionKey key, const profile::Function& function,
                   const profile::Module& module);
Json function_json(const Grouped& grouped, profile::FunctionId id);
// Whether a function's name or module holds the text, which is in lower case.
bool is_found(const std::string& search, const profile::Function& function,
              const profile::Module& module);
// The functions with their weights and changes. `search` is its parameter.
Json function_table(const Subject& subject, const Request& request, const TableForm& form,
                    bool only_changed);
// What makes the baseline hard to compare with, as findings.
Json baseline_warnings(const Subject& subject);

// Its metrics, processes and threads.
Json about_recording(const Recordings& recordings);

void add_recording_routes(Recordings& recordings, Routes& routes);
// The parts of that.
void add_summary_routes(Recordings& recordings, Routes& routes);
void add_detail_routes(Recordings& recordings, Routes& routes);
void add_comparison_routes(Recordings& recordings, Routes& routes);
void add_tree_routes(Recordings& recordings, Routes& routes);
void add_function_routes(Recordings& recordings, Routes& routes);
void add_timeline_routes(Recordings& recordings, Routes& routes);

} // namespace clrscope::serve
