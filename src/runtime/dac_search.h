#pragma once

#include "base/processor.h"
#include "os/files.h"
#include "runtime/build_identity.h"

#include <filesystem>

namespace clrscope::runtime {

namespace fs = std::filesystem;

constexpr std::string_view kRuntimeLibrary = "libcoreclr.so";

// What the user has said about where the files of a dump are.
struct FileChoice {
    std::string runtime;
    std::string sysroot;
};

// The links in it stay inside its root, which must outlive this.
struct RootedFolder {
    const os::FileRoot* root = nullptr; // null for our own
    std::string path;
};

struct RuntimeFiles {
    RootedFolder folder;
    Fd dac;
    std::string version;
};

// The path of a mapping, without the kernel's remark that its file has gone.
std::string without_deleted(const std::string& path);
Fd open_in(const RootedFolder& folder, std::string_view name);

// Fails for a version that is known and not supported.
void check_supported(const std::string& version);

// The folders of the runtimes under one root, and of all that are installed here.
void add_installation(const fs::path& root, std::vector<fs::path>& out);
std::vector<fs::path> installed_runtimes();

// The files of the very build of the runtime that lies at `base`, and that was loaded from
// `mapped_path`. Its DAC is code, so that path counts only inside `own_root`, which the user chose
// as a process or a sysroot. Otherwise it is `chosen_folder`, or else an installation of .NET.
// With a `base` of zero, `memory` is the file and not a loaded image.
RuntimeFiles find_runtime(Memory& memory, Address base, const std::string& mapped_path,
                          const std::string& chosen_folder, const os::FileRoot* own_root,
                          bool is_running = false);

} // namespace clrscope::runtime
