#pragma once

// What both the agent and clrscope ask Windows about processes and threads.

#include "base/short_text.h"
#include "base/windows/api.h"
#include "base/windows/handle.h"

#include <array>
#include <bit>
#include <tlhelp32.h>

namespace clrscope {

// Of a process or a thread, in units of 100 ns. All are zero if they cannot be read.
struct Times {
    static constexpr Nanos kUnit = 100;

    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t kernel = 0;
    uint64_t user = 0;

    static Times of_process(HANDLE process) { return read(GetProcessTimes, process); }
    static Times of_thread(HANDLE thread) { return read(GetThreadTimes, thread); }

    Nanos cpu() const { return (kernel + user) * kUnit; }

private:
    static Times read(decltype(&GetThreadTimes) get, HANDLE handle) {
        std::array<FILETIME, 4> times{};
        return get(handle, &times[0], &times[1], &times[2], &times[3]) != 0
                   ? std::bit_cast<Times>(times)
                   : Times{};
    }
};

// A record of a process's token that starts with a pointer to a SID.
class Identity {
public:
    Identity(HANDLE process, TOKEN_INFORMATION_CLASS kind) {
        HANDLE opened = nullptr;
        OpenProcessToken(process, TOKEN_QUERY, &opened);
        const OwnedHandle token(opened);
        if (DWORD size = 0;
            GetTokenInformation(opened, kind, record_.data(), sizeof record_, &size) == 0) {
            record_[0] = nullptr;
        }
    }
    Identity(const Identity&) = delete;
    Identity& operator=(const Identity&) = delete;

    // Null if it cannot be read.
    PSID sid() const { return record_[0]; }

private:
    std::array<void*, 16> record_{};
};

// False if the system gives no list.
template <class Visit> bool for_each_thread_of(DWORD pid, const Visit& visit) {
    const OwnedHandle list(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
    THREADENTRY32 entry{};
    entry.dwSize = sizeof entry;
    for (BOOL more = Thread32First(list.handle(), &entry); more != 0;
         more = Thread32Next(list.handle(), &entry)) {
        if (entry.th32OwnerProcessID == pid) {
            visit(static_cast<int>(entry.th32ThreadID));
        }
    }
    return static_cast<bool>(list);
}

// Windows 10 1607 has the functions for the names of threads only there. It takes the loader's
// lock.
template <class Function> Function* from_kernel_base(const char* name) {
    return reinterpret_cast<Function*>(
        reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), name)));
}

using NameReader = HRESULT(HANDLE, wchar_t**);

inline NameReader* find_name_reader() {
    return from_kernel_base<NameReader>("GetThreadDescription");
}

// Appends nothing if `read` is null.
template <size_t Size>
void append_thread_name(NameReader* read, HANDLE thread, ShortText<Size>& name) {
    if (wchar_t* text = nullptr; read != nullptr && SUCCEEDED(read(thread, &text))) {
        name.append_utf16(reinterpret_cast<const char16_t*>(text));
        LocalFree(text);
    }
}

} // namespace clrscope
