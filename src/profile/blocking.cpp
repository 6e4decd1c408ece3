#include "profile/blocking.h"

#include "profile/sites.h"

#include <ranges>

namespace clrscope::profile {
namespace {

using clr::bcl::kThreading;

constexpr std::string_view kTracing = "System.Diagnostics.Tracing.";

// In libc and ntdll.dll. Whatever else blocks there is I/O.
constexpr std::array<std::pair<std::string_view, Blocker>, 10> kNativeCalls{{
    {"pthread_", Blocker::Native},
    {"__pthread_", Blocker::Native},
    {"sem_", Blocker::Native},
    {"syscall", Blocker::Native},
    {"nanosleep", Blocker::Sleep},
    {"clock_nanosleep", Blocker::Sleep},
    {"__nanosleep", Blocker::Sleep},
    {"__clock_nanosleep", Blocker::Sleep},
    {"NtWaitForAlertByThreadId", Blocker::Native},
    {"NtDelayExecution", Blocker::Sleep},
}};

std::optional<Blocker> blocker_of(const Function& function) {
    const std::string_view name = function.name;
    if (function.kind == FunctionKind::Native) {
        const auto* found = std::ranges::find_if(
            kNativeCalls, [&](const auto& call) { return name.starts_with(call.first); });
        return found != kNativeCalls.end() ? std::optional(found->second) : std::nullopt;
    }
    const auto* method = clr::bcl::find_blocking_method(name);
    return method != nullptr ? std::optional(method->blocker) : std::nullopt;
}

bool is_plumbing(const Function& function) {
    const std::string_view name = function.name;
    return (function.kind != FunctionKind::Managed && function.kind != FunctionKind::Dynamic) ||
           name.starts_with(kThreading) || name.starts_with(kTracing) ||
           name.starts_with("System.Runtime.CompilerServices.") || name.starts_with("Interop.");
}

} // namespace

const Blocking::Verdict& Blocking::of(StackId stack) {
    const auto [place, is_new] = known_.try_emplace(stack);
    Verdict& verdict = place->second;
    const std::vector<Frame> frames = is_new ? frames_of(*profile_, stack) : std::vector<Frame>{};
    // The outermost call says most: a task is waited for through an event and a monitor.
    for (const Frame& frame : frames | std::views::reverse) {
        const Function& function = profile_->functions[frame.function];
        verdict.waiter = frame;
        if (!is_plumbing(function)) {
            break;
        }
        const auto blocker = blocker_of(function);
        verdict.blocker = blocker.value_or(verdict.blocker);
        const bool takes_lock = blocker == Blocker::Monitor || blocker == Blocker::Lock;
        const bool goes_on =
            verdict.of_lock == verdict.plumbing &&
            (function.kind != FunctionKind::Managed || function.name.starts_with(kTracing));
        verdict.is_in_runtime =
            function.kind != FunctionKind::Managed &&
            (verdict.is_in_runtime ||
             profile_->modules[function.module].path.ends_with("/libcoreclr.so") ||
             profile_->modules[function.module].path.ends_with("/coreclr.dll"));
        ++verdict.plumbing;
        verdict.of_lock = takes_lock || goes_on ? verdict.plumbing : verdict.of_lock;
    }
    for (const Frame& frame : frames) {
        const auto own = own_category(*profile_, profile_->functions[frame.function]);
        verdict.category = category_under(verdict.category, own);
        if (is_of_program(own)) {
            ++verdict.user_frames;
            // A package waits for the project that has called it.
            verdict.waiter =
                own == Category::User || !verdict.has_own_frame ? frame : verdict.waiter;
            verdict.has_own_frame = verdict.has_own_frame || own == Category::User;
        }
    }
    return verdict;
}

StackId without_frames(Profile& profile, StackId stack, size_t count) {
    while (count != 0) {
        const auto [parent, location] = profile.stacks[stack];
        std::vector<Frame> frames = profile.locations[location].frames;
        if (count < frames.size() || parent == StackId::Empty) {
            frames.resize(count < frames.size() ? frames.size() - count : 1);
            return profile.stacks.add({parent, profile.locations.add({std::move(frames), 0})});
        }
        count -= frames.size();
        stack = parent;
    }
    return stack;
}

} // namespace clrscope::profile
