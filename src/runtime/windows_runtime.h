#pragma once

// The runtime in a dump from Windows.

#include "formats/minidump.h"

namespace clrscope::runtime {

struct WindowsRuntime {
    Address base = 0;
    std::string version;
    Fd dac;
};

// Empty if it does not tell.
std::string windows_runtime_version(formats::Minidump& dump);

// The DAC is code, so it comes only from `chosen_folder` or from an installation of .NET.
// `known_lack` is for messages.
WindowsRuntime find_windows_runtime(formats::Minidump& dump, const std::string& chosen_folder,
                                    const std::string& known_lack);

} // namespace clrscope::runtime
