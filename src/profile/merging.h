#pragma once

#include "profile/profile.h"

namespace clrscope::profile {

// Makes one function of those with the same name in modules with the same file name, such as a
// library that was loaded from two folders. Different ones with the same name get
// longer names. It ends the use of add_symbols. `overloads` is as in Filter.
Profile with_equal_functions_merged(Profile profile,
                                    const std::optional<std::string>& overloads = {});

// Makes one stack of those that a long recording holds several times. That takes a pass over all
// samples, and pays if they are summed more than once.
void merge_equal_stacks(Profile& profile);

} // namespace clrscope::profile
