#include "clr/bcl/threads.h"
#include "inspect/dump/inspector.h"

namespace clrscope::inspect {
namespace {

std::vector<process::Exception> exceptions_of(Inspector& inspector, const ManagedThread& thread) {
    const auto data = inspector.dac.thread_data(thread.address).value_or(abi::ThreadData{});
    std::vector<process::Exception> all;
    const auto add = [&](const Object& object) {
        if (object.is("System.Exception") && std::ranges::none_of(all, [&](const auto& known) {
                return known.object.address == object.address();
            })) {
            all.push_back(read_exception(inspector, object));
        }
    };
    add(inspector.objects.in(data.last_thrown_handle));
    for (const Address object : inspector.dac.nested_exceptions(data)) {
        add(inspector.objects.at(object));
    }
    return all;
}

// As the runtime starts to throw, the exception has no trace yet.
void add_fault(Inspector& inspector, const process::Stack& frames, process::Exception& exception) {
    const auto signal = std::ranges::find(frames, process::kSignalFrame, &process::Frame::name);
    if (exception.trace.empty() && exception.object.type == "System.NullReferenceException" &&
        frames.end() - signal >= 2 && signal[1].kind == process::FrameKind::Managed) {
        exception.trace = {signal[1]};
        exception.null = find_null(inspector, signal[1]);
    }
}

} // namespace

// The runtime's record of a thread has a handle to its object, which points back.
Object object_of(Inspector& inspector, const ManagedThread& thread) {
    constexpr Address kThreadSize = 4096;
    for (Address at = thread.address; at < thread.address + kThreadSize; at += sizeof at) {
        const Object object = inspector.objects.in(inspector.dac.word_at(at));
        if (object.is(Role::Thread) &&
            object.pointer(field_name(Field::ThreadInternal)) == thread.address) {
            return object;
        }
    }
    return {};
}

process::Thread read_thread_state(Inspector& inspector, uint32_t os_id) {
    process::Thread thread;
    if (const ManagedThread* managed = inspector.known.managed_thread(os_id)) {
        const Object object = object_of(inspector, *managed);
        thread.name = object[bcl::kThreadName].text();
        thread.async_locals = read_async_locals(inspector, object[Field::ThreadContext]);
        thread.task = inspector.static_field(bcl::kCurrentTask, os_id).address();
        thread.exceptions = exceptions_of(inspector, *managed);
        thread.is_throwing =
            !thread.exceptions.empty() && inspector.dac.has_exception_in_flight(os_id);
        const process::Thread* own = inspector.known.process.thread(os_id);
        if (thread.is_throwing && own != nullptr) {
            add_fault(inspector, own->frames, thread.exceptions[0]);
        }
    }
    return thread;
}

std::vector<Object> live_objects_of(Inspector& inspector, uint32_t os_id) {
    const auto& heap = inspector.known.heap;
    std::vector<Object> all;
    if (!heap) {
        return all;
    }
    for (const abi::StackReference& reference : inspector.stack_references(os_id)) {
        // A state machine is referred to inside its box.
        const heap::ObjectId id = heap->object_around(reference.object);
        if (const Object object =
                id != heap::kNoObject ? inspector.objects.at(heap->address(id)) : Object()) {
            all.push_back(object);
        }
    }
    return all;
}

std::vector<process::StackObject> read_stack_objects(Inspector& inspector,
                                                     const process::Thread& thread) {
    constexpr Address kLargestFrame = Address{16} << 20U;
    std::set<Address> roots;
    const auto references = inspector.stack_references(thread.os_id);
    for (const abi::StackReference& reference : references) {
        roots.insert(reference.object);
    }
    std::vector<process::StackObject> found;
    std::set<Address> seen;
    const auto add = [&](Address word, Address slot) {
        if (const Object object = inspector.objects.at(word); object && seen.insert(word).second) {
            found.push_back({object.summary(), slot, roots.contains(word)});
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
            add(inspector.dac.word_at(at), at);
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
