#pragma once

#include "heap/analysis.h"

namespace clrscope::heap {

struct Step {
    std::string field; // empty in the first
    ObjectId object = kNoObject;
    // Of a merged path.
    uint64_t count = 1;
    std::vector<std::string> loops;
    // Of the path to one object: how often the step follows itself, down to `object`.
    uint64_t repeats = 1;
};

struct Path {
    Root root;
    std::vector<Step> steps;
    uint64_t count = 1;
    uint64_t bytes = 0;
};

// The shortest path from each root that holds the object: lasting roots first, and then by length.
// A path through the object of another lasting root is left out.
std::vector<Path> paths_to_object(Analysis& analysis, ObjectId object, size_t most);

struct TypePaths {
    uint64_t alive = 0;
    uint64_t alive_bytes = 0;
    uint64_t dead = 0;
    size_t path_count = 0;
    std::vector<Path> paths; // the largest
};

TypePaths paths_to_types(Analysis& analysis, const std::vector<bool>& types, size_t most);
Path merged_path(Analysis& analysis, Holders::NodeId node);

} // namespace clrscope::heap
