#include "profile/merging.h"

#include "base/short_text.h"
#include "os/parallel.h"
#include "symbols/distinct_names.h"

#include "clr/names.h"
#include "profile/category.h"
#include "support/text.h"
#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

// A method is told from its namesake in another assembly by its module, but a type is only a name.
void tell_namesakes_apart(Profile& profile) {
    std::vector<symbols::Spellings> all;
    for (const Function& function : profile.functions) {
        all.push_back(
            {function.name, function.longest_name(),
             std::string(function.is_label() ? base_name(profile.modules[function.module].path)
                                             : "")});
    }
    std::vector<std::string> names = symbols::distinct_names(all);
    for (size_t index = 0; index < names.size(); ++index) {
        if (Function& function = profile.functions[static_cast<FunctionId>(index)];
            function.name != names[index]) {
            function.qualified = all[index].qualified;
            function.name = std::move(names[index]);
        }
    }
}

// The framework's overloads mostly call each other, and its waits are known by their plain names.
void tell_overloads_apart(Profile& profile, const std::string& asked) {
    std::map<std::string, std::set<std::string>> overloads;
    for (const Function& function : profile.functions) {
        if (!function.parameters.empty()) {
            overloads[function.name].insert(function.parameters);
        }
    }
    for (Function& function : profile.functions) {
        std::string plain;
        clr::append_without_type_arguments(plain, function.name);
        const bool is_asked =
            !asked.empty() && (plain.ends_with(asked) || function.name.ends_with(asked));
        if (!function.parameters.empty() &&
            (is_asked || (overloads[function.name].size() > 1 &&
                          is_of_program(own_category(profile, function))))) {
            function.name += function.parameters;
            function.qualified += function.qualified.empty() ? "" : function.parameters;
        }
    }
}

} // namespace

Profile with_equal_functions_merged(Profile profile, const std::optional<std::string>& overloads) {
    tell_namesakes_apart(profile);
    if (overloads) {
        tell_overloads_apart(profile, *overloads);
    }
    std::map<std::tuple<std::string_view, std::string_view, FunctionKind>, FunctionId> firsts;
    Table<FunctionId, FunctionId> merged;
    profile.functions.for_each([&](FunctionId id, const Function& function) {
        const std::string_view module = base_name(profile.modules[function.module].path);
        merged.add(firsts.try_emplace({function.name, module, function.kind}, id).first->second);
    });
    for (Location& location : profile.locations) {
        for (Frame& frame : location.frames) {
            frame.function = merged[frame.function];
        }
    }
    for (Inlining& inlining : profile.inlinings) {
        inlining = {merged[inlining.caller], merged[inlining.callee], inlining.certain};
    }
    return profile;
}

void merge_equal_stacks(Profile& profile) {
    absl::flat_hash_map<std::pair<StackId, LocationId>, StackId> known;
    Table<StackId, Stack> stacks(1);
    Table<StackId, StackId> merged(profile.stacks.size());
    Table<StackId, Context> contexts;
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (Context context = profile.context_of(id); context != Context{}) {
            merged[id] = stacks.add({merged[stack.parent], stack.location});
            context.logical = merged[context.logical];
            contexts.grow_to(stacks.size());
            contexts[merged[id]] = context;
        } else if (id != StackId::Empty) {
            StackId& place = known[{merged[stack.parent], stack.location}];
            merged[id] = place = place != StackId::Empty
                                     ? place
                                     : stacks.add({merged[stack.parent], stack.location});
        }
    });
    if (stacks.size() == profile.stacks.size()) {
        return;
    }
    profile.stacks = std::move(stacks);
    profile.contexts = std::move(contexts);
    const auto renumber = [&](auto& rows) {
        for (auto& row : rows) {
            row.stack = merged[row.stack];
        }
    };
    for (auto& entry : profile.samples) {
        os::in_parallel(entry.second.size(),
                        [&](size_t block, size_t) { renumber(entry.second[block]); });
    }
    renumber(profile.allocations);
    renumber(profile.collections);
    renumber(profile.waits);
    renumber(profile.throws);
    renumber(profile.operations);
    for (Throw& each : profile.throws) {
        each.catcher = merged[each.catcher];
    }
}

} // namespace clrscope::profile
