#pragma once

// The methods in which a thread blocks, for recordings and dumps alike.

#include "clr/bcl/classes.h"

#include <algorithm>

namespace clrscope::clr::bcl {

// What a thread is blocked in.
enum class Blocker : uint8_t {
    Monitor,
    Lock,
    ReaderWriterLock,
    Semaphore,
    Task,
    Handle,
    Condition,
    Join,
    Io,
    Sleep,
    PoolIdle,
    Native, // a wait of the runtime or of a library that no frame explains
};

// What a thread does with the object that it waits for.
enum class WaitKind : uint8_t {
    None,
    Monitor,
    Pulse, // in Monitor.Wait
    Lock,
    Read,
    Upgrade,
    Write,
    Semaphore,
    Mutex,
    Task,
    Join,
};

constexpr std::string_view kThreading = "System.Threading.";
constexpr std::string_view kAnyType = "System.Object";
constexpr std::string_view kLockType = "System.Threading.Lock";
constexpr std::string_view kReaderWriterType = "System.Threading.ReaderWriterLockSlim";
constexpr std::string_view kSemaphoreType = "System.Threading.SemaphoreSlim";

struct BlockingMethod {
    std::string_view name; // its start, after kThreading
    Blocker blocker;
    WaitKind wait = WaitKind::None; // none if its frame does not tell
    std::string_view type = {};     // of the object, among the frame's live references
};

// The first that fits holds.
inline constexpr auto kBlockingMethods = std::to_array<BlockingMethod>({
    {"Tasks.Task.InternalWait", Blocker::Task, WaitKind::Task, class_name(Role::Task)},
    {"Tasks.Task.SpinThenBlockingWait", Blocker::Task, WaitKind::Task, class_name(Role::Task)},
    // These two wait for several, and no one of them is the object.
    {"Tasks.Task.WaitAll", Blocker::Task, WaitKind::Task},
    {"Tasks.Task.WaitAny", Blocker::Task, WaitKind::Task},
    {"Tasks.Task.Wait", Blocker::Task},
    {"SemaphoreSlim.Wait", Blocker::Semaphore, WaitKind::Semaphore, kSemaphoreType},
    {"ReaderWriterLockSlim.TryEnterReadLockCore", Blocker::ReaderWriterLock, WaitKind::Read,
     kReaderWriterType},
    {"ReaderWriterLockSlim.TryEnterUpgradeableReadLockCore", Blocker::ReaderWriterLock,
     WaitKind::Upgrade, kReaderWriterType},
    {"ReaderWriterLockSlim.TryEnterWriteLockCore", Blocker::ReaderWriterLock, WaitKind::Write,
     kReaderWriterType},
    {"ReaderWriterLock", Blocker::ReaderWriterLock},
    {"ManualResetEventSlim.Wait", Blocker::Handle},
    {"CountdownEvent.Wait", Blocker::Handle},
    {"Barrier.", Blocker::Handle},
    {"WaitHandle.", Blocker::Handle},
    {"Monitor.Wait", Blocker::Condition, WaitKind::Pulse, kAnyType},
    {"Monitor.ObjWait", Blocker::Condition, WaitKind::Pulse, kAnyType},
    {"Monitor.Enter", Blocker::Monitor, WaitKind::Monitor, kAnyType},
    {"Monitor.ReliableEnter", Blocker::Monitor, WaitKind::Monitor, kAnyType},
    {"Monitor.TryEnter", Blocker::Monitor, WaitKind::Monitor, kAnyType},
    {"Monitor.SynchronizedMethodEnter", Blocker::Monitor, WaitKind::Monitor, kAnyType},
    {"Monitor.", Blocker::Monitor},
    {"ObjectHeader.", Blocker::Monitor},
    {"Condition.Wait", Blocker::Condition, WaitKind::Pulse, kLockType},
    {"Lock.Wait", Blocker::Condition},
    {"Lock.TryEnterSlow", Blocker::Lock, WaitKind::Lock, kLockType},
    {"Lock.", Blocker::Lock},
    {"Thread.Join", Blocker::Join, WaitKind::Join, class_name(Role::Thread)},
    {"Thread.Sleep", Blocker::Sleep},
    {"LowLevelLifoSemaphore.", Blocker::PoolIdle},
});

// Null for any other method.
inline const BlockingMethod* find_blocking_method(std::string_view name) {
    const auto* found = std::ranges::find_if(kBlockingMethods, [&](const BlockingMethod& each) {
        return name.starts_with(kThreading) &&
               name.substr(kThreading.size()).starts_with(each.name);
    });
    return found != kBlockingMethods.end() ? found : nullptr;
}

// Under these a program's main thread waits for it to be shut down.
inline bool runs_host(std::string_view method) {
    return method.starts_with("Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.") ||
           method.starts_with("Microsoft.AspNetCore.Hosting.WebHostExtensions.") ||
           method.starts_with("Microsoft.AspNetCore.Builder.WebApplication.Run");
}

// With a time-out.
inline bool tries_monitor(std::string_view method) {
    return method.find("Monitor.TryEnter") != method.npos ||
           method.find("ObjectHeader.TryAcquireThinLock") != method.npos;
}

} // namespace clrscope::clr::bcl
