#pragma once

// The API of Windows, and the ways between its handles and descriptors.

#include "base/fd.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <memory>
#include <string>

namespace clrscope::os {

using Handle = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;

std::wstring to_wide(std::string_view text);
std::string from_wide(std::wstring_view text);
// Absolute, and in a form that can be longer than 260 characters.
std::wstring wide_path(const std::string& path);

HANDLE handle_of(int fd);
// Empty, with errno set, for the result of a call that has failed.
Fd descriptor_for(HANDLE handle);
// From the last error of Windows. It returns false.
bool set_errno();

// Other programs can still read, write, rename and remove it. A new one is for this user alone.
Fd open_path(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0);

struct Pipe {
    Pipe();

    Fd reading;
    Fd writing;
};

[[noreturn]] void refuse_processes();

} // namespace clrscope::os
