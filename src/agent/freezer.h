#pragma once

#include "agent/channel.h"
#include "agent/session_slot.h"
#include "agent/suspensions.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

// Forks a copy of the process while the runtime is suspended, for a client to read the heap from.
class Freezer {
public:
    struct Context {
        clr::ProfilerInfo runtime;
        const Suspensions* suspensions;
        SessionSlot* slot;
        Channel* channel;
    };

    // Those of a Freeze message.
    struct Limits {
        explicit Limits(Bytes fields) {
            ByteReader in(fields);
            lifetime = in.varint();
            bytes = in.varint();
        }

        Nanos lifetime = 0;
        uint64_t bytes = 0;
    };

    // Returns when the copy has ended: empty, or why there is none.
    std::string_view serve(const Context& context, Limits limits);

    // Types and code are in shared memory, which the fork does not freeze. The copy makes its own
    // of that after the pause, and until then nothing may be unloaded.
    void before_unload();

private:
    std::string_view keep_copy(const Context& context, Limits limits);

    std::atomic<bool> busy_{false};
    Progress copying_;
};

} // namespace clrscope::agent
