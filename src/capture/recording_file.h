#pragma once

#include "os/output_file.h"

namespace clrscope::capture {

// The file to record into. It gets its name early, so that it outlives a clrscope that is killed.
// A file that had the name is kept under another until the recording has succeeded, and is put back
// if it fails.
class RecordingFile {
public:
    explicit RecordingFile(std::string path);
    RecordingFile(const RecordingFile&) = delete;
    RecordingFile& operator=(const RecordingFile&) = delete;
    ~RecordingFile();

    const std::string& path() const { return output_.path(); }
    bool shares(int stream) const { return output_.shares(stream); }
    // Returns its descriptor. It takes the name now if that is free.
    int begin();
    // It takes the name in any case. Later calls do nothing.
    void publish();
    // The recording has succeeded.
    void keep();

private:
    os::OutputFile output_;
    bool is_published_ = false;
    std::string earlier_; // where the file that had the name is now
};

} // namespace clrscope::capture
