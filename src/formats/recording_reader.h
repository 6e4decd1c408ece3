#pragma once

#include "formats/input.h"
#include "formats/read_options.h"
#include "profile/profile.h"

#include <memory>

namespace clrscope::formats {

// A file that was cut short opens up to its last whole chunk, and is marked as not complete.
profile::Profile read_recording(const std::string& path, const ReadOptions& options = {});
profile::Profile read_recording(Input& input, const ReadOptions& options);

// Reads a recording as it grows. Between two calls, only whole chunks may be added.
class RecordingFollower {
public:
    explicit RecordingFollower(const std::string& path);
    ~RecordingFollower();

    // Adds what is new. The caller may drop samples and rows with a time, but none of the tables.
    // `end` is where a chunk ends.
    void read_into(profile::Profile& profile, uint64_t end = UINT64_MAX);
    // The end of the last whole chunk that has been read.
    uint64_t position() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace clrscope::formats
