// Where .NET is installed on this machine.

#include "runtime/dac_search.h"
#include "support/environment.h"
#include "support/text.h"

namespace clrscope::runtime {
namespace {

void add_children(const fs::path& parent, const fs::path& below, std::vector<fs::path>& out) {
    for (const std::string& name : os::names_in(parent)) {
        out.push_back(parent / name / below);
    }
}

} // namespace

void add_installation(const fs::path& root, std::vector<fs::path>& out) {
    add_children(root / "shared/Microsoft.NETCore.App", "", out);
}

std::vector<fs::path> installed_runtimes() {
    const std::string home = own_variable("HOME").value_or("");
    std::vector<std::string> roots{
        own_variable("DOTNET_ROOT").value_or(""),
        own_variable(kIsArm64 ? "DOTNET_ROOT_ARM64" : "DOTNET_ROOT_X64").value_or(""),
        "/usr/share/dotnet",
        "/usr/lib/dotnet",
        "/usr/lib64/dotnet",
        "/usr/local/share/dotnet",
        "/opt/dotnet",
        home + "/.dotnet"};
    const std::string processor(kProcessor.in_dotnet);
    for (const std::string& ending : {"_" + processor, std::string()}) {
        const std::string text =
            os::read_file("/etc/dotnet/install_location" + ending).value_or("");
        roots.push_back(text.substr(0, text.find('\n')));
    }
    for (const std::string& folder : split(own_variable("PATH").value_or(""), ':')) {
        std::error_code error;
        if (folder.starts_with('/')) {
            roots.push_back(fs::canonical(folder + "/dotnet", error).parent_path());
        }
    }
    std::vector<fs::path> folders;
    for (const std::string& root : roots) {
        if (!root.empty()) {
            add_installation(root, folders);
        }
    }
    // Self-contained programs are built from these.
    const std::string packages = own_variable("NUGET_PACKAGES").value_or("");
    for (const std::string& platform : {"linux-" + processor, "linux-musl-" + processor}) {
        add_children(fs::path(packages.empty() ? home + "/.nuget/packages" : packages) /
                         ("microsoft.netcore.app.runtime." + platform),
                     "runtimes/" + platform + "/native", folders);
    }
    return folders;
}

} // namespace clrscope::runtime
