#include "capture/native_run.h"

namespace clrscope::capture {

using symbols::Role;

void NativeRun::add(Role role, std::string_view compilation) {
    if (role.rank == Role::Foreign) {
        *this = {};
    }
    ends_in_hook_ =
        role.rank == Role::Agent && has_frames_ && !is_in_agent_ && !is_in_runtime_ && !is_in_jit_;
    has_frames_ = true;
    compilation_ = compilation_.empty() ? compilation : compilation_;
    is_in_jit_ = is_in_jit_ || role.rank == Role::Jit || !compilation.empty();
    if (role.rank != Role::Neutral && role.rank != Role::Called) {
        is_agent_outermost_ = role.rank == Role::Agent;
    }
    is_in_agent_ = is_in_agent_ || (role.rank == Role::Agent && !is_in_runtime_);
    is_in_runtime_ = is_in_runtime_ || role.rank == Role::Runtime || role.rank > Role::Called;
    inner_ = role.rank == Role::Inner && inner_.empty() ? role.purpose : inner_;
    entry_ = role.rank == Role::Entry ? role.purpose : entry_;
    called_ = role.rank == Role::Called || role.rank == Role::Thunk ? role.purpose : "";
}

bool NativeRun::forget_hook(Role caller) {
    if (!ends_in_hook_ || caller.rank != Role::Neutral) {
        return false;
    }
    is_in_agent_ = is_agent_outermost_ = false;
    return true;
}

std::string NativeRun::marker(bool is_at_leaf, const Role* caller) const {
    // The frames that start a thread are above all that it does.
    if (!is_at_leaf && caller == nullptr) {
        return "";
    }
    if (is_in_agent_ && is_at_leaf) {
        return std::string(symbols::kAgentMarker);
    }
    if (is_in_jit_) {
        return compilation_.empty() ? std::string(symbols::kJitPrefix) + "unknown method"
                                    : std::string(compilation_);
    }
    // What the program itself calls in the C library is no work of the runtime.
    const bool is_called = caller != nullptr && (is_in_runtime_ || caller->rank == Role::Runtime);
    const bool needs_one = is_in_runtime_ && is_at_leaf;
    for (const std::string_view purpose : {inner_, is_called ? called_ : "", entry_,
                                           needs_one && caller != nullptr ? caller->purpose : "",
                                           needs_one ? clr::purpose::kOther : ""}) {
        if (!purpose.empty()) {
            return std::string(symbols::kRuntimePrefix).append(purpose);
        }
    }
    return "";
}

} // namespace clrscope::capture
