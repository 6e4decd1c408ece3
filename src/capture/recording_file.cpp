#include "capture/recording_file.h"

#include "support/error.h"
#include "support/text.h"

#include <cstdio>
#include <filesystem>

namespace clrscope::capture {
namespace {

// Returns the new name, or nothing if the file stays where it is.
std::string rename_aside(const std::string& path, std::string_view ending) {
    std::string name = fmt::format("{}.{}", path, ending);
    std::error_code error;
    for (int number = 2; exists(std::filesystem::symlink_status(name, error)); ++number) {
        name = fmt::format("{}.{}-{}", path, ending, number);
    }
    return std::rename(path.c_str(), name.c_str()) == 0 ? name : "";
}

} // namespace

RecordingFile::RecordingFile(std::string path)
    : output_(std::move(path), os::OutputFile::Recording) {
    if (output_.shares(STDERR_FILENO)) {
        fail("stderr goes to {} too, and messages would corrupt the recording. Redirect stderr "
             "elsewhere, or name a file with -o.",
             output_.path());
    }
}

RecordingFile::~RecordingFile() {
    if (earlier_.empty()) {
        return;
    }
    const std::string partial = rename_aside(output_.place(), "partial");
    const bool is_back = std::rename(earlier_.c_str(), output_.place().c_str()) == 0;
    note("the recording has failed, so the earlier {} is kept{}{}", path(),
         is_back ? "" : " as " + earlier_,
         partial.empty() ? "" : ", and what was recorded is in " + partial);
}

int RecordingFile::begin() {
    if (access(output_.place().c_str(), F_OK) != 0) {
        publish();
    }
    return output_.file().get();
}

void RecordingFile::publish() {
    if (std::exchange(is_published_, true) || output_.place().empty()) {
        return;
    }
    output_.check_not_in_use();
    if (os::size_of(os::open_regular_file(output_.place())) != 0) {
        earlier_ = rename_aside(output_.place(), "old");
    }
    output_.commit();
    os::lock_unless_taken(output_.file());
}

void RecordingFile::keep() {
    publish();
    if (!earlier_.empty()) {
        os::remove_file(std::exchange(earlier_, {}));
    }
}

} // namespace clrscope::capture
