#pragma once

#include "agent/signal/sampler.h"

namespace clrscope::agent {

// Holds off unloads while the session's thread works with code or modules that it has come upon.
class UnloadHold {
public:
    explicit UnloadHold(Sampler& sampler) : sampler_(&sampler) { ++sampler.unfinished; }
    UnloadHold(const UnloadHold&) = delete;
    UnloadHold& operator=(const UnloadHold&) = delete;
    ~UnloadHold() { --sampler_->unfinished; }

private:
    Sampler* sampler_;
};

} // namespace clrscope::agent
