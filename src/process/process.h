#pragma once

// A process at one moment. Threads go by their OS ids.

#include "base/signal_frame.h"
#include "clr/bcl/blocking.h"
#include "heap/facts.h"
#include "symbols/frame.h"

#include <optional>

namespace clrscope::process {

// An object. A string and a box have their value as text.
struct ObjectSummary {
    Address address = 0; // zero for null
    std::string type;
    std::optional<std::string> text;
};

enum class FrameKind : uint8_t {
    Managed,
    Native,
    Stub,
    Marker, // no code: a signal, or a break in the stack
};

struct Frame {
    FrameKind kind = FrameKind::Marker;
    std::string name;
    Address address = 0; // inside the running or calling instruction, or zero
    Address stack_pointer = 0;
    Address module = 0;
    uint32_t token = 0;
    uint32_t il_offset = symbols::kNoIlOffset;
    bool is_inlined = false; // into the next frame, whose address and stack pointer it has
    // These three are filled in from files, after the process has been let go.
    bool is_nameless = false;
    std::string file = {};
    uint32_t line = 0;
};
using Stack = std::vector<Frame>; // leaf first

// Markers.
constexpr std::string_view kSignalFrame = "[signal]";
constexpr std::string_view kMissingFrames = "[frames missing]";

struct Module {
    Address id = 0; // the runtime's own for an assembly, and the base for a library
    Address base = 0;
    uint64_t size = 0;
    bool is_managed = false;
    bool is_precompiled = false;
    bool is_emitted = false;
    std::string path;
    std::string build_id; // of an assembly, that of its PDB
    std::string pdb_path;
    std::string version;
    // Of a library.
    Address bias = 0;
    Address frame_header = 0;
    bool is_of_windows = false;
};

using clr::bcl::WaitKind;

struct Wait {
    WaitKind kind = WaitKind::None;
    bool has_timeout = false; // as far as the stack tells
    Address object = 0;       // zero if it was not found
    uint32_t joined = 0;      // a managed id
    // If it waits for that thread to run this type's initializer, and not to end.
    std::string initialized_type = {};
};

struct Register {
    std::string name;
    uint64_t value = 0;
};

// An instruction that the processor refused.
struct Fault {
    int signal = 0;
    size_t frame = 0; // its place in the stack
    std::string instruction;
    std::optional<Address> address;
    MemoryAccess access = MemoryAccess::Unknown;
    bool is_overflow = false;
    std::vector<Register> registers = {};
};

// The expressions of which one was null, as C# writes them.
struct NullSuspects {
    std::vector<std::string> expressions;
    bool is_certain = false; // that it was one of them
};

// As the code that asked for it tells.
struct Allocation {
    std::string type;
    uint64_t size = 0; // zero if it depends on a length that is not known
};

struct Exception {
    ObjectSummary object;
    std::string message;
    uint32_t result = 0;
    Stack trace;
    std::string earlier_trace; // as text, from where it was first thrown
    std::vector<Exception> inner;
    uint64_t inner_count = 0;
    NullSuspects null = {};  // of a NullReferenceException
    Allocation refused = {}; // of an OutOfMemoryException
};

struct AsyncLocal {
    ObjectSummary key;
    std::string name; // of the static field that holds it
    ObjectSummary value;
};

struct StackObject {
    ObjectSummary object;
    Address slot = 0;     // zero for a register
    bool is_root = false; // and not just a word that points to it
};

struct Thread {
    uint32_t os_id = 0;
    uint32_t managed_id = 0; // zero if the runtime does not know it
    std::string name;
    bool is_finalizer = false;
    bool is_pool_worker = false;
    // No collection can start until it reaches a safe point.
    bool is_cooperative = false;
    bool is_in_runtime = false; // above its newest managed frame
    bool is_blocked = false;    // in a system call
    bool is_whole = false;
    Stack frames;
    Wait wait;
    Address task = 0;                  // that it runs
    std::vector<Exception> exceptions; // the newest first
    bool is_throwing = false;          // the first of them has not been dealt with yet
    std::vector<StackObject> objects;
    std::vector<AsyncLocal> async_locals;
};

enum class LockKind : uint8_t { ThinMonitor, Monitor, Lock, ReaderWriter, Semaphore, Mutex };

struct Owner {
    uint32_t thread = 0; // zero if it has ended, or is not known
    WaitKind mode = WaitKind::None;
    uint32_t depth = 1;
    bool has_ended = false;
};

// Like things that were counted.
struct Tally {
    std::string name;
    uint64_t count = 0;
};

// What can wait or be waited for: a thread by its id, or a task or a semaphore by its address.
using Party = uint64_t;

// Who has a semaphore, as far as the methods' IL and state tell.
struct Holders {
    std::vector<Party> parties;
    bool are_all = false;
    // Those who take it also release it, so it is no signal.
    bool is_used_as_lock = false;
    // A thread has taken some semaphore, and it is not known which.
    bool may_be_a_thread = false;
};

struct Lock {
    LockKind kind = LockKind::Monitor;
    ObjectSummary object;
    std::string name; // of the static field that holds it
    std::vector<Owner> owners;
    std::vector<uint32_t> waiters;
    uint64_t waiter_count = 0; // by its own count
    std::vector<Tally> async_waiters;
    int64_t free_count = 0;                 // of a semaphore
    std::vector<Address> queued_tasks = {}; // of a semaphore, the next first
    Holders holders = {};
};

// Pending awaits that stand at the same places.
struct AsyncStack {
    uint64_t count = 0;
    std::vector<Address> tasks; // the innermost, of the first few
    bool is_reachable = true;
    std::string awaited;
    Stack frames;
    std::vector<uint32_t> blocked_threads;
    bool is_ready = false; // its await has ended, and it waits for a thread
};

// Where suspended methods stand, and what the innermost awaits.
struct AwaitPlace {
    Stack frames;
    std::string awaited;
};

// An async method that has not ended, or a task that stands for others.
struct PendingTask {
    enum State : uint8_t {
        Awaiting,
        Running,      // on `thread`
        Posted,       // to the SynchronizationContext of `thread`
        AwaitsSource, // a task that some code has to complete, as through a TaskCompletionSource
        Forsaken,     // such a task, which no code can reach
    };

    Address address = 0;
    uint32_t place = 0;
    uint32_t thread = 0;
    State state = Awaiting;
    bool has_timeout = false;
    bool needs_all = true; // of the tasks that it awaits
};

struct TaskLink {
    Address waiter = 0;
    Address awaited = 0;

    auto operator<=>(const TaskLink&) const = default;
};

// One that ASP.NET Core has not answered yet. A thread works on it, or else it has a task.
struct Request {
    std::string method;
    std::string path;
    std::optional<Nanos> age;
    Party party = 0;
};

struct PendingWork {
    std::vector<AwaitPlace> places;
    std::vector<PendingTask> tasks; // by address
    std::vector<TaskLink> links;    // sorted
    std::vector<Request> requests;  // the oldest first

    const PendingTask* task(Party party) const;
    std::span<const TaskLink> awaited_by(Address waiter) const;
};

struct TaskLocals {
    Address task = 0;
    std::string name;
    std::vector<AsyncLocal> locals;
};

// Those in the heap with one type, that were thrown at one place or never.
struct ExceptionGroup {
    Exception first;
    uint64_t count = 0;
    uint64_t reachable = 0;
    std::vector<Tally> messages = {}; // the commonest
    uint64_t message_count = 0;
};

struct Timers {
    std::string callback;
    std::string state; // its type
    uint64_t count = 0;
    Nanos due = 0;    // the shortest, from when it was set
    Nanos period = 0; // zero if it fires once
};

struct Pool {
    struct Counts {
        uint32_t threads, working, goal, least, most;
    };

    std::optional<Counts> counts; // none if it has never been used
    uint64_t queued = 0;
    std::vector<Tally> work;
    std::vector<Timers> timers;
};

struct Collector {
    // It waits for the threads to stop.
    bool is_suspending = false;
    uint64_t due_finalizers = 0;
    // It changes whenever a thread allocates.
    uint64_t progress = 0;
    // The size of the last allocation that it refused. It is zero for any small object.
    std::optional<uint64_t> refused;
};

struct TypeTotal {
    std::string name;
    uint64_t count = 0;
    uint64_t bytes = 0;
};

struct HeapLimit {
    uint64_t bytes = 0;  // zero if there is none, or it is not known
    std::string setting; // "DOTNET_GCHeapHardLimit=0x10000000"; empty if none sets it
};

// What the managed heap holds, where memory is short.
struct Shortage {
    HeapLimit limit;
    uint64_t alive_bytes = 0;
    uint64_t dead_bytes = 0;
    std::vector<TypeTotal> alive = {}; // the largest types
    std::vector<TypeTotal> dead = {};
};

// Why a core was written.
struct Cause {
    uint32_t thread = 0;
    int signal = 0;
    int code = 0; // positive if the kernel sent it
    Address address = 0;
    // Without a signal, `run --dump-on` took it: at a throw on that thread, or at this size.
    uint64_t resident = 0;
    // Of the exception in a dump from Windows. A bad access counts as SIGSEGV too.
    uint32_t windows_code = 0;
    MemoryAccess access = MemoryAccess::Unknown;
};

constexpr uint32_t kAccessViolation = 0xC0000005;
constexpr uint32_t kStackOverflow = 0xC00000FD;

inline bool is_bad_access(const Cause& cause) {
    return cause.windows_code == kAccessViolation || cause.windows_code == kStackOverflow;
}

struct Process {
    heap::Origin origin;
    std::vector<heap::Gap> gaps;
    Cause cause;
    Collector collector;
    std::vector<Module> modules; // by id
    std::vector<Thread> threads; // by id
    std::vector<Lock> locks;
    std::vector<AsyncStack> awaits;
    PendingWork pending;
    std::vector<TaskLocals> task_locals;
    std::vector<ExceptionGroup> exceptions;
    std::optional<Pool> pool;
    Shortage shortage;
    uint64_t managed_bytes = 0; // up to the ends of the regions' objects
    std::optional<heap::NativeMemory> native;
    // On the thread of the cause.
    std::optional<Fault> fault;

    const Thread* thread(Party party) const;
    const Module* module(Address id) const;
};

// Its name, or else "thread 1234".
std::string name_of(const Thread& thread);
// "'Worker' (1234)" or "thread 1234".
std::string label_of(const Process& process, uint32_t thread);
// "Shop.Bank.Transfer (Bank.cs:12)".
std::string place_of(const Frame& frame);
std::string_view name_of(LockKind kind);
std::string_view name_of(WaitKind kind);
// "the monitor of Shop.Bank.Gate (System.Object at 0x7f...)".
std::string label_of(const Lock& lock);

bool is_out_of_memory(const Exception& exception);

// The one that the core was written for, or else those that run managed code.
std::vector<const Thread*> threads_of_interest(const Process& process);
// By its OS id, its managed id, or a pattern for its name. All if `wanted` is empty.
std::vector<const Thread*> find_threads(const Process& process, const std::string& wanted);

} // namespace clrscope::process
