#include "capture/recording_file.h"

#include "support/error.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace clrscope::capture {
namespace {

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

bool is_regular(const Fd& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

} // namespace

RecordingFile::RecordingFile(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kOwnerOnly)),
      remove_(static_cast<bool>(file_)) {
    if (!file_ && errno == EEXIST) {
        file_.reset(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, kOwnerOnly));
    }
    if (!file_) {
        fail("cannot write {}: {}. Choose another place with -o.", path_, errno_text());
    }
    if (is_regular(file_) && flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        fail("another clrscope is recording into {}. Choose another file with -o.", path_);
    }
}

RecordingFile::~RecordingFile() {
    if (remove_) {
        unlink(path_.c_str());
    }
}

int RecordingFile::begin() {
    remove_ = false;
    if (is_regular(file_)) {
        fchmod(file_.get(), kOwnerOnly);
        if (ftruncate(file_.get(), 0) != 0) {
            fail("cannot write {}: {}. Choose another place with -o.", path_, errno_text());
        }
    }
    return file_.get();
}

} // namespace clrscope::capture
