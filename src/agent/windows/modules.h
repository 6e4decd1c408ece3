#pragma once

#include "base/windows/api.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

inline std::u16string_view units_of(std::wstring_view text) {
    return {reinterpret_cast<const char16_t*>(text.data()), text.size()};
}

template <size_t Capacity> void append_module_path(Address base, ShortText<Capacity>& path) {
    std::array<wchar_t, Capacity> wide{};
    path.append_utf16(units_of(
        {wide.data(), GetModuleFileNameW(pointer_to<HINSTANCE__>(base), wide.data(), Capacity)}));
}

} // namespace clrscope::agent
