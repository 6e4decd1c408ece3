#pragma once

#include "capture/note.h"
#include "capture/redaction.h"

namespace clrscope::capture {

// Holds one process's exceptions until they are caught.
class ExceptionRecorder {
public:
    ExceptionRecorder(const ProcessContext& context, bool keeps_literals)
        : context_(context), keeps_literals_(keeps_literals) {}

    void on_thrown(const Note& note, ByteReader& fields);
    void on_caught(const Note& note, ByteReader& fields);
    // Writes those as uncaught that have waited too long by then.
    void give_up(Nanos now);

private:
    ProcessContext context_;
    bool keeps_literals_;
    MessageFilter messages_;
    std::map<uint64_t, profile::Throw> flying_; // by serial, which is also by time
};

} // namespace clrscope::capture
