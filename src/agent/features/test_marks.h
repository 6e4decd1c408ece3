#pragma once

// Has test methods compiled with code that names them: see clr::TestBody. It stays for good.

#include "clr/rejit.h"

namespace clrscope::agent::test_marks {

// For a module none of whose code has run. Returns how many tests it has.
size_t put_into(clr::ProfilerInfo runtime, clr::ModuleId module);
// Of all modules so far: those that do not get that code.
uint64_t failures();

// Answers GetReJITParameters. False if the method is no test.
bool give_body(clr::ModuleId module, clr::Token method, clr::ComPointer control);

} // namespace clrscope::agent::test_marks
