#pragma once

#include "inspect/image.h"
#include "inspect/runtime_files.h"

namespace clrscope::inspect {

std::unique_ptr<Image> open_core(Fd file, const std::string& path, const FileChoice& choice);

} // namespace clrscope::inspect
