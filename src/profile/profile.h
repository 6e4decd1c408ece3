#pragma once

// The model that every source of samples becomes, and that every report and export reads.

#include "base/clock.h"
#include "profile/import.h"
#include "profile/labels.h"
#include "profile/memory.h"
#include "profile/requests.h"
#include "profile/table.h"
#include "profile/waiting.h"
#include "symbols/frame.h"

#include <deque>
#include <map>

namespace clrscope::profile {

using symbols::FunctionKind;
using symbols::Module;
using symbols::ModuleKind;
using symbols::SourceFile;

// Frames that stand for no code.
constexpr std::string_view kTruncatedMarker = "[truncated]";
constexpr std::string_view kGcMarker = "[gc]";
constexpr std::string_view kRunningMarker = "[running]";
// These are followed by a name.
constexpr std::string_view kTypePrefix = "[type] ";
using symbols::kJitPrefix;
using symbols::kRuntimePrefix;

constexpr std::string_view kServerGcThread = ".NET Server GC";
constexpr std::string_view kPoolThread = ".NET TP Worker";
constexpr std::string_view kCallbackProvider = "Profiler";
// The source of a setting that the collections themselves show.
constexpr std::string_view kObserved = "observed";

struct Function {
    std::string name;
    FunctionKind kind = FunctionKind::Marker;
    ModuleId module = ModuleId::None;
    // A method's name starts with its namespace, which the dots alone do not tell from its types.
    uint32_t namespace_length = 0;
    std::string qualified = {};  // with the namespaces of type arguments, if that differs
    std::string parameters = {}; // "(int, string)", if its type has overloads of it

    const std::string& longest_name() const { return qualified.empty() ? name : qualified; }
    bool stands_for_missing_calls() const {
        return kind == FunctionKind::Marker && name == symbols::kMissingCallsMarker;
    }
    // A type, or a kind of collection, under the function that it belongs to.
    bool is_label() const {
        return kind == FunctionKind::Marker && name.starts_with('[') &&
               name.find("] ") != std::string::npos && !is_purpose();
    }
    // It says what the native frames under it are for.
    bool is_purpose() const {
        return kind == FunctionKind::Marker &&
               (name.starts_with(kJitPrefix) || name.starts_with(kRuntimePrefix) ||
                name == kGcMarker || name == symbols::kAgentMarker);
    }
    // Not a stub and not native.
    bool is_method_or_marker() const { return kind < FunctionKind::Stub; }

    auto operator<=>(const Function&) const = default;
};

struct Frame {
    FunctionId function{};
    uint32_t token = 0; // with the IL offset, so that a PDB found later can give the line
    uint32_t il_offset = symbols::kNoIlOffset;
    FileId file = FileId::None;
    uint32_t line = 0;

    auto operator<=>(const Frame&) const = default;
};

struct Location {
    std::vector<Frame> frames;                   // never empty; all but the first are inlined
    uint64_t offset = 0;                         // in the module, for a nameless function
    symbols::Tier tier = symbols::Tier::Unknown; // of the first frame
    CodeId code = CodeId::None;
    uint32_t code_offset = 0; // for a caller, inside its call

    auto operator<=>(const Location&) const = default;
};

// One compiled version of a method.
struct Code {
    // From `offset` on, the machine code is that of this place in the source.
    struct Statement {
        uint32_t offset = 0;
        LocationId place{};
        std::string il; // a line for each instruction

        bool operator==(const Statement&) const = default;
    };

    bool is_arm64 = false;
    Address start = 0;
    std::string bytes;
    std::vector<Statement> statements; // by offset, and the first is at zero

    bool operator==(const Code&) const = default;
};

// A stack is its last location and the stack above it, which has a lower id. Equal stacks may
// have different ids.
struct Stack {
    StackId parent = StackId::Empty;
    LocationId location{};

    bool operator==(const Stack&) const = default;
};

struct Inlining {
    FunctionId caller{};
    FunctionId callee{};
    bool certain = false;

    auto operator<=>(const Inlining&) const = default;
};

// Counters of one process, from when its sampling began.
struct ProcessTotals {
    Nanos end = 0;
    Nanos kernel_cpu = 0; // of all its threads, by the kernel's count
    Nanos agent_cpu = 0;  // the part of that used by the agent's own thread
    uint64_t lost_samples = 0;
    Nanos lost_cpu = 0;
    uint64_t skipped_threads = 0;
    // Of the control group that limits its CPU.
    uint64_t limit_periods = 0;
    uint64_t throttled_periods = 0;
    Nanos throttled_time = 0;
    // The weight of the samples that ticks took: of threads without a running perf event, and in
    // the kernel beside one.
    Nanos tick_cpu = 0;
    Nanos kernel_tick_cpu = 0;
    uint64_t small_stack_threads = 0; // not sampled, as a signal might not fit on their stacks
    // How often a library took the sampling signal over, and the CPU time until that was noticed.
    uint64_t taken_signals = 0;
    Nanos taken_signal_cpu = 0;

    bool operator==(const ProcessTotals&) const = default;
};

struct Process {
    uint32_t pid = 0;
    std::vector<std::string> arguments;
    std::string runtime;
    Nanos start = 0;
    Nanos cpu_before_start = 0;
    std::string cpu_source;
    Nanos cpu_period = 0;
    std::string rate_shortfall; // why it was sampled less often than asked
    ProcessTotals totals;
    Tracking tracking = {};
    Hooking hooking = {};
    Inventory inventory = {};
    Following following = {};
    Labels labels = {};
    Nanos tick = 0; // of the kernel; zero if it is not known

    bool operator==(const Process&) const = default;
};

struct Thread {
    ProcessId process{};
    uint32_t tid = 0;
    std::string name;

    bool operator==(const Thread&) const = default;
};

// Times count from the start of the recording. A blocked sample covers the `weight` before `time`.
struct Sample {
    Nanos time = 0;
    uint64_t weight = 0;
    StackId stack = StackId::Empty;
    ThreadId thread{};
    uint32_t count = 1; // how many observations it stands for
    bool blocked = false;

    bool operator==(const Sample&) const = default;
};

// In blocks, so that millions of samples are never copied to make room.
using SampleBlocks = std::vector<std::vector<Sample>>;

struct Event {
    Nanos time = 0;
    ThreadId thread{};
    TextId name{}; // "Provider/Event"
    TextId detail{};
    uint64_t count = 1; // more where only their number was kept

    bool operator==(const Event&) const = default;
};

struct Settings {
    Nanos unix_start = 0;
    uint32_t rate = 0;
    bool launched = false;
    std::vector<std::string> metrics;      // the first is the default
    std::vector<std::string> watched = {}; // patterns for threads
    Nanos stall_threshold = 0;
    bool has_awaiters = false;
    bool has_requests = false;
    bool has_wall_contexts = false;
    bool has_tests = false; // they were looked for

    bool operator==(const Settings&) const = default;
};

struct Profile {
    Settings settings;
    bool complete = false; // the recorder closed it
    Nanos recorder_cpu = 0;
    Import import;

    Table<ProcessId, Process> processes;
    Table<ThreadId, Thread> threads;
    Table<ModuleId, Module> modules{1};
    Table<FileId, SourceFile> files{1};
    Table<FunctionId, Function> functions;
    Table<LocationId, Location> locations;
    Table<StackId, Stack> stacks{1};
    std::vector<Inlining> inlinings;
    std::map<CodeId, Code> code;                              // only of what has enough samples
    std::map<std::string, SampleBlocks, std::less<>> samples; // by metric
    std::deque<Allocation> allocations;                       // by AllocationId
    std::vector<Collection> collections;                      // in the order in which they ended
    std::vector<Resident> residents;
    Table<TextId, std::string> texts;
    std::deque<Event> events;
    std::deque<Wait> waits;
    std::deque<Throw> throws;
    std::vector<PoolState> pool_states;
    std::deque<Operation> operations;
    std::deque<QueuedWork> queued_work;
    std::deque<CallTimes> call_times;
    std::deque<Counter> counters;
    Table<RequestId, Request> requests{1};
    Table<ScopeId, Scope> scopes{1};
    std::deque<TestRun> test_runs;
    Table<StackId, Context> contexts; // it may end before the stacks do

    bool has_scopes() const { return scopes.size() > 1 || !test_runs.empty(); }
    Context context_of(StackId stack) const {
        return contexts.has(stack) ? contexts[stack] : Context{};
    }
    // A new row like `stack`.
    StackId add_variant(Stack stack, const Context& context) {
        const StackId id = stacks.add(stack);
        contexts.grow_to(stacks.size());
        contexts[id] = context;
        return id;
    }

    bool operator==(const Profile&) const = default;
};

// Whether its stacks can have awaiters and a request.
inline bool has_contexts(const Profile& profile, std::string_view metric) {
    const Metric* known = find_metric(metric);
    return known != nullptr && known->has_contexts &&
           (metric != kWallMetric || profile.settings.has_wall_contexts);
}

// The frame under the stack that set it off.
inline std::string label_of(const Collection& collection) {
    return std::string(kGcMarker) + " " + std::string(kGenerationNames[collection.generation]) +
           " " + std::string(collection.kind_name());
}

template <class Visit>
void for_each_sample(const Profile& profile, std::string_view metric, const Visit& visit) {
    if (const auto blocks = profile.samples.find(metric); blocks != profile.samples.end()) {
        for (const auto& block : blocks->second) {
            std::ranges::for_each(block, visit);
        }
    }
}

} // namespace clrscope::profile
