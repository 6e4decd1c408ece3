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

// The type whose static constructor it is, or zero.
Address initialized_by(Inspector& inspector, const process::Frame& frame) {
    const clr::Metadata* metadata =
        frame.token != 0 ? inspector.dac.metadata_of(frame.module) : nullptr;
    const auto body = metadata != nullptr && metadata->name_of(frame.token).view() == ".cctor"
                          ? inspector.code.body_at(frame.address)
                          : std::nullopt;
    const auto method = body ? inspector.dac.method_data(body->method) : std::nullopt;
    return method ? method->type : 0;
}

// Types, with the managed ids of the threads.
const std::map<Address, uint32_t>& running_initializers(Inspector& inspector) {
    if (!inspector.initializers) {
        auto& all = inspector.initializers.emplace();
        for (const process::Thread& thread : inspector.known.process.threads) {
            for (const process::Frame& frame : thread.frames) {
                if (const Address type =
                        process::is_of_program(frame) ? initialized_by(inspector, frame) : 0) {
                    all.emplace(type, thread.managed_id);
                }
            }
        }
    }
    return *inspector.initializers;
}

// The runtime's frames have no names, but they hold the type whose lock they wait for.
Wait initializer_wait(Inspector& inspector, const process::Thread& thread) {
    constexpr Address kMostBytes = 65'536;
    const auto newest =
        std::ranges::find(thread.frames, process::FrameKind::Managed, &process::Frame::kind);
    if (!thread.is_blocked || !thread.is_in_runtime || thread.managed_id == 0 ||
        std::any_of(newest, std::ranges::find_if(thread.frames, process::is_of_program),
                    [](const process::Frame& frame) {
                        return bcl::find_blocking_method(frame.name) != nullptr;
                    })) {
        return {};
    }
    const Address start = thread.frames[0].stack_pointer;
    const Address end =
        (newest != thread.frames.end() ? *newest : thread.frames.back()).stack_pointer;
    for (const auto& [type, runner] : running_initializers(inspector)) {
        for (Address at = start;
             runner != thread.managed_id && at < std::min(end, start + kMostBytes);
             at += sizeof at) {
            if (inspector.dac.word_at(at) == type) {
                return {.joined = runner, .initialized_type = inspector.dac.type_name(type)};
            }
        }
    }
    return {};
}

Object object_under(Inspector& inspector, uint32_t os_id, Address limit, std::string_view type,
                    Address except = 0) {
    for (const abi::StackReference& reference : inspector.stack_references(os_id)) {
        const Address place = reference.source_kind == abi::StackReference::kFromFrame
                                  ? reference.source
                                  : reference.stack_pointer;
        const Object object = inspector.objects.at(reference.object);
        if (place != 0 && place < limit &&
            (reference.flags & abi::StackReference::kInterior) == 0 && object.is(type) &&
            reference.object != except) {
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

// On Windows, the frames of a join also refer to the thread that waits.
Address misleading_object(Inspector& inspector, uint32_t os_id, WaitKind kind) {
    const ManagedThread* self = inspector.known.managed_thread(os_id);
    return self != nullptr && kind == WaitKind::Join && inspector.dac.image().is_of_windows()
               ? object_of(inspector, *self).address()
               : 0;
}

} // namespace

Wait read_wait(Inspector& inspector, const process::Thread& thread) {
    if (Wait wait = initializer_wait(inspector, thread); wait.joined != 0) {
        return wait;
    }
    if (Wait native = native_wait(inspector, thread); native.kind != WaitKind::None) {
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
    Object object = object_under(inspector, thread.os_id, limit, waiter->type,
                                 misleading_object(inspector, thread.os_id, wait.kind));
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
