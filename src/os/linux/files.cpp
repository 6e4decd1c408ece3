#include "os/files.h"

#include "base/system_calls.h"
#include "os/linux/confined_path.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <random>
#include <sys/eventfd.h>

namespace clrscope::os {
namespace {

// Callers take a file that does not open for one that is not there.
Fd noting_shortage(Fd file) {
    static std::atomic<bool> is_noted;
    if (const int cause = errno;
        !file && (cause == EMFILE || cause == ENFILE) && !is_noted.exchange(true)) {
        print_note("too few file descriptors: some files cannot be opened, so names and lines may "
                   "be missing. Raise the limit with `ulimit -n`.");
        errno = cause;
    }
    return file;
}

} // namespace

Fd open_regular_file(const std::string& path) {
    return FileRoot().open_regular(path);
}

Fd open_for_reading(const std::string& path) {
    return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Fd open_for_appending(const std::string& path) {
    return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

Fd duplicate(const Fd& file) {
    return Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

size_t read_at(const Fd& file, uint64_t offset, std::span<uint8_t> out) {
    const ssize_t got = pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset));
    return static_cast<size_t>(std::max<ssize_t>(got, 0));
}

bool write_at(const Fd& file, uint64_t offset, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t done =
            pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (done <= 0) {
            return false;
        }
        offset += static_cast<uint64_t>(done);
        bytes = bytes.subspan(static_cast<size_t>(done));
    }
    return true;
}

bool lock_unless_taken(const Fd& file) {
    return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

uint64_t time_of_change(const Fd& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 ? static_cast<uint64_t>(status.st_mtim.tv_sec) : 0;
}

uint64_t size_of(const Fd& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 ? static_cast<uint64_t>(status.st_size) : 0;
}

std::string link_text(const std::string& path) {
    std::error_code error;
    return std::filesystem::read_symlink(path, error);
}

Fd memory_file(const char* label) {
    return make_memory_file(label);
}

std::shared_ptr<const void> map_shared(const Fd& file, size_t size) {
    void* mapped = size_of(file) >= size ? mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0)
                                         : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        return nullptr;
    }
    return {mapped, [size](void* start) { munmap(start, size); }};
}

DiskSpace disk_space(const Fd& file) {
    struct statfs disk{};
    fstatfs(file.get(), &disk);
    return {disk.f_blocks != 0 ? std::optional(disk.f_bavail * static_cast<uint64_t>(disk.f_frsize))
                               : std::nullopt,
            disk.f_type == TMPFS_MAGIC};
}

FileRoot::FileRoot(const std::string& folder)
    : folder_(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    // An empty descriptor would stand for our own root. Any that is no folder will do.
    if (!folder_) {
        folder_.reset(eventfd(0, EFD_CLOEXEC));
    }
    if (!folder_) {
        fail("cannot open {}: {}. Raise the limit on open files with `ulimit -n`.", folder,
             errno_text());
    }
}

Fd FileRoot::open(const std::string& path, int flags) const {
    if (!folder_) {
        return noting_shortage(Fd(::open(path.c_str(), flags | O_CLOEXEC)));
    }
    const open_how how{static_cast<uint64_t>(flags | O_CLOEXEC), 0, RESOLVE_IN_ROOT};
    Fd file(static_cast<int>(syscall(SYS_openat2, folder_.get(), path.c_str(), &how, sizeof how)));
    // The kernel may lack the call, a seccomp filter may refuse it with any error, also ENOENT, and
    // a rename anywhere on the machine makes it give up. So no failure is final.
    return file ? std::move(file) : noting_shortage(open_confined(folder_, path, flags));
}

Fd FileRoot::open_regular(const std::string& path) const {
    const Fd place = open(path, O_PATH);
    struct stat status{};
    if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return {};
    }
    return noting_shortage(Fd(::open(path_through(place).c_str(), O_RDONLY | O_CLOEXEC)));
}

std::vector<std::string> FileRoot::names_in(const std::string& folder) const {
    const Fd opened = open(folder + "/", O_RDONLY | O_DIRECTORY);
    return opened ? os::names_in(path_through(opened)) : std::vector<std::string>();
}

std::string path_through(const Fd& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
}

ReplacementFile::ReplacementFile(std::string path, const std::string& folder)
    : path_(std::move(path)), temporary_((folder.empty() ? path_ : folder + "/") + ".XXXXXX") {
    const auto parent = std::filesystem::path(temporary_).parent_path() / ".";
    file_.reset(::open(parent.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file_) {
        file_.reset(mkostemp(temporary_.data(), O_CLOEXEC));
        has_name_ = static_cast<bool>(file_);
    }
    if (!file_) {
        fail("cannot write {}: {}. Choose a folder that exists and that you can write to.", path_,
             errno_text());
    }
}

ReplacementFile::~ReplacementFile() {
    if (has_name_) {
        unlink(temporary_.c_str());
    }
}

void ReplacementFile::commit() {
    if (!has_name_) {
        temporary_ += fmt::format("{:x}", std::random_device()());
        has_name_ = linkat(AT_FDCWD, path_through(file_).c_str(), AT_FDCWD, temporary_.c_str(),
                           AT_SYMLINK_FOLLOW) == 0;
    }
    if (!has_name_ || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
        fail("cannot write {}: {}. Choose another name.", path_, errno_text());
    }
    has_name_ = false;
    file_.reset();
}

} // namespace clrscope::os
