#pragma once

// The DAC as a library of this system.

#include "runtime/image.h"

namespace clrscope::runtime {

// Changes the bytes of a Linux DAC so that it loads here, and loads what it needs.
void adapt_dac(std::string& library);

// In a worker. Returns the address of this function of it, or null. Throws if it does not load.
void* load_dac(const Image& image, const char* function);

} // namespace clrscope::runtime
