#pragma once

// The test methods of an assembly, as xUnit, NUnit and MSTest mark them.

#include "base/vec.h"
#include "clr/metadata.h"

namespace clrscope::clr {

struct TestMethod {
    uint32_t method = 0;
    uint32_t move_next = 0; // of its state machine, if it has one
};

// Whether an attribute with this name, without its namespace, makes its method a test. Other
// libraries derive their own, such as SkippableFact, and name them after their base.
bool is_test_attribute(std::string_view name);

// Finds none in an assembly that refers to no test framework.
void find_test_methods(Memory& memory, const Metadata& metadata, Vec<TestMethod>& out);

} // namespace clrscope::clr
