#pragma once

// Names and lines for a profile that was recorded without them.

#include "profile/profile.h"

namespace clrscope::symbols {
class SymbolStore;
} // namespace clrscope::symbols

namespace clrscope::profile {

// Gives nameless native frames their names, and managed frames their lines, where the store can.
void add_symbols(Profile& profile, symbols::SymbolStore& store);

// Makes each nameless address a function of its own, "module+0xOFFSET".
void show_addresses(Profile& profile);

} // namespace clrscope::profile
