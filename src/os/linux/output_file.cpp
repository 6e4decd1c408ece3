#include "os/output_file.h"

#include "support/environment.h"
#include "support/error.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

namespace clrscope::os {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

bool is_own_descriptor(const fs::path& path) {
    std::error_code error;
    const fs::path folder = fs::canonical(path.parent_path(), error);
    return !error && folder == fs::canonical("/proc/self/fd", error);
}

// Its last name is no link, or is that of a descriptor. Nothing need be there.
fs::path follow_links(fs::path path) {
    constexpr int kLongestChain = 40;
    std::error_code error;
    for (int step = 0;
         step < kLongestChain && fs::is_symlink(path, error) && !is_own_descriptor(path); ++step) {
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return path;
}

bool is_plain_file(const Fd& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

mode_t usual_mode() {
    const mode_t mask = umask(S_IRWXG | S_IRWXO);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

} // namespace

OutputFile::OutputFile(std::string path, Kind kind) : path_(std::move(path)), kind_(kind) {
    // A limit on the size of files then makes a write fail, which can be explained.
    sigset_t too_large;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, nullptr);
    // This also applies the kernel's rules for links in folders such as /tmp.
    struct stat status{};
    const bool exists = stat(path_.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) {
        reject(errno_text());
    }
    if (exists && kind == Dump && !S_ISREG(status.st_mode)) {
        reject("it is not a plain file");
    }
    const fs::path place = follow_links(path_);
    if (exists && is_own_descriptor(place)) {
        // Opening it anew would lose its position, and what `>>` has kept.
        open_stream(Fd(fcntl(std::stoi(place.filename()), F_DUPFD_CLOEXEC, 0)));
    } else if (exists && !S_ISREG(status.st_mode)) {
        open_stream(Fd(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)));
    } else {
        existing_.reset(exists ? open(path_.c_str(), O_WRONLY | O_CLOEXEC) : -1);
        if (exists && !existing_) {
            reject(errno_text());
        }
        place_ = place;
        check_not_in_use();
        has_lock_ = kind == Recording && flock(existing_.get(), LOCK_EX | LOCK_NB) == 0;
        open_replacement();
    }
    if (kind != Export && is_plain_file(file_)) {
        fchmod(file_.get(), kOwnerOnly);
    } else if (replacement_) {
        static_cast<void>(exists && fchown(file_.get(), status.st_uid, status.st_gid) == 0);
        fchmod(file_.get(), exists ? status.st_mode & ACCESSPERMS : usual_mode());
    }
}

void OutputFile::open_stream(Fd stream) {
    if (!stream) {
        reject(errno_text());
    }
    if ((fcntl(stream.get(), F_GETFL) & O_ACCMODE) == O_RDONLY) {
        reject("it is not open for writing");
    }
    if (kind_ == Dump) {
        existing_ = std::move(stream);
        open_replacement();
    } else {
        file_ = std::move(stream);
    }
}

void OutputFile::open_replacement() {
    std::error_code error;
    const fs::path place = place_.empty() ? fs::canonical(path_, error) : fs::path(place_);
    try {
        replacement_.emplace(place, place.parent_path() / ".");
        is_beside_ = !place_.empty();
    } catch (const Error&) {
        if (!existing_) {
            throw;
        }
        // One may write to a file in a folder that one cannot write to.
        replacement_.emplace(path_, temporary_folder(own_variable("TMPDIR")));
    }
    file_.reset(fcntl(replacement_->file().get(), F_DUPFD_CLOEXEC, 0));
}

void OutputFile::commit() {
    if (!replacement_) {
        return;
    }
    check_not_in_use();
    // Some file systems tell of a full disk only now.
    if (existing_ && kind_ != Recording && fdatasync(file_.get()) != 0 && errno != EINVAL) {
        reject(errno_text());
    }
    try {
        if (is_beside_) {
            replacement_->commit();
        }
    } catch (const Error&) {
        // A file that is mounted into a container cannot be renamed over, nor another user's in a
        // sticky folder.
        if (std::error_code error; !fs::equivalent(path_through(existing_), place_, error)) {
            throw;
        }
        is_beside_ = false;
    }
    if (!is_beside_) {
        write_over_existing();
    }
    replacement_.reset();
    existing_.reset();
}

void OutputFile::write_over_existing() {
    const int target = existing_.get();
    if (kind_ != Export) {
        fchmod(target, kOwnerOnly);
    }
    // The room is taken first, so that a full disk leaves the old contents.
    const auto size = static_cast<off_t>(size_of(file_));
    const bool is_file = !place_.empty();
    if ((is_file && fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
         (errno == ENOSPC || errno == EDQUOT)) ||
        !copy_contents(file_, existing_) || (is_file && ftruncate(target, size) != 0) ||
        dup3(target, file_.get(), O_CLOEXEC) < 0) {
        reject(errno_text());
    }
}

bool OutputFile::shares(int stream) const {
    struct stat own{};
    struct stat other{};
    return fstat(file_.get(), &own) == 0 && fstat(stream, &other) == 0 && !S_ISCHR(own.st_mode) &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

// A recorder keeps its file locked.
void OutputFile::check_not_in_use() const {
    const Fd there = open_regular_file(place_);
    if (std::error_code error;
        has_lock_ && fs::equivalent(path_through(existing_), place_, error)) {
        return;
    }
    if (there && flock(there.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        fail("another clrscope is recording into {}. Choose another file with -o.", path_);
    }
}

void OutputFile::reject(const std::string& cause) const {
    fail("cannot write {}: {}. Choose another place with -o.", path_, cause);
}

// createdump has done so.
bool keep_to_own_user(const std::string&) {
    return true;
}

} // namespace clrscope::os
