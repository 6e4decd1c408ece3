#include "profile/category.h"

#include "base/short_text.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

namespace clrscope::profile {
namespace {

// By name as well as by folder, since a self-contained program carries them beside its own.
// Other tools' files may have no modules.
bool is_framework(const Function& function, const Module& module) {
    return contains(module.path, "/shared/Microsoft.") ||
           symbols::has_framework_name(module.path.empty() ? function.name
                                                           : base_name(module.path));
}

} // namespace

std::optional<Category> own_category(const Profile& profile, const Function& function) {
    const Module& module = profile.modules[function.module];
    switch (function.kind) {
    case FunctionKind::Managed:
        if (module.origin != symbols::Origin::Project && is_framework(function, module)) {
            return Category::Framework;
        }
        return module.origin == symbols::Origin::Package ? Category::Packages : Category::User;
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
    return base_name(module.path) == "libclrjit.so" ? Category::Jit : Category::Native;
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
