#pragma once

#include "inspect/core_image.h"
#include "process/dump.h"

namespace clrscope::inspect {

bool is_minidump(const Fd& file);
// Only on Windows, whose DAC it needs.
std::unique_ptr<Image> open_minidump(Fd file, const std::string& path, const FileChoice& choice);
// What needs no DAC: the modules, the exception, and each thread's newest native frames.
process::Dump outline_minidump(Fd file, const std::string& path);

} // namespace clrscope::inspect
