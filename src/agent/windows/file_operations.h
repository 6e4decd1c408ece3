#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// On Windows the class library calls the system without a table of imports in between, so there is
// nothing to hook. clrscope says so.
class FileOperations final : public Feature {
public:
    explicit FileOperations(const FeatureContext&) {}
};

} // namespace clrscope::agent
