#pragma once

#include "formats/profile_builder.h"

namespace clrscope::formats {

// A function from the text that another tool shows for it. Methods in the spellings of
// dotnet-trace, "App!Shop.Cart.Add(int32)", and of perf maps, "void [App]
// Shop.Cart::Add(int32)[Tier0]", get the names that they have in a recording. Any other text stays
// as it is.
profile::Function function_from_text(ProfileBuilder& builder, std::string_view text,
                                     const std::string& module_path = "");

} // namespace clrscope::formats
