#include "profile/idle.h"

namespace clrscope::profile {

bool Idleness::of(StackId stack) {
    const auto [place, is_new] = known_.try_emplace(stack);
    if (!is_new) {
        return place->second;
    }
    size_t of_program = 0;
    bool is_in_main = false;
    bool waits_for_task = false;
    bool has_work = false;
    for (const Frame& frame : frames_of(*profile_, stack)) {
        const Function& function = profile_->functions[frame.function];
        if (clr::bcl::runs_host(function.name) && of_program <= 1) {
            has_work = false;
            waits_for_task = true;
        } else if (own_category(*profile_, function) == Category::User) {
            // The one that the compiler writes for an async Main has no line.
            is_in_main = ++of_program == 1 && function.name.ends_with(".Main") && frame.line == 0;
            has_work = true;
        } else if (const auto* method = clr::bcl::find_blocking_method(function.name)) {
            waits_for_task = waits_for_task || method->blocker == Blocker::Task;
            has_work = has_work || is_lock(method->blocker);
        }
        has_work = has_work || (function.name.starts_with(kEndpointPrefix) &&
                                !function.name.ends_with(kUnreadEndpoint));
    }
    return place->second = !has_work || (is_in_main && waits_for_task);
}

Analysis without_idle_time(const Analysis& analysis) {
    Idleness idleness(analysis.profile);
    Selection selection = analysis.selection;
    analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
        if (weight.blocked != 0 && idleness.of(stack)) {
            selection.by_stack.at(selection.by_stack.place_of(stack)) = {weight.total -
                                                                         weight.blocked};
            selection.weight.total -= weight.blocked;
            selection.weight.blocked -= weight.blocked;
        }
    });
    return {analysis.prepared, std::move(selection)};
}

} // namespace clrscope::profile
