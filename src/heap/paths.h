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
    // Of a merged path. An object that retains all its objects: if possible, the nearest that is a
    // collection or of the program.
    ObjectId retainer = kNoObject;
    // How many of its objects stay alive without it, if that was looked into, and through what.
    std::optional<uint64_t> shared = {};
    std::vector<Path> others = {};
    // The root is then one of several with its name.
    bool is_of_several_threads = false;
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
Path merged_path(const Heap& heap, const Holders& holders, Holders::NodeId node);
// Adds the retainer. With `with_others`, it searches the heap once more if the objects are shared.
void add_ownership(Analysis& analysis, Holders::NodeId node, bool with_others, Path& path);

} // namespace clrscope::heap
