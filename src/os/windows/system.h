#pragma once

// The API of Windows, and the ways between its handles and descriptors.

#include "base/fd.h"
#include "base/windows/api.h"
#include "base/windows/handle.h"
#include "base/windows/process_memory.h"
#include "os/process.h"

#include <string>

namespace clrscope::os {

std::wstring to_wide(std::string_view text);
std::string from_wide(std::wstring_view text);
// Absolute, and in a form that can be longer than 260 characters.
std::wstring wide_path(const std::string& path);

HANDLE handle_of(int fd);
// Empty, with errno set, for the result of a call that has failed.
Fd descriptor_for(HANDLE handle);
// From the last error of Windows. It returns false.
bool set_errno();

// Null if it cannot be made.
PSECURITY_DESCRIPTOR only_this_user();
// Other programs can still read, write, rename and remove it. A new one is for this user alone.
Fd open_path(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0);

// Of `memory_file`. It is written in place, since it goes when its descriptor is closed.
bool is_own_memory_file(const std::string& path);

struct Pipe {
    Pipe();

    Fd reading;
    Fd writing;
};

// Null if there is no such process, or its id has gone to another, or with errno set if that access
// is denied.
OwnedHandle open_process(const Process& process, DWORD access);

class ProcessMemory final : public Memory {
public:
    explicit ProcessMemory(const Process& process)
        : handle_(open_process(process, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ)) {}

    HANDLE handle() const { return handle_.handle(); }
    size_t read_some(Address address, std::span<uint8_t> out) override {
        return read_process_memory(handle(), address, out);
    }

private:
    OwnedHandle handle_;
};

// Has `Signals` tell that a child has ended.
void announce_end_of_child();

// What Linux has and Windows lacks. No command gets here.
[[noreturn]] void only_on_linux();

} // namespace clrscope::os
