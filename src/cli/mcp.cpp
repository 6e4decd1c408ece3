#include "cli/commands.h"
#include "os/own_process.h"
#include "serve/mcp/session.h"
#include "version.h"

#include <filesystem>

namespace clrscope::cli {

Action mcp_command(Options options) {
    const auto settings = std::make_shared<serve::mcp::Settings>();
    options.text(
        {"--folder", "DIR", "Where recordings and snapshots go (default: ~/.cache/clrscope/mcp)"},
        settings->folder);
    options.flag("--values", settings->shows_values,
                 "Let answers have strings and fields from the heap, secrets and all");
    options.folder({"--runtime", "DIR", "A directory with the runtime builds that core dumps need"},
                   settings->runtime);
    return [settings] {
        const std::string folder =
            settings->folder.empty() ? os::cache_folder("mcp") : settings->folder;
        settings->folder = std::filesystem::absolute(folder).string();
        settings->version = kVersion;
        serve::mcp::serve(*settings);
        return 0;
    };
}

} // namespace clrscope::cli
