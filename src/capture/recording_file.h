#pragma once

#include "base/fd.h"

#include <string>

namespace clrscope::capture {

// The file to record into. It is opened early, to fail early, but an existing file keeps its
// contents until there is something to put in their place, and a new one is removed if there
// never is.
class RecordingFile {
public:
    explicit RecordingFile(std::string path);
    RecordingFile(const RecordingFile&) = delete;
    RecordingFile& operator=(const RecordingFile&) = delete;
    ~RecordingFile();

    const std::string& path() const { return path_; }
    // Empties it, and returns its descriptor.
    int begin();

private:
    std::string path_;
    Fd file_;
    bool remove_ = false;
};

} // namespace clrscope::capture
