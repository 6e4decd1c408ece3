#pragma once

#include "runtime/dac_search.h"
#include "runtime/image.h"

namespace clrscope::inspect {

using namespace runtime;

std::unique_ptr<Image> open_core(Fd file, const std::string& path, const FileChoice& choice);

} // namespace clrscope::inspect
