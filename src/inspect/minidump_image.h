#pragma once

#include "formats/minidump_writer.h"
#include "inspect/core_image.h"
#include "process/dump.h"

namespace clrscope::inspect {

bool is_minidump(const Fd& file);
// Only on Windows, whose DAC it needs.
std::unique_ptr<Image> open_minidump(Fd file, const std::string& path, const FileChoice& choice);
// Of a Windows process that stands still, whose image has its memory and its threads.
formats::MinidumpContents contents_of(const os::Process& target, const Image& image);
// Adds the rest to such an image, as a dump would tell it.
void describe_windows_process(const os::Process& target, const std::string& runtime_folder,
                              Image& image);
// What needs no DAC: the modules, the exception, and each thread's newest native frames.
process::Dump outline_minidump(Fd file, const std::string& path);

} // namespace clrscope::inspect
