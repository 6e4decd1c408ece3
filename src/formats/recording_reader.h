#pragma once

#include "profile/profile.h"

#include <memory>

namespace clrscope::formats {

struct ReadOptions {
    // Chunks with no sample in this range are passed over.
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    // Take what comes before a damaged chunk, and do not fail.
    bool salvage = false;
};

// A file that was cut short opens up to its last whole chunk, and is marked as not complete.
profile::Profile read_recording(const std::string& path, const ReadOptions& options = {});

// Reads a recording as it grows. Between two calls, only whole chunks may be added.
class RecordingFollower {
public:
    explicit RecordingFollower(const std::string& path);
    RecordingFollower(const RecordingFollower&) = delete;
    RecordingFollower& operator=(const RecordingFollower&) = delete;
    ~RecordingFollower();

    // Adds what is new. The caller may drop samples and rows with a time, but none of the tables.
    void read_into(profile::Profile& profile);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace clrscope::formats
