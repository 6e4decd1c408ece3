#pragma once

#include "profile/profile.h"

#include <array>
#include <optional>

namespace clrscope::profile {

enum class Category : uint8_t { User, Framework, Gc, Jit, Native };
constexpr std::array<std::string_view, 5> kCategoryNames{"user", "framework", "gc", "jit",
                                                         "native"};

// What a function is by itself. Nothing for dynamic methods, stubs and types, which belong to their
// caller.
std::optional<Category> own_category(const Profile& profile, const Function& function);

// What the time in a frame counts as, given what its caller's does. Native code under the
// collector or the JIT works for them, until managed code runs again.
Category category_under(Category caller, std::optional<Category> own);

} // namespace clrscope::profile
