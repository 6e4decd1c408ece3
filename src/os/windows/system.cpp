#include "os/windows/system.h"

#include "base/windows/queries.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <sddl.h>

#include <bit>

namespace clrscope::os {
namespace {

PSECURITY_DESCRIPTOR make_only_this_user() {
    const Identity user(GetCurrentProcess(), TokenUser);
    char* id = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (user.sid() != nullptr && ConvertSidToStringSidA(user.sid(), &id) != 0) {
        ConvertStringSecurityDescriptorToSecurityDescriptorA(
            fmt::format("D:P(A;;FA;;;{})", id).c_str(), SDDL_REVISION_1, &descriptor, nullptr);
    }
    LocalFree(id);
    return descriptor;
}

} // namespace

PSECURITY_DESCRIPTOR only_this_user() {
    static PSECURITY_DESCRIPTOR descriptor = make_only_this_user();
    return descriptor;
}

std::wstring to_wide(std::string_view text) {
    std::wstring wide(text.size(), L'\0');
    const int size = static_cast<int>(text.size());
    wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
    return wide;
}

std::string from_wide(std::wstring_view text) {
    return to_utf8({reinterpret_cast<const char16_t*>(text.data()), text.size()});
}

std::wstring wide_path(const std::string& path) {
    const std::wstring given = to_wide(path);
    std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
    full.resize(GetFullPathNameW(given.c_str(), full.size(), full.data(), nullptr));
    return full.size() < MAX_PATH || full.starts_with(LR"(\\?\)") ? full
           : full.starts_with(LR"(\\)")                           ? LR"(\\?\UNC)" + full.substr(1)
                                                                  : LR"(\\?\)" + full;
}

HANDLE handle_of(int fd) {
    return fd < 0 ? INVALID_HANDLE_VALUE : reinterpret_cast<HANDLE>(_get_osfhandle(fd));
}

Fd descriptor_for(HANDLE handle) {
    if (handle == INVALID_HANDLE_VALUE) {
        set_errno();
        return {};
    }
    Fd file(_open_osfhandle(reinterpret_cast<intptr_t>(handle), _O_BINARY | _O_NOINHERIT));
    if (!file) {
        CloseHandle(handle);
    }
    return file;
}

bool set_errno() {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        errno = ENOENT;
        break;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        errno = EACCES;
        break;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        errno = EBUSY;
        break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        errno = ENOSPC;
        break;
    case ERROR_INVALID_NAME:
        errno = EINVAL;
        break;
    default:
        errno = EIO;
    }
    return false;
}

Fd open_path(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
    static SECURITY_ATTRIBUTES security{sizeof security, only_this_user(), FALSE};
    return descriptor_for(CreateFileW(wide_path(path).c_str(), access,
                                      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                      &security, disposition, flags, nullptr));
}

Pipe::Pipe() {
    constexpr unsigned kSize = 65'536;
    std::array<int, 2> ends{};
    if (_pipe(ends.data(), kSize, _O_BINARY | _O_NOINHERIT) != 0) {
        fail("cannot make a pipe: {}.", errno_text());
    }
    reading.reset(ends[0]);
    writing.reset(ends[1]);
}

} // namespace clrscope::os

int is_console(int fd) {
    DWORD mode = 0;
    return GetConsoleMode(clrscope::os::handle_of(fd), &mode);
}

// std::filesystem widens its paths with mbrtowc, and that of msvcrt has no UTF-8. The linker puts
// this in its place. Of a pair of surrogates, the first takes three bytes and the second one.
extern "C" size_t __wrap_mbrtowc(wchar_t* out, const char* bytes, size_t size, mbstate_t* state) {
    const auto lead = static_cast<uint8_t>(bytes[0]);
    const size_t length = std::min<size_t>(std::max(std::countl_one(lead), 1), size);
    const std::wstring wide = *state != 0 ? std::wstring(1, static_cast<wchar_t>(*state))
                                          : clrscope::os::to_wide({bytes, length});
    const bool starts_pair = wide.size() == 2 && length == 4 && IS_HIGH_SURROGATE(wide[0]);
    *out = wide[0];
    const bool ends_pair = std::exchange(*state, starts_pair ? wide[1] : 0) != 0;
    return ends_pair ? 1 : starts_pair ? 3 : length;
}
