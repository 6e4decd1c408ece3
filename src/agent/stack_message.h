#pragma once

#include "unwind/walk.h"
#include "wire/protocol.h"

namespace clrscope::agent {

inline void write_stack(ByteWriter& out, uint64_t thread, Nanos time, unsigned flags, Nanos cpu,
                        const unwind::Frames& frames) {
    wire::Message(out, wire::Type::Stack)
        .numbers(thread, time, flags, cpu)
        .blob(bytes_of_items(frames.space.first(frames.count)));
}

} // namespace clrscope::agent
