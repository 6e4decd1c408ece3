#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

class NativeMemory final : public Feature {
public:
    explicit NativeMemory(const FeatureContext&) {}

    std::string_view claim() override {
        return "--nativemem does not work on Windows\nRecord without it";
    }
};

} // namespace clrscope::agent
