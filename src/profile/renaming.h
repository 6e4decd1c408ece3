#pragma once

#include "profile/profile.h"
#include "symbols/symbol_store.h"

namespace clrscope::profile {

// Gives nameless native frames their names, and managed frames their lines, where the store can.
void add_symbols(Profile& profile, symbols::SymbolStore& store);

// Makes each nameless address a function of its own, "module+0xOFFSET".
void show_addresses(Profile& profile);

} // namespace clrscope::profile
