#include "inspect/dump/inspector.h"
#include "support/error.h"

namespace clrscope::inspect {
namespace {

namespace abi = clr::dac;

bool has_exception_in_flight(Dac& dac, uint32_t os_id) {
    void* task = nullptr;
    void* state = nullptr;
    return dac.process().call(abi::kGetTaskByOsThreadId, os_id, &task) == clr::kOk &&
           clr::OwnedComPointer(clr::ComPointer(task)).call(abi::kGetCurrentException, &state) ==
               clr::kOk;
}

std::vector<process::Exception> exceptions_of(Inspector& inspector, const ManagedThread& thread) {
    constexpr size_t kMostNested = 16;
    const auto data = inspector.dac.get<abi::ThreadData>(abi::kGetThreadData, thread.address)
                          .value_or(abi::ThreadData{});
    std::vector<process::Exception> all;
    const auto add = [&](const Object& object) {
        if (object.is("System.Exception") && std::ranges::none_of(all, [&](const auto& known) {
                return known.object.address == object.address();
            })) {
            all.push_back(read_exception(inspector, object));
        }
    };
    add(inspector.objects.in(data.last_thrown_handle));
    Address next = data.first_nested_exception;
    Address object = 0;
    for (size_t count = 0;
         next != 0 && count < kMostNested &&
         inspector.dac.sos().call(abi::kGetNestedExceptionData, next, &object, &next) == clr::kOk;
         ++count) {
        add(inspector.objects.at(object));
    }
    return all;
}

} // namespace

// The runtime's record of a thread has a handle to its object, which points back.
Object object_of(Inspector& inspector, const ManagedThread& thread) {
    constexpr Address kThreadSize = 4096;
    for (Address at = thread.address; at < thread.address + kThreadSize; at += sizeof at) {
        const Object object =
            inspector.objects.in(inspector.dac.memory().get<Address>(at).value_or(0));
        if (object.is("System.Threading.Thread") &&
            object.pointer("_DONT_USE_InternalThread") == thread.address) {
            return object;
        }
    }
    return {};
}

process::Thread read_thread_state(Inspector& inspector, uint32_t os_id) {
    process::Thread thread;
    if (const ManagedThread* managed = inspector.known.managed_thread(os_id)) {
        const Object object = object_of(inspector, *managed);
        thread.name = object["_name"].text();
        thread.async_locals = read_async_locals(inspector, object["_executionContext"]);
        thread.task =
            inspector.static_field("System.Threading.Tasks.Task.t_currentTask", os_id).address();
        thread.exceptions = exceptions_of(inspector, *managed);
        thread.is_throwing =
            !thread.exceptions.empty() && has_exception_in_flight(inspector.dac, os_id);
    }
    return thread;
}

std::vector<abi::StackReference> read_references(Dac& dac, uint32_t os_id) {
    void* opened = nullptr;
    if (!clr::succeeded(dac.sos().call(abi::kGetStackReferences, os_id, &opened))) {
        fail("it does not walk a thread's stack");
    }
    return dac.drain<abi::StackReference>(clr::OwnedComPointer(clr::ComPointer(opened)));
}

std::vector<process::StackObject> read_stack_objects(Inspector& inspector,
                                                     const process::Thread& thread) {
    constexpr Address kLargestFrame = Address{16} << 20U;
    std::set<Address> roots;
    const auto references = read_references(inspector.dac, thread.os_id);
    for (const abi::StackReference& reference : references) {
        roots.insert(reference.object);
    }
    std::vector<process::StackObject> found;
    std::set<Address> seen;
    const auto add = [&](Address word, Address slot) {
        if (const Object object = inspector.objects.at(word); object && seen.insert(word).second) {
            found.push_back({object.thing(), slot, roots.contains(word)});
        }
    };
    if (const user_regs_struct* registers = inspector.dac.image().registers_of(thread.os_id)) {
        for (const Address word : words_of(*registers)) {
            add(word, 0);
        }
    }
    Address start = 0;
    for (const process::Frame& frame : thread.frames) {
        // A signal's frame may be on another stack.
        const Address end = frame.kind != process::FrameKind::Marker ? frame.stack_pointer : 0;
        for (Address at = start; start != 0 && at < end && end - start < kLargestFrame;
             at += sizeof at) {
            add(inspector.dac.memory().get<Address>(at).value_or(0), at);
        }
        start = end;
    }
    for (const abi::StackReference& reference : references) {
        if ((reference.flags & abi::StackReference::kInterior) == 0) {
            add(reference.object, reference.address);
        }
    }
    return found;
}

} // namespace clrscope::inspect
