#pragma once

// Each of these changes what stacks show, and keeps their ids.

#include "profile/profile.h"

namespace clrscope::profile {

constexpr std::string_view kNotMineMarker = "[not my code]";

// A purpose takes the place of the nameless frames under it, which would say nothing more.
void drop_explained_frames(Profile& profile);

// Leaves out all frames but those of the user's projects, so that the nearest of these has the
// weight as its own. Types, other labels and clrscope's own work stay.
void keep_own_code(Profile& profile);

// Whether that keeps the function's frames.
bool stays_with_own_code(const Profile& profile, const Function& function);

} // namespace clrscope::profile
