#pragma once

#include "agent/features/allocator_hook.h"
#include "agent/features/live_objects.h"

namespace clrscope::agent {

// Turns what the allocator's hook picks into notes. An object has no type yet at that time, and no
// handle can be made there, so its address is kept until the program is next stopped.
class PickedObjects final : allocator_hook::Listener {
public:
    // `live` may be null.
    PickedObjects(const FeatureContext& context, LiveObjects* live)
        : context_(context), live_(live) {}

    void start();
    // Gives every queued note its type. Call it before the queue is drained.
    void name_all();
    void stop();

private:
    struct Object {
        Address address;
        uint64_t* numbers; // of its note, until that has its type
        uint64_t block;
        wire::Heap heap;
    };

    void on_picked(Address object, uint64_t size, wire::Heap heap) override;
    void on_program_stopped() override;
    // False if an object still has no type. With `gives_up`, its note then stays without one.
    bool name_finished(const Lock&, bool gives_up);

    FeatureContext context_;
    LiveObjects* live_;
    // A stop of the program waits for it, so no object moves while it is held.
    Mutex mutex_;
    bool is_on_ = false;
    Vec<Object> objects_;
    size_t named_ = 0; // the first so many
};

} // namespace clrscope::agent
