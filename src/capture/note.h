#pragma once

#include "capture/stack_namer.h"

namespace clrscope::capture {

// What every note of an agent starts with.
struct Note {
    profile::ThreadId thread{};
    std::string_view thread_name;
    Nanos time = 0;
    StackNamer::Raw stack;
    uint64_t subject = 0;
    Bytes blob;
};

// What the parts that record one process share.
struct ProcessContext {
    RecordingBuilder* builder;
    StackNamer* stacks;
    profile::Tracking* tracking;
};

} // namespace clrscope::capture
