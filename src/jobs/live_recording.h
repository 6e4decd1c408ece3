#pragma once

#include "formats/recording_reader.h"
#include "jobs/recording_steps.h"

#include <sys/mman.h>

namespace clrscope::jobs {

// A recording of one process that is kept in memory, and read as it grows.
class LiveRecording {
public:
    LiveRecording(const capture::Target& target, const capture::Sampling& sampling)
        : file_(memfd_create("clrscope", MFD_CLOEXEC)), recorder_(path(), sampling, false, {}) {
        attach(recorder_, target);
        recorder_.flush();
        follower_.emplace(path());
    }

    capture::Recorder& recorder() { return recorder_; }
    off_t size() const { return lseek(file_.get(), 0, SEEK_END); }

    // With all that has come so far.
    profile::Profile& read() {
        fail_on_problem(recorder_);
        recorder_.flush();
        follower_->read_into(profile_); // NOLINT(bugprone-unchecked-optional-access): always set
        return profile_;
    }

private:
    std::string path() const { return path_through(file_); }

    Fd file_;
    capture::Recorder recorder_;
    std::optional<formats::RecordingFollower> follower_;
    profile::Profile profile_;
};

} // namespace clrscope::jobs
