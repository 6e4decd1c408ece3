// Nothing in the runtime lists who waits. The class library's frames at the top of a stack tell the
// kind of wait, and their live references tell the object.

#include "clr/bcl/threads.h"
#include "inspect/dump/inspector.h"
#include "inspect/dump/mutex.h"
#include "os/threads.h"
#include "process/stacks.h"

namespace clrscope::inspect {
namespace {

using process::Wait;
using process::WaitKind;

Wait native_wait(Inspector& inspector, const process::Thread& thread) {
    const user_regs_struct* registers = inspector.dac.image().registers_of(thread.os_id);
    const os::SystemCall call = registers != nullptr
                                    ? os::system_call_of(inspector.dac.memory(), *registers)
                                    : os::SystemCall();
    const auto wait = os::mutex_wait_of(call);
    return wait && held_mutex(inspector.dac.memory(), wait->mutex)
               ? Wait{WaitKind::Mutex, wait->has_time_limit, wait->mutex}
               : Wait();
}

Object object_under(Inspector& inspector, uint32_t os_id, Address limit, std::string_view type) {
    for (const abi::StackReference& reference : inspector.dac.stack_references(os_id)) {
        const Address place = reference.source_kind == abi::StackReference::kFromFrame
                                  ? reference.source
                                  : reference.stack_pointer;
        const Object object = inspector.objects.at(reference.object);
        if (place != 0 && place < limit &&
            (reference.flags & abi::StackReference::kInterior) == 0 && object.is(type)) {
            return object;
        }
    }
    return {};
}

// From .NET 11 on, a join holds on only to the handle of an event of that thread.
Object joined_by_handle(Inspector& inspector, const Object& handle) {
    for (const ManagedThread& each : inspector.known.layout.threads) {
        if (const Object thread = handle ? object_of(inspector, each) : Object();
            thread &&
            thread[bcl::kThreadJoinEvent][bcl::kEventHandle].address() == handle.address()) {
            return thread;
        }
    }
    return {};
}

} // namespace

Wait read_wait(Inspector& inspector, const process::Thread& thread) {
    if (const Wait native = native_wait(inspector, thread); native.kind != WaitKind::None) {
        return native;
    }
    const process::Stack& frames = thread.frames;
    const bcl::BlockingMethod* waiter = nullptr;
    Address limit = 0;
    Wait wait;
    for (size_t index = 0; index + 1 < frames.size() && !process::is_of_program(frames[index]);
         ++index) {
        // Other waits are built on Monitor.Wait.
        const auto* found = bcl::find_blocking_method(frames[index].name);
        found = found != nullptr && found->wait != WaitKind::None ? found : nullptr;
        if (found != nullptr &&
            (waiter == nullptr || waiter->wait == WaitKind::Pulse || waiter->wait == found->wait)) {
            waiter = found;
            limit = frames[index + 1].stack_pointer;
        }
        wait.has_timeout |= bcl::tries_monitor(frames[index].name) ||
                            (found != nullptr && frames[index].name.ends_with("Timeout"));
    }
    if (waiter == nullptr) {
        return {};
    }
    wait.kind = waiter->wait;
    Object object = object_under(inspector, thread.os_id, limit, waiter->type);
    if (wait.kind == WaitKind::Join && !object) {
        object =
            joined_by_handle(inspector, object_under(inspector, thread.os_id, limit,
                                                     "Microsoft.Win32.SafeHandles.SafeWaitHandle"));
    }
    wait.object = object.address();
    if (wait.kind == WaitKind::Lock || wait.kind == WaitKind::Pulse) {
        const auto& monitors = inspector.monitors_by_lock();
        const Object lock = object_under(inspector, thread.os_id, limit, bcl::kLockType);
        if (const auto monitor = monitors.find(lock.address()); monitor != monitors.end()) {
            wait.object = monitor->second;
            wait.kind = wait.kind == WaitKind::Lock ? WaitKind::Monitor : wait.kind;
        }
    }
    wait.has_timeout &= wait.kind == WaitKind::Monitor;
    if (wait.kind == WaitKind::Join) {
        wait.joined = static_cast<uint32_t>(object.number(bcl::kThreadManagedId));
    }
    return wait;
}

} // namespace clrscope::inspect
