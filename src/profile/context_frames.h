#pragma once

#include "profile/profile.h"

namespace clrscope::profile {

// Puts each logical stack under frames for its endpoint, its test, the label `group_by` if that is
// not empty, and its regions.
void add_context_frames(Profile& profile, const std::string& group_by);

// Whether a frame is one of those, other than for an endpoint.
bool names_a_scope(std::string_view frame);

} // namespace clrscope::profile
