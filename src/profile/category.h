#pragma once

#include "profile/profile.h"

#include <array>
#include <optional>

namespace clrscope::profile {

enum class Category : uint8_t { User, Framework, Gc, Jit, Native, Packages, Runtime, Agent };
constexpr std::array<std::string_view, 8> kCategoryNames{
    "user", "framework", "gc", "jit", "native", "packages", "runtime", "clrscope"};

// What comes with the program, and not with .NET.
constexpr bool is_of_program(std::optional<Category> category) {
    return category == Category::User || category == Category::Packages;
}

// What a function is by itself. Nothing for dynamic methods, stubs and types, which belong to their
// caller.
std::optional<Category> own_category(const Profile& profile, const Function& function);

// What the time in a frame counts as, given what its caller's does. Native code under the
// collector, the JIT or a purpose of the runtime works for them, until managed code runs again.
Category category_under(Category caller, std::optional<Category> own);

} // namespace clrscope::profile
