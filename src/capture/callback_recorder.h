#pragma once

#include "capture/note.h"

namespace clrscope::capture {

// The log of one process's callbacks, and the time that it spends compiling each method.
class CallbackRecorder {
public:
    explicit CallbackRecorder(const ProcessContext& context) : context_(context) {}

    void on_callback(const Note& note, ByteReader& fields);
    void on_compiled(const Note& note, ByteReader& fields);

private:
    struct Compilation {
        uint64_t function = 0;
        Nanos start = 0;
        Nanos nested = 0; // spent on other methods meanwhile, for a static constructor
        std::string_view tier;
        uint64_t code_size = 0;
    };

    std::string detail_of(const Note& note, size_t slot, uint64_t number);
    std::string finish_compilation(const Note& note);

    ProcessContext context_;
    absl::flat_hash_map<profile::ThreadId, std::vector<Compilation>> compiling_;
};

} // namespace clrscope::capture
