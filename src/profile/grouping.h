#pragma once

#include "profile/branches.h"
#include "profile/stack_edits.h"

namespace clrscope::profile {

// Functions that each stand for a whole module or namespace. Native code has no namespaces, so it
// goes by its module in both. A marker stands for itself.
struct Groups {
    Table<FunctionId, FunctionId> by_module;
    Table<FunctionId, FunctionId> by_namespace;
    FunctionId not_mine{};
    Table<FunctionId, FunctionKey> keys; // of these too

    // Whether the key is that of the function, or of its module or namespace.
    bool is(FunctionId function, FunctionKey key) const {
        return keys[function] == key || keys[by_module[function]] == key ||
               keys[by_namespace[function]] == key;
    }
};

// Adds them to the profile's functions.
Groups add_groups(Profile& profile);

struct Transform {
    enum Kind : uint8_t {
        Focus,     // only the stacks with the function, from there on
        Merge,     // its weight goes to its callers
        Drop,      // no stacks with the function
        Recursion, // a call of it from below itself goes to its outermost frame
    };

    Kind kind = Focus;
    FunctionKey key = 0;
};

struct Grouping {
    enum class Level : uint8_t { Function, Namespace, Module };

    Level level = Level::Function;
    // As Filter::only_mine.
    bool only_mine = false;
    // Patterns for modules, namespaces and functions whose weight goes to their callers.
    std::vector<std::string> folded;
    // Each focus is looked for below the one before it.
    std::vector<Transform> transforms = {};

    bool changes_nothing() const {
        return level == Level::Function && !only_mine && folded.empty() && transforms.empty();
    }
    bool leaves_stacks_out() const;
};

// Without the stacks that the transforms leave out. Its sums by thread stay as they are.
Selection narrowed(const Profile& profile, const Groups& groups, Selection selection,
                   const Grouping& grouping);

// It has the same total, so the tree must be that of a narrowed selection. Frames of one group that
// follow each other are one frame.
CallTree regroup(const Profile& profile, const Groups& groups, const CallTree& tree,
                 const Grouping& grouping);

} // namespace clrscope::profile
