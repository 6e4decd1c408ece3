#include "profile/category.h"

#include "base/short_text.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

namespace clrscope::profile {
namespace {

// .NET Framework has its assemblies, and their machine code, among the files of Windows.
bool is_of_windows(const Module& module) {
    const std::string path = to_lower(module.path);
    const std::string_view name = base_name(path);
    return contains(path, "/windows/") &&
           (contains(path, "/microsoft.net/framework") || name.starts_with("presentation") ||
            name.starts_with("windowsbase.") || name.starts_with("microsoft.") ||
            name.starts_with("uiautomation") || name.starts_with("smdiagnostics."));
}

// By name as well as by folder, since a self-contained program carries them beside its own.
// Other tools' files may have no modules.
bool is_framework(const Function& function, const Module& module) {
    return contains(module.path, "/shared/Microsoft.") || is_of_windows(module) ||
           symbols::has_framework_name(module.path.empty() ? function.name
                                                           : base_name(module.path));
}

// They are copied beside the tests, and no list of dependencies has them.
bool is_test_runner(const Module& module) {
    const std::string name = to_lower(base_name(module.path));
    return module.origin == symbols::Origin::Unknown &&
           std::ranges::any_of(std::array{"microsoft.visualstudio.testplatform.",
                                          "microsoft.testplatform.", "mstest.testadapter.",
                                          "nunit.engine.", "nunit3.testadapter.", "testcentric.",
                                          "testhost.", "xunit.runner."},
                               [&](const char* start) { return name.starts_with(start); });
}

} // namespace

std::optional<Category> own_category(const Profile& profile, const Function& function) {
    const Module& module = profile.modules[function.module];
    switch (module.kind == ModuleKind::Precompiled ? FunctionKind::Managed : function.kind) {
    case FunctionKind::Managed:
        if (module.origin != symbols::Origin::Project && is_framework(function, module)) {
            return Category::Framework;
        }
        return module.origin == symbols::Origin::Package || is_test_runner(module)
                   ? Category::Packages
                   : Category::User;
    case FunctionKind::Dynamic:
    case FunctionKind::Stub:
        return std::nullopt;
    default:
        break;
    }
    if (function.name.starts_with(kTypePrefix) || function.stands_for_missing_calls()) {
        return std::nullopt;
    }
    if (function.name.starts_with(kJitPrefix)) {
        return Category::Jit;
    }
    if (function.is_purpose() && function.name != kGcMarker) {
        return function.name == symbols::kAgentMarker ? Category::Agent : Category::Runtime;
    }
    if (function.name.starts_with(kGcMarker) || base_name(module.path).starts_with("libclrgc")) {
        return Category::Gc;
    }
    const std::string_view file = base_name(module.path);
    return file == "libclrjit.so" || file == "clrjit.dll" ? Category::Jit : Category::Native;
}

Category category_under(Category caller, std::optional<Category> own) {
    if (!own) {
        return is_of_program(caller) ? caller : Category::Framework;
    }
    const bool helper =
        *own == Category::Native && !is_of_program(caller) && caller != Category::Framework;
    return helper ? caller : *own;
}

} // namespace clrscope::profile
