#pragma once

// What the worker is asked about a process, beyond its heap.

#include "heap/reachable.h"
#include "inspect/dump/call_lines.h"
#include "inspect/dump/runtime_values.h"
#include "process/dump.h"

namespace clrscope::inspect {

// The answers so far. Each new worker is forked with them.
struct Known {
    // Since 1970. A running process has just been stopped then.
    Nanos start_of_reading = read_clock(CLOCK_REALTIME);
    HeapLayout layout;
    std::vector<process::Module> libraries; // by address
    std::vector<StaticSlot> statics;
    process::Process process;
    std::optional<heap::Heap> heap;
    std::optional<heap::ObjectSet> reachable;
    bool hides_values = false;

    const ManagedThread* managed_thread(uint32_t os_id) const;
};

class Inspector {
public:
    Inspector(Dac& own_dac, const Known& own_known)
        : dac(own_dac), known(own_known), objects(dac, known.layout, known.hides_values),
          code(dac, known.libraries), calls(dac, code) {
        if (known.heap) {
            objects.take_names(known.heap->types);
        }
    }

    // With `os_id`, a thread's own.
    Object static_field(const bcl::Static& where, uint32_t os_id = 0);
    // Of a static field that holds it, or empty.
    std::string name_of(Address object);
    // Those in the heap whose class `wanted` accepts. The heap must have been walked.
    void for_each(const std::function<bool(const Object::Class&)>& wanted,
                  const std::function<void(const Object&)>& visit);
    std::vector<abi::StackReference> stack_references(uint32_t os_id) {
        return runtime::read_stack_references(dac, known.managed_thread(os_id));
    }
    bool is_reachable(const Object& object) const;
    // From .NET 11 on, an inflated monitor is a System.Threading.Lock. This has the address of its
    // object by that of the lock.
    const std::map<Address, Address>& monitors_by_lock();

    Dac& dac;
    const Known& known;
    Objects objects;
    Code code;
    CallLines calls;
    RuntimeValues values{objects, code};
    std::optional<std::map<Address, uint32_t>> initializers; // for `read_wait`
    std::map<Address, process::NullSuspects> nulls;          // for `find_null`
    std::map<Address, bool> accesses;                        // for `starts_access`

private:
    std::multimap<std::pair<std::string_view, uint32_t>, Address> slots_;
    std::map<Address, std::string_view> names_;
    std::optional<std::map<Address, Address>> monitors_;
};

// From a count for each name, the largest first.
std::vector<process::Tally> sorted_tallies(const std::map<std::string, uint64_t>& counts);

// Each of these is in the file of its subject.
bool lacks_heap(Memory& memory, const HeapLayout& layout);
std::vector<process::Module> find_libraries(const Image& image);
std::vector<process::Module> read_assemblies(Dac& dac);
process::Collector read_collector(Inspector& inspector);

// Adds its frames, and what they tell about it.
process::Thread with_stack(Inspector& inspector, process::Thread thread);
// By the stack pointer and the address of each frame.
using FrameRegisters = std::map<std::pair<Address, Address>, unwind::Registers>;
FrameRegisters read_frame_registers(Inspector& inspector, uint32_t os_id);
// Of its newest `most` managed frames.
std::vector<process::FrameVariables> read_variables(Inspector& inspector,
                                                    const process::Thread& thread, size_t most,
                                                    heap::Extent extent);
std::optional<process::Fault> read_fault(Inspector& inspector, const process::Thread& thread);
Object object_of(Inspector& inspector, const ManagedThread& thread);
// Its name, its task, its exceptions and its async locals.
process::Thread read_thread_state(Inspector& inspector, uint32_t os_id);
std::vector<process::StackObject> read_stack_objects(Inspector& inspector,
                                                     const process::Thread& thread);
process::Wait read_wait(Inspector& inspector, const process::Thread& thread);
// Those that threads wait for, and the inflated monitors. With the heap, all that are held, but
// thin monitors only if asked for.
std::vector<process::Lock> read_locks(Inspector& inspector, bool with_thin_monitors);
// Of the semaphores that are exhausted and waited for. The heap must have been walked.
void infer_holders(Inspector& inspector, std::vector<process::Lock>& locks);

process::Exception read_exception(Inspector& inspector, const Object& exception);
// An instruction of a managed method starts there that reads or writes through a pointer.
bool starts_access(Inspector& inspector, Address address);
// These two take the frame that has thrown.
process::NullSuspects find_null(Inspector& inspector, const process::Frame& frame);
process::Allocation find_allocation(Inspector& inspector, const process::Frame& frame);
process::HeapLimit read_heap_limit(Inspector& inspector);
std::vector<process::ExceptionGroup> read_heap_exceptions(Inspector& inspector);

std::vector<process::AsyncLocal> read_async_locals(Inspector& inspector, const Object& context);
std::vector<process::TaskLocals> read_task_locals(Inspector& inspector);
std::vector<process::AsyncStack> read_awaits(Inspector& inspector);
// The heap must have been walked, and with its graph this also tells what nothing can complete.
process::PendingWork read_pending_work(Inspector& inspector);
std::vector<process::Request> read_requests(Inspector& inspector, const std::vector<Object>& boxes);
// The objects that a thread's frames refer to.
std::vector<Object> live_objects_of(Inspector& inspector, uint32_t os_id);
process::Pool read_pool(Inspector& inspector);

std::vector<process::Pointer> read_pointers(Inspector& inspector, Range range);
// `subject` is a pattern for the names of methods, or an address in code.
process::Matches<process::MethodIl> read_il(Inspector& inspector, const std::string& subject,
                                            size_t most);
process::Matches<process::MachineCode> read_machine_code(Inspector& inspector,
                                                         const std::string& subject, size_t most);

// By the runtime's descriptions of them.
symbols::IlToken method_token(Dac& dac, Address method);
symbols::IlToken field_token(Dac& dac, Address field);

// `resolver` is the object that hands a DynamicMethod to the compiler.
process::MethodIl read_dynamic_il(Inspector& inspector, const Object& resolver);
// Those whose name matches. The heap must have been walked.
std::vector<Object> find_dynamic_methods(Inspector& inspector, const std::string& pattern);

} // namespace clrscope::inspect
