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
        return is_framework(function, module) ? Category::Framework : Category::User;
    case FunctionKind::Dynamic:
    case FunctionKind::Stub:
        return std::nullopt;
    default:
        break;
    }
    if (function.name.starts_with(kTypePrefix) || function.stands_for_missing_calls()) {
        return std::nullopt;
    }
    if (function.name.starts_with(kTierPrefix)) {
        return Category::Jit;
    }
    if (function.name.starts_with(kGcMarker) || base_name(module.path).starts_with("libclrgc")) {
        return Category::Gc;
    }
    return base_name(module.path) == "libclrjit.so" ? Category::Jit : Category::Native;
}

Category category_under(Category caller, std::optional<Category> own) {
    if (!own) {
        return caller == Category::User ? Category::User : Category::Framework;
    }
    const bool helper =
        *own == Category::Native && (caller == Category::Gc || caller == Category::Jit);
    return helper ? caller : *own;
}

} // namespace clrscope::profile
