#pragma once

// What the agent and clrscope say to each other over a Unix stream socket, or on Windows a named
// pipe.
//
// Both sides must have the same version. Numbers are LEB128, and text and blobs are a length and
// bytes.
//
// A process that exits cannot wait for a client that has fallen behind. Its last byte then comes
// with a descriptor of a file, which has the rest of the stream.

#include "base/bytes.h"
#include "base/clock.h"
#include "clr/bcl/clients.h"
#include "clr/com.h"
#include "clr/recorded_kinds.h"

namespace clrscope::wire {

// Raise it with every change to a message.
constexpr uint32_t kVersion = 7;
constexpr std::string_view kGreeting = "clrscope agent";

constexpr clr::Guid kAgentClass = clr::guid(0x6C1B7A52, 0x93D4, 0x4E0F, 0xA7C8'51F20B9E6D34);
constexpr std::string_view kAgentClassText = "{6C1B7A52-93D4-4E0F-A7C8-51F20B9E6D34}";
// Of the same library. It takes the main profiler's place, which hooks need.
constexpr clr::Guid kMainClass = clr::guid(0x6C1B7A52, 0x93D4, 0x4E0F, 0xA7C8'51F20B9E6D35);
constexpr std::string_view kMainClassText = "{6C1B7A52-93D4-4E0F-A7C8-51F20B9E6D35}";
// On launch the agent connects to the socket that this variable names. On attach it listens on
// the path that comes as the attach's client data, after one byte of SocketNaming.
constexpr const char* kLaunchSocketVariable = "CLRSCOPE_SOCKET";
// A name would stay behind if the process were killed. So the agent removes it, and keeps the file
// open for clients to reach through /proc/PID/fd, unless the client cannot see that.
enum class SocketNaming : char { Nameless = '-', Named = '+' };

// The features that a client asks for.
constexpr uint64_t kCpu = 1;
constexpr uint64_t kWall = 2;
constexpr uint64_t kAlloc = 4;
constexpr uint64_t kAllocExact = 8;
constexpr uint64_t kLive = 16; // follows what one of the two above finds
constexpr uint64_t kNativeMemory = 32;
constexpr uint64_t kGc = 64;
constexpr uint64_t kCallbacks = 128;
constexpr uint64_t kEvents = 256;
constexpr uint64_t kLocks = 512;
constexpr uint64_t kExceptions = 1024;
constexpr uint64_t kMessages = 2048; // of exceptions
constexpr uint64_t kThreadPool = 4096;
constexpr uint64_t kStalls = 8192; // wall time, more closely for some threads
constexpr uint64_t kCalls = 16'384;
constexpr uint64_t kInventory = 32'768;
constexpr uint64_t kAdaptiveWallRate = 65'536;
constexpr uint64_t kTrap = 262'144;     // holds the first throw of each class
constexpr uint64_t kContexts = 524'288; // a Context comes before samples and notes with stacks
constexpr uint64_t kRequests = 1'048'576;
constexpr uint64_t kAwaits = 2'097'152;
constexpr uint64_t kIo = 4'194'304;
// Contexts have the regions of the Clrscope library, from when a process has loaded that.
constexpr uint64_t kRegions = 8'388'608;
constexpr uint64_t kTests = 16'777'216; // likewise the test method, in a process that has one
// With kAlloc: every object of the threads for which the library asks.
constexpr uint64_t kAssertions = 33'554'432;

// In a stack, with a function in its other bits: the JIT is compiling that.
constexpr Address kCompilingFrame = Address{1} << 62U;

constexpr uint32_t kHighestRate = 10'000;
constexpr size_t kMostProviders = 12;
constexpr size_t kMostHooks = 4096;
constexpr size_t kLongestStatement = 16'384; // in characters; the rest is cut off
constexpr size_t kDeepestStack = 16'384;
constexpr size_t kLargestMessage = size_t{64} << 20U;

// Each message is a 32-bit size of what follows, a type byte, and these fields.
enum class Type : uint8_t {
    // From the client.
    // features, rate, count thread-pattern..., count method-pattern...,
    // count (provider, keywords, level, arguments)...
    Start = 1,
    Stop = 2,
    // In place of Start: fork a copy of the process. It ends with the connection.
    // Sent again, it renews the bytes.
    Freeze = 3,  // the longest that the copy may live, the bytes that the process may take
    Release = 4, // the ticket of a Trapped
    Flush = 5,

    // From the agent.
    // greeting, version, whether it supports the runtime, runtime major, minor, patch, has the
    // main place, its own path
    Hello = 16,
    Refused = 17, // reason, and what to do if trying later is of no use
    // time, process CPU, CpuSource, CPU period, why the rate is lower than asked, the kernel's tick
    Started = 18,
    // time, process CPU, agent CPU, lost samples, their CPU time, skipped threads, CPU time sampled
    // by ticks alone, by ticks beside perf events, threads with a small stack, signals taken over,
    // CPU time missed by that
    Status = 19,
    Stopped = 20,
    Losses = 21, // for each Loss so far: count, bytes
    Frozen = 22, // the pause; a descriptor of the copy's memory has come with Copy before it
    Copy = 23,
    Flushed = 24, // all that was queued when the Flush came has been sent

    Thread = 32,      // thread, OS id, name; sent again when the name changes
    ThreadEnded = 33, // thread

    // A range of addresses replaces every earlier range that it overlaps.
    Library = 48,  // start, size, load bias, path, build id, and on Windows the path of its PDB
    Assembly = 49, // module, AssemblyKind, path, MVID, PDB id, PDB path
    Method = 50,   // function, MethodKind, module, token, type, name, arguments
    Code = 51,     // start, size, function, is precompiled, IL map, inline nodes, inline mappings,
                   // machine code
    Stub = 52,     // address, kind
    Unknown = 53,  // address
    Class = 54,    // class, type, base type, module

    Stack = 64, // thread, time, StackFlags, CPU time, then raw 64-bit addresses, leaf first
    Wall = 65,  // thread, time, WallState, wall time, observations
    // Of the Stack or note that comes next, if it could be read. See context.h.
    // span, one more than the index of the Activity, blobs of Link, Sighting and RequestFacts,
    // and the scope
    Context = 66,

    // Notes. Each starts with thread, time, StackFlags, addresses, a class or function, and a blob.
    TestStep = 75,     // TestStep; the last test in its Context is the one
    MissedRegion = 76, // the blob is its name in UTF-16: it has ended, but began unrecorded
    // Io, key, the key of what it is a part of or a hash of an Open's pool, a statement's Client or
    // up to eight letters of an HTTP method, stack pointer. The blob is UTF-16, or for Http the
    // event's payload.
    IoStart = 77,
    IoStep = 78,     // IoStep, key, the time in a queue or whether the thread waited, stack pointer
    FileIo = 79,     // Io, start, count, duration of them all, failures; the blob is the path
    Allocation = 80, // count, size of them all, Heap, Weighing, amount, block (zero if not
                     // followed), halvings
    GcEvent = 81,    // id, version; the blob is the runtime's payload
    Regions = 82,    // the size of large objects, at the start; the blob holds clr::GenerationRange
    Callback = 83,   // its slot, a number; the blob is text
    Compiled = 84,   // function, size of its code, the runtime's method flags
    EventKind = 85,  // kind, provider's place in Start, id, version; the blob is EventPipe metadata
    Event = 86,      // kind; the blob is the payload
    Wait = 87,       // WaitStep, lock, the OS id of its holder
    Thrown = 88,     // count, serial, whether their messages may differ; the blob is one, in UTF-16
    Caught = 89,     // count, the serial of their Thrown
    // What has been added since the last one. The blob holds (node, parent, hook, calls, self
    // time)..., and node 0 is the root, and node 1 the root of truncated stacks.
    Calls = 90, // whether the thread has ended
    // Likewise: (hook, total time, longest, calls not timed, count (bucket, calls)...)...
    CallTimes = 91,
    Trapped = 92,    // ticket; the thread waits for Release
    RequestEnd = 93, // time; its Context has the request
    // The first link of its Context is what it awaited.
    Await = 94, // the time of its end, duration, count: zero for a further part of one

    Fates = 96,         // count (zigzag change of time, block, Fate, detail)...
    FrozenRegions = 97, // a blob of clr::FrozenRange
    MallocTotals = 98,  // time, bytes in use in arenas, bytes mapped for large blocks, last
    Pool = 99,          // time, threads, those at work, queued items, time suspended so far
    // its number, function, whether that is the body of a state machine, whether code that was
    // generated at run time may have it inlined
    Hook = 100,
    // hooks, picoseconds a call, lost calls, for each Unhooked: count, a name; a blob with the
    // numbers of those that were taken out early
    Hooking = 101,
    // count (event source, level, keywords, counter interval in ms)..., count meter...; the level
    // is one more than the real one, and zero for a source that is off
    Inventory = 102,
    Suspended = 103,  // how many async methods had not ended at the end
    IoCoverage = 104, // a blob with an IoCoverage for each of clr::bcl::kClientLibraries
    // time, for how long, and a blob with the RequestFacts of a work item that waits for a thread
    Queued = 105,
    ReadsScopes = 106,   // from here on, a stack without a Context may have had a scope
    UnmarkedTests = 107, // how many test methods so far cannot be told apart
};

enum class CpuSource : uint8_t { Timer = 0, PerfAndTimer = 1, SamplerThread = 2 };
enum class AssemblyKind : uint8_t { File = 0, InMemory = 1 };
enum class MethodKind : uint8_t { Declared = 0, Dynamic = 1 };

// The time is at the thread's last stack of that kind. Unsampled is running time, mostly the wait
// for a CPU, that no CPU sample has followed.
enum class WallState : uint8_t { Running, Blocked, Unsampled };

enum StackFlags : uint8_t {
    Truncated = 1,
    Blocked = 2,
    Collecting = 4, // the thread was running a garbage collection
};

using clr::Heap;
using clr::kUnhookedKinds;
using clr::Unhooked;
using clr::Weighing;

// The detail is the generation that an object is in, or the bytes that were unmapped.
enum class Fate : uint8_t { Died = 0, Survived = 1, Shrank = 2 };

struct BlockFate {
    Nanos time;
    uint64_t block;
    Fate fate;
    uint64_t detail;
};

enum class Loss : uint8_t { Objects, NativeBlocks, Events, Requests, Awaits, Operations };
constexpr size_t kLossKinds = 6;

using clr::bcl::Io;
// A request is told to fail before it stops, and a stop does not always have its key.
enum class IoStep : uint8_t { Succeeded, Failed, Closed, LeftQueue, WillFail, HttpStopped };
// The detail of an open whose source does not tell when it makes a new connection.
constexpr uint64_t kConnectsUnseen = 1;
enum class IoCoverage : uint8_t { NotLoaded, Recorded, NoMainSlot, NotSupported, NotRequested };

enum class WaitStep : uint8_t { LockStart = 0, LockEnd = 1, HandleStart = 2, HandleEnd = 3 };

// A test that returns a task which is not its own may go on after its method has returned.
enum class TestStep : uint8_t { Begins, Ends, ReturnsTask };

// How a type is written in a Method or Class message.
//   type       Unknown | Named count name... arguments | Array rank type
//   arguments  count (parameter-name type)...
// The names run from the innermost type outwards, each with its namespace.
enum class TypeForm : uint8_t { Unknown = 0, Named = 1, Array = 2 };
constexpr unsigned kDeepestType = 8;

// Writes one message: the fields go to `out` while this lives.
class Message {
public:
    Message(ByteWriter& out, Type type) : out_(&out), start_(out.size()) {
        out.fixed(uint32_t{0});
        out.fixed(type);
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;
    ~Message() { out_->patch(start_, static_cast<uint32_t>(out_->size() - start_ - 4)); }

    template <class... Numbers> Message& numbers(Numbers... values) {
        (out_->varint(static_cast<uint64_t>(values)), ...);
        return *this;
    }

    Message& text(std::string_view value) { return blob(bytes_of(value)); }

    Message& blob(Bytes value) {
        out_->blob(value);
        return *this;
    }

private:
    ByteWriter* out_;
    size_t start_;
};

struct Received {
    Type type;
    Bytes fields;
};

// The first message of `stream`, which is then advanced, once all of it has arrived.
inline std::optional<Received> take_message(Bytes& stream) {
    ByteReader reader(stream);
    ByteReader body(reader.take(reader.fixed<uint32_t>()));
    if (!reader.ok()) {
        return std::nullopt;
    }
    stream = stream.subspan(reader.position());
    const auto type = static_cast<Type>(body.byte());
    return Received{type, body.take(body.remaining())};
}

// The next string of an event's payload, without its zero.
inline Bytes take_wide_text(ByteReader& fields) {
    ByteReader ahead = fields;
    size_t size = 0;
    while (ahead.fixed<char16_t>() != 0) {
        size += sizeof(char16_t);
    }
    const Bytes text = fields.take(size);
    fields.fixed<char16_t>();
    return text;
}

// How long a thread waits at its throw for a dump. No collection can start meanwhile, so a client
// that hangs must not hold the program for long.
constexpr Nanos kLongestThrowHold = 5 * kSecond;

} // namespace clrscope::wire
