#include "os/files.h"

#include "base/clock.h"
#include "os/own_process.h"
#include "os/windows/system.h"
#include "support/error.h"
#include "support/text.h"

#include <filesystem>
#include <mutex>

namespace clrscope::os {
namespace {

std::string random_name() {
    std::array<uint8_t, 8> bytes{};
    fill_with_random(bytes);
    return "clrscope-" + to_hex(bytes) + ".tmp";
}

std::string own_ending() {
    return fmt::format(".clrscope-{}", GetCurrentProcessId());
}

// Windows reads at an offset only by moving the file's position.
template <class Transfer>
DWORD transfer_at(const Fd& file, uint64_t offset, const Transfer& transfer) {
    static std::array<std::mutex, 16> mutexes;
    const std::lock_guard lock(mutexes[static_cast<size_t>(file.get()) % mutexes.size()]);
    HANDLE handle = handle_of(file.get());
    LARGE_INTEGER position{};
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    DWORD done = 0;
    if (offset > INT64_MAX || GetFileType(handle) != FILE_TYPE_DISK ||
        SetFilePointerEx(handle, {}, &position, FILE_CURRENT) == 0 ||
        transfer(handle, &done, &place) == 0) {
        return set_errno();
    }
    SetFilePointerEx(handle, position, nullptr, FILE_BEGIN);
    return done;
}

bool remove_on_close(const Fd& file, bool removes) {
    FILE_DISPOSITION_INFO info{removes};
    return SetFileInformationByHandle(handle_of(file.get()), FileDispositionInfo, &info,
                                      sizeof info) != 0;
}

// A file or a target may name any path, and Windows would send the user's credentials to a server
// that it names.
bool is_remote_or_device(std::string_view path) {
    return path.size() > 1 && contains("/\\", path.substr(0, 1)) &&
           contains("/\\?", path.substr(1, 1));
}

// Under a root, the folder C stands for that drive. Empty if the path leads nowhere.
std::string path_under(const Fd& root, std::string path) {
    if (!root) {
        return is_remote_or_device(path) ? "" : path;
    }
    std::erase(path, ':');
    const auto inside = std::filesystem::path("/" + path).lexically_normal().relative_path();
    return (path_through(root) / inside).string();
}

} // namespace

Fd open_regular_file(const std::string& path) {
    Fd file = open_path(path, GENERIC_READ, OPEN_EXISTING);
    return file && GetFileType(handle_of(file.get())) == FILE_TYPE_DISK ? std::move(file) : Fd();
}

Fd open_for_reading(const std::string& path) {
    return open_path(path, GENERIC_READ, OPEN_EXISTING);
}

Fd open_for_appending(const std::string& path) {
    return open_path(path, FILE_APPEND_DATA | SYNCHRONIZE, OPEN_ALWAYS);
}

Fd duplicate(const Fd& file) {
    // Children would inherit the handle that `dup` makes.
    HANDLE copy = nullptr;
    return file && DuplicateHandle(GetCurrentProcess(), handle_of(file.get()), GetCurrentProcess(),
                                   &copy, 0, FALSE, DUPLICATE_SAME_ACCESS) != 0
               ? descriptor_for(copy)
               : Fd();
}

size_t read_at(const Fd& file, uint64_t offset, std::span<uint8_t> out) {
    return transfer_at(file, offset, [&](HANDLE handle, DWORD* done, OVERLAPPED* place) {
        return ReadFile(handle, out.data(), std::min<size_t>(out.size(), INT32_MAX), done, place) !=
                   0 ||
               GetLastError() == ERROR_HANDLE_EOF;
    });
}

bool write_at(const Fd& file, uint64_t offset, Bytes bytes) {
    return transfer_at(file, offset, [&](HANDLE handle, DWORD* done, OVERLAPPED* place) {
               return WriteFile(handle, bytes.data(), bytes.size(), done, place);
           }) == bytes.size();
}

// Locks bar reading on Windows, so this one is past the end of any file.
bool lock_unless_taken(const Fd& file) {
    return LockFile(handle_of(file.get()), 0, INT32_MAX, 1, 0) != 0 ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

uint64_t time_of_change(const Fd& file) {
    constexpr uint64_t kTicksPerSecond = 10'000'000;
    constexpr uint64_t kSecondsTo1970 = 11'644'473'600;
    FILETIME time{};
    GetFileTime(handle_of(file.get()), nullptr, nullptr, &time);
    return elapsed(kSecondsTo1970, std::bit_cast<uint64_t>(time) / kTicksPerSecond);
}

uint64_t size_of(const Fd& file) {
    LARGE_INTEGER size{};
    return GetFileSizeEx(handle_of(file.get()), &size) != 0 ? size.QuadPart : 0;
}

// Windows keeps a temporary file in its cache for as long as there is room.
Fd memory_file(const char*) {
    std::error_code error;
    return open_path(
        (std::filesystem::temp_directory_path(error) / (random_name() + own_ending())).string(),
        GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
        FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

bool is_own_memory_file(const std::string& path) {
    return path.ends_with(own_ending());
}

DiskSpace disk_space(const Fd& file) {
    ULARGE_INTEGER free{};
    const std::wstring folder =
        to_wide(std::filesystem::path(path_through(file)).parent_path().string() + "\\");
    return {GetDiskFreeSpaceExW(folder.c_str(), &free, nullptr, nullptr) != 0
                ? std::optional(free.QuadPart)
                : std::nullopt};
}

FileRoot::FileRoot(const std::string& folder)
    : folder_(open_path(folder, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) {
    // An empty descriptor would stand for our own root. Any that is no folder will do.
    if (!folder_) {
        folder_ = memory_file("");
    }
}

Fd FileRoot::open_regular(const std::string& path) const {
    return open_regular_file(path_under(folder_, path));
}

std::vector<std::string> FileRoot::names_in(const std::string& folder) const {
    return os::names_in(path_under(folder_, folder));
}

std::string path_through(const Fd& file) {
    HANDLE handle = handle_of(file.get());
    std::wstring path(GetFinalPathNameByHandleW(handle, nullptr, 0, 0), L'\0');
    path.resize(GetFinalPathNameByHandleW(handle, path.data(), path.size(), 0));
    return from_wide(path);
}

ReplacementFile::ReplacementFile(std::string path, const std::string& folder)
    : path_(std::move(path)),
      temporary_(((folder.empty() ? std::filesystem::path(path_).parent_path() : folder.c_str()) /
                  random_name())
                     .string()),
      file_(open_path(temporary_, GENERIC_READ | GENERIC_WRITE | DELETE | WRITE_DAC, CREATE_NEW)) {
    if (!file_) {
        fail("cannot write {}: {}. Choose a folder that exists and that you can write to.", path_,
             errno_text());
    }
    has_name_ = !remove_on_close(file_, true);
}

ReplacementFile::~ReplacementFile() {
    if (has_name_) {
        DeleteFileW(wide_path(temporary_).c_str());
    }
}

void ReplacementFile::commit() {
    has_name_ = has_name_ || remove_on_close(file_, false);
    const std::wstring name = wide_path(path_);
    std::vector<uint8_t> bytes(sizeof(FILE_RENAME_INFO) + name.size() * sizeof(wchar_t));
    auto* renaming = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
    renaming->ReplaceIfExists = TRUE;
    renaming->FileNameLength = name.size() * sizeof(wchar_t);
    std::memcpy(&bytes[offsetof(FILE_RENAME_INFO, FileName)], name.data(),
                renaming->FileNameLength);
    if (SetFileInformationByHandle(handle_of(file_.get()), FileRenameInfo, renaming,
                                   bytes.size()) == 0) {
        set_errno();
        fail("cannot write {}: {}. Close the program that has it open, or choose another name.",
             path_, errno_text());
    }
    has_name_ = false;
    file_.reset();
}

} // namespace clrscope::os
