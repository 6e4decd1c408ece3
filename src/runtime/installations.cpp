// Where .NET is installed on this machine.

#include "base/system.h"
#include "runtime/dac_search.h"
#include "support/environment.h"
#include "support/text.h"

namespace clrscope::runtime {
namespace {

void add_children(const fs::path& parent, const fs::path& below, std::vector<fs::path>& out) {
    for (const std::string& name : os::names_in(parent.string())) {
        out.push_back(parent / name / below);
    }
}

std::vector<std::string> usual_roots_on_linux(const std::string& processor) {
    std::vector<std::string> roots{"/usr/share/dotnet", "/usr/lib/dotnet", "/usr/lib64/dotnet",
                                   "/usr/local/share/dotnet", "/opt/dotnet"};
    for (const std::string& ending : {"_" + processor, std::string()}) {
        const std::string text =
            os::read_file("/etc/dotnet/install_location" + ending).value_or("");
        roots.push_back(text.substr(0, text.find('\n')));
    }
    return roots;
}

} // namespace

void add_installation(const fs::path& root, std::vector<fs::path>& out) {
    add_children(root / "shared/Microsoft.NETCore.App", "", out);
}

std::vector<fs::path> installed_runtimes() {
    const auto variable = [](const char* name) { return own_variable(name).value_or(""); };
    const std::string home = variable(kIsWindows ? "USERPROFILE" : "HOME");
    const std::string processor(kProcessor.in_dotnet);
    std::vector<std::string> roots{variable("DOTNET_ROOT"),
                                   variable(kIsArm64 ? "DOTNET_ROOT_ARM64" : "DOTNET_ROOT_X64")};
    std::ranges::copy(kIsWindows ? std::vector{variable("ProgramFiles") + "/dotnet",
                                               variable("LOCALAPPDATA") + "/Microsoft/dotnet"}
                                 : usual_roots_on_linux(processor),
                      std::back_inserter(roots));
    roots.push_back(home + "/.dotnet");
    for (const std::string& folder : split(variable("PATH"), kIsWindows ? ';' : ':')) {
        if (std::error_code error; fs::path(folder).is_absolute()) {
            roots.push_back(fs::canonical(folder + (kIsWindows ? "/dotnet.exe" : "/dotnet"), error)
                                .parent_path()
                                .string());
        }
    }
    std::vector<fs::path> folders;
    for (const std::string& root : roots) {
        if (!root.empty()) {
            add_installation(root, folders);
        }
    }
    // Self-contained programs are built from these.
    const std::string packages = variable("NUGET_PACKAGES");
    for (const std::string& system : split(kIsWindows ? "win-" : "linux- linux-musl-", ' ')) {
        const std::string platform = system + processor;
        add_children(fs::path(packages.empty() ? home + "/.nuget/packages" : packages) /
                         ("microsoft.netcore.app.runtime." + platform),
                     "runtimes/" + platform + "/native", folders);
    }
    return folders;
}

} // namespace clrscope::runtime
