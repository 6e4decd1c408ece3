#include "capture/agent_library.h"

#include "support/error.h"

#include <filesystem>

namespace clrscope::capture {

std::string find_agent_library() {
    namespace fs = std::filesystem;
    constexpr std::string_view kName = "libclrscope_agent.so";
    std::error_code error;
    const fs::path folder = fs::read_symlink("/proc/self/exe", error).parent_path();
    for (const fs::path& path : {folder / kName, folder / CLRSCOPE_LIBRARY_FOLDER / kName}) {
        if (fs::is_regular_file(path, error)) {
            return path.lexically_normal();
        }
    }
    fail("{} is neither in {} nor in {}. Build or install clrscope again.", kName, folder.string(),
         (folder / CLRSCOPE_LIBRARY_FOLDER).lexically_normal().string());
}

} // namespace clrscope::capture
