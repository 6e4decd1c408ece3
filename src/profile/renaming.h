#pragma once

#include "profile/profile.h"

namespace clrscope::symbols {
class SymbolStore;
} // namespace clrscope::symbols

namespace clrscope::profile {

// Gives nameless native frames their names, and managed frames their lines, where the store can.
void add_symbols(Profile& profile, symbols::SymbolStore& store);

// Makes each nameless address a function of its own, "module+0xOFFSET".
void show_addresses(Profile& profile);

// Makes one function of those with the same name in modules with the same file name, such as a
// library that was loaded from two folders. Different ones with the same name get
// longer names. It ends the use of add_symbols.
Profile with_twins_merged(Profile profile);

// Makes one stack of those that a long recording holds several times. That takes a pass over all
// samples, and pays if they are summed more than once.
void merge_equal_stacks(Profile& profile);

} // namespace clrscope::profile
