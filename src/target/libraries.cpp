#include "target/libraries.h"

#include "os/own_process.h"
#include "support/error.h"
#include "wire/protocol.h"

#include <filesystem>

namespace clrscope::target {

std::string find_library(std::string_view name) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path folder = os::own_folder();
    for (const fs::path& path : {folder / name, folder / CLRSCOPE_LIBRARY_FOLDER / name}) {
        if (fs::is_regular_file(path, error)) {
            return path.lexically_normal().string();
        }
    }
    fail("{} is neither in {} nor in {}. Build or install clrscope again.", name, folder.string(),
         (folder / CLRSCOPE_LIBRARY_FOLDER).lexically_normal().string());
}

std::string agent_path_to_load() {
    std::string path = find_agent_library();
    for (uint32_t version = 1; !kIsWindows && version < wire::kVersion; ++version) {
        path.insert(path.rfind('/'), "/.");
    }
    return path;
}

// From a tarball, the executable is the loader that has come with it.
std::string own_program() {
    std::error_code error;
    const std::filesystem::path folder = os::own_folder();
    return std::filesystem::exists(folder / "clrscope.bin", error)
               ? (folder / "../../bin/clrscope").string()
               : os::own_executable();
}

} // namespace clrscope::target
