#pragma once

#include "formats/recording_reader.h"
#include "jobs/recording_steps.h"

namespace clrscope::jobs {

// A recording of one process that is read as it grows.
class LiveRecording {
public:
    // Without an output it is kept in memory.
    LiveRecording(const os::Process& target, const RecordingRequest& request)
        : file_(os::memory_file("clrscope")),
          path_(request.output.empty() ? os::path_through(file_) : request.output),
          recorder_(path_, request.sampling, false, request.symbols.folders) {
        attach(recorder_, target);
        recorder_.flush();
        recorder_.file().publish();
        follower_.emplace(path_);
    }

    capture::Recorder& recorder() { return recorder_; }
    uint64_t size() const { return os::size_of(os::open_regular_file(path_)); }

    void finish() {
        if (!std::exchange(is_finished_, true)) {
            recorder_.finish();
            recorder_.file().keep();
        }
    }

    // With all that has come so far.
    profile::Profile& read() {
        fail_on_problem(recorder_);
        if (!is_finished_) {
            recorder_.flush();
        }
        follower_->read_into(profile_); // NOLINT(bugprone-unchecked-optional-access): always set
        return profile_;
    }

private:
    Fd file_;
    std::string path_;
    bool is_finished_ = false;
    capture::Recorder recorder_;
    std::optional<formats::RecordingFollower> follower_;
    profile::Profile profile_;
};

} // namespace clrscope::jobs
