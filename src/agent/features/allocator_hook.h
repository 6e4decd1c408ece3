#pragma once

// Picks allocated bytes at random on .NET 8 and 9, as later runtimes do themselves. It stands in
// front of IGCHeap::Alloc, which a thread calls whenever its allocation context is used up.

#include "agent/suspensions.h"
#include "unwind/walk.h"
#include "wire/protocol.h"

namespace clrscope::agent::allocator_hook {

class Listener {
public:
    // On the allocating thread. The object's first word is zero until the runtime has given it its
    // type, and no collection can come before that.
    virtual void on_picked(Address object, uint64_t size, wire::Heap heap) = 0;
    // All threads stand still, and objects may move next.
    virtual void on_program_stopped() = 0;

protected:
    ~Listener() = default;
};

// The hook is in place while it has listeners, once the allocator has been found.
void connect(Listener& listener, const Suspensions& suspensions, Address in_runtime);
void disconnect(Listener& listener);

// From an allocation tick, with the stack of its thread.
void learn_from_tick(const unwind::StackView& stack);
// Whether the allocator has ever called the hook.
bool works();

void program_stopped();

} // namespace clrscope::agent::allocator_hook
