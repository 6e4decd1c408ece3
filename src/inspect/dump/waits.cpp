// Nothing in the runtime lists who waits. The class library's frames at the top of a stack tell the
// kind of wait, and their live references tell the object.

#include "inspect/dump/inspector.h"
#include "inspect/dump/mutex.h"
#include "os/threads.h"
#include "process/stacks.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

namespace abi = clr::dac;
using process::Wait;
using process::WaitKind;

struct Waiter {
    std::string_view method; // the start of its name, after "System.Threading."
    WaitKind kind;
    std::string_view type;
};

constexpr std::string_view kAny = "System.Object";
constexpr std::string_view kTask = "System.Threading.Tasks.Task";
constexpr std::array<Waiter, 17> kWaiters{{
    {"Monitor.Enter", WaitKind::Monitor, kAny},
    {"Monitor.ReliableEnter", WaitKind::Monitor, kAny},
    {"Monitor.TryEnter", WaitKind::Monitor, kAny},
    {"Monitor.SynchronizedMethodEnter", WaitKind::Monitor, kAny},
    {"Monitor.Wait", WaitKind::Pulse, kAny},
    {"Monitor.ObjWait", WaitKind::Pulse, kAny},
    {"Condition.Wait", WaitKind::Pulse, kLockType},
    {"Lock.TryEnterSlow", WaitKind::Lock, kLockType},
    {"ReaderWriterLockSlim.TryEnterReadLockCore", WaitKind::Read, kReaderWriter},
    {"ReaderWriterLockSlim.TryEnterUpgradeableReadLockCore", WaitKind::Upgrade, kReaderWriter},
    {"ReaderWriterLockSlim.TryEnterWriteLockCore", WaitKind::Write, kReaderWriter},
    {"SemaphoreSlim.Wait", WaitKind::Semaphore, "System.Threading.SemaphoreSlim"},
    {"Tasks.Task.SpinThenBlockingWait", WaitKind::Task, kTask},
    {"Tasks.Task.InternalWait", WaitKind::Task, kTask},
    // These wait for several, and no one of them is the object.
    {"Tasks.Task.WaitAll", WaitKind::Task, ""},
    {"Tasks.Task.WaitAny", WaitKind::Task, ""},
    {"Thread.Join", WaitKind::Join, "System.Threading.Thread"},
}};

const Waiter* waiter_of(std::string_view method) {
    constexpr std::string_view kNamespace = "System.Threading.";
    const auto* found = std::ranges::find_if(kWaiters, [&](const Waiter& each) {
        return method.starts_with(kNamespace) &&
               method.substr(kNamespace.size()).starts_with(each.method);
    });
    return found == kWaiters.end() ? nullptr : found;
}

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
    for (const abi::StackReference& reference : read_references(inspector.dac, os_id)) {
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
            thread && thread["_joinEvent"]["_waitHandle"].address() == handle.address()) {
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
    const Waiter* waiter = nullptr;
    Address limit = 0;
    Wait wait;
    for (size_t index = 0; index + 1 < frames.size() && !process::is_of_program(frames[index]);
         ++index) {
        // Other waits are built on Monitor.Wait.
        const Waiter* found = waiter_of(frames[index].name);
        if (found != nullptr &&
            (waiter == nullptr || waiter->kind == WaitKind::Pulse || waiter->kind == found->kind)) {
            waiter = found;
            limit = frames[index + 1].stack_pointer;
        }
        wait.has_timeout |= contains(frames[index].name, "Monitor.TryEnter") ||
                            contains(frames[index].name, "ObjectHeader.TryAcquireThinLock") ||
                            (found != nullptr && frames[index].name.ends_with("Timeout"));
    }
    if (waiter == nullptr) {
        return {};
    }
    wait.kind = waiter->kind;
    Object object = object_under(inspector, thread.os_id, limit, waiter->type);
    if (wait.kind == WaitKind::Join && !object) {
        object =
            joined_by_handle(inspector, object_under(inspector, thread.os_id, limit,
                                                     "Microsoft.Win32.SafeHandles.SafeWaitHandle"));
    }
    wait.object = object.address();
    if (wait.kind == WaitKind::Lock || wait.kind == WaitKind::Pulse) {
        const auto& monitors = inspector.monitors_by_lock();
        const Object lock = object_under(inspector, thread.os_id, limit, kLockType);
        if (const auto monitor = monitors.find(lock.address()); monitor != monitors.end()) {
            wait.object = monitor->second;
            wait.kind = wait.kind == WaitKind::Lock ? WaitKind::Monitor : wait.kind;
        }
    }
    wait.has_timeout &= wait.kind == WaitKind::Monitor;
    if (wait.kind == WaitKind::Join) {
        wait.joined = static_cast<uint32_t>(object.number("_managedThreadId"));
    }
    return wait;
}

} // namespace clrscope::inspect
