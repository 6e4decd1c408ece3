#pragma once

#include "profile/call_tree.h"
#include "profile/stack_edits.h"

namespace clrscope::profile {

// Functions that each stand for a whole module or namespace. Native code has no namespaces, so it
// goes by its module in both. A marker stands for itself.
struct Groups {
    Table<FunctionId, FunctionId> by_module;
    Table<FunctionId, FunctionId> by_namespace;
    FunctionId not_mine{};
};

// Adds them to the profile's functions.
Groups add_groups(Profile& profile);

struct Grouping {
    enum class Level : uint8_t { Function, Namespace, Module };

    Level level = Level::Function;
    // Of other code only the frames that the program itself calls are kept.
    bool only_mine = false;
    // Patterns for modules, namespaces and functions whose weight goes to their callers.
    std::vector<std::string> folded;

    bool changes_nothing() const {
        return level == Level::Function && !only_mine && folded.empty();
    }
};

// It has the same total. Frames of one group that follow each other are one frame.
CallTree regroup(const Profile& profile, const Groups& groups, const CallTree& tree,
                 const Grouping& grouping);

} // namespace clrscope::profile
