#pragma once

// What the agent and clrscope say to each other over a Unix stream socket.
//
// An agent stays in its process for good, so this is a released format: add message types, and
// add fields at the end of a message. Readers skip what they do not know. Numbers are LEB128,
// and text and blobs are a length and bytes.

#include "base/bytes.h"
#include "base/clock.h"
#include "clr/com.h"

namespace clrscope::wire {

// Changes only when an old peer could not follow.
constexpr uint32_t kVersion = 1;
constexpr std::string_view kGreeting = "clrscope agent";

constexpr clr::Guid kAgentClass = clr::guid(0x6C1B7A52, 0x93D4, 0x4E0F, 0xA7C8'51F20B9E6D34);
constexpr std::string_view kAgentClassText = "{6C1B7A52-93D4-4E0F-A7C8-51F20B9E6D34}";
// On launch the agent connects to the socket that this variable names. On attach it listens on
// the path that comes as the attach's client data.
constexpr const char* kLaunchSocketVariable = "CLRSCOPE_SOCKET";

// Features: those that an agent has, and those that a client asks for.
constexpr uint64_t kCpu = 1;
constexpr uint64_t kWall = 2;
constexpr uint64_t kAlloc = 4;
constexpr uint64_t kAllocExact = 8;
constexpr uint64_t kLive = 16; // follows what one of the two above finds
constexpr uint64_t kNativeMemory = 32;
constexpr uint64_t kGc = 64;
constexpr uint64_t kCallbacks = 128;
constexpr uint64_t kEvents = 256;

constexpr uint32_t kHighestRate = 10'000;
constexpr size_t kMostProviders = 12;
constexpr size_t kDeepestStack = 16'384;
constexpr size_t kLargestMessage = size_t{64} << 20U;

// Each message is a 32-bit size of what follows, a type byte, and these fields.
enum class Type : uint8_t {
    // From the client.
    Start = 1, // features, rate, count (provider, keywords, level)...
    Stop = 2,

    // From the agent.
    Hello = 16,   // greeting, version, features, runtime major, minor, patch
    Refused = 17, // reason
    Started = 18, // time, process CPU, CpuSource, CPU period, why the rate is lower than asked
    Status = 19,  // time, process CPU, agent CPU, lost samples, their CPU time, skipped threads
    Stopped = 20,
    Losses = 21, // for each Loss so far: count, bytes

    Thread = 32,      // thread, OS id, name; sent again when the name changes
    ThreadEnded = 33, // thread

    // A range of addresses replaces every earlier range that it overlaps.
    Library = 48,  // start, size, load bias, path, build id
    Assembly = 49, // module, AssemblyKind, path, MVID, PDB id, PDB path
    Method = 50,   // function, MethodKind, module, token, type, name, arguments
    Code = 51,     // start, size, function, IL map, inline nodes, inline mappings, machine code
    Stub = 52,     // address
    Unknown = 53,  // address
    Class = 54,    // class, type, base type

    Stack = 64, // thread, time, StackFlags, CPU time, then raw 64-bit addresses, leaf first
    Wall = 65,  // thread, time, blocked, wall time, observations: at its last stack of that kind

    // Notes. Each starts with thread, time, StackFlags, addresses, a class or function, and a blob.
    Allocation =
        80,         // count, size of them all, Heap, Weighing, amount, block (zero if not followed)
    GcEvent = 81,   // id, version; the blob is the runtime's payload
    Regions = 82,   // the size of large objects, at the start; the blob holds clr::GenerationRange
    Callback = 83,  // its slot, a number; the blob is text
    Compiled = 84,  // function, size of its code, the runtime's method flags
    EventKind = 85, // kind, provider's place in Start, id, version; the blob is EventPipe metadata
    Event = 86,     // kind; the blob is the payload

    Fates = 96,         // count (zigzag change of time, block, Fate, detail)...
    FrozenRegions = 97, // a blob of clr::FrozenRange
    MallocTotals = 98,  // time, bytes in use in arenas, bytes mapped for large blocks, last
};

enum class CpuSource : uint8_t { Timer = 0, PerfAndTimer = 1 };
enum class AssemblyKind : uint8_t { File = 0, InMemory = 1 };
enum class MethodKind : uint8_t { Declared = 0, Dynamic = 1 };

enum StackFlags : uint8_t {
    Truncated = 1,
    Blocked = 2,
    Collecting = 4, // the thread was running a garbage collection
};

enum class Heap : uint8_t { Small = 0, Large = 1, Pinned = 2, Malloc = 3, Mapping = 4 };

// How an allocation was picked, and what its amount is.
enum class Weighing : uint8_t {
    Exact = 0,
    Poisson = 1,      // a byte of it was, at this mean distance
    Tick = 2,         // by the runtime's counter, which had run up this many bytes
    Threshold = 3,    // with the chance size / amount, or surely if it is larger
    FollowedOnly = 4, // likewise, and it is part of an exact count too
};

// The detail is the generation that an object is in, or the bytes that were unmapped.
enum class Fate : uint8_t { Died = 0, Survived = 1, Shrank = 2 };

struct BlockFate {
    Nanos time;
    uint64_t block;
    Fate fate;
    uint64_t detail;
};

enum class Loss : uint8_t { Objects = 0, NativeBlocks = 1, Events = 2 };
constexpr size_t kLossKinds = 3;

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

} // namespace clrscope::wire
