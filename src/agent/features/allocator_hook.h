#pragma once

// Picks allocated bytes at random, as runtimes from .NET 10 on can do at a higher cost. It stands
// in front of IGCHeap::Alloc, which a thread calls whenever its allocation context is used up.

#include "agent/suspensions.h"
#include "unwind/walk.h"
#include "wire/protocol.h"

namespace clrscope::agent::allocator_hook {

class Listener {
public:
    // On the allocating thread. The object's first word is zero until the runtime has given it its
    // type, and no collection can come before that. `bits` are random ones for the listener's use.
    virtual void on_picked(Address object, uint64_t size, wire::Heap heap, uint64_t bits) = 0;
    // In its place, while every object of the thread is picked. False if no more can be taken.
    virtual bool on_each(Address object, uint64_t size, wire::Heap heap) = 0;
    // All threads stand still, and objects may move next.
    virtual void on_program_stopped() = 0;

protected:
    ~Listener() = default;
};

// The hook is in place while it has listeners, once the allocator has been found.
void connect(Listener& listener, const Suspensions& suspensions, Address in_runtime);
void disconnect(Listener& listener);

// With the stack of a thread that is inside the allocator.
void learn_from_stack(const unwind::StackView& stack);
// Whether the allocator has ever called the hook.
bool works();

// For the calling thread, from the object after the next that it needs the allocator for. Beyond a
// limit, or when a listener has had enough, bytes are picked at random again.
void pick_every_object(bool is_wanted);

void program_stopped();

} // namespace clrscope::agent::allocator_hook
