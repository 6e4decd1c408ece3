// Sends each event of a trace to the part that understands it.

#include "formats/profile_file.h"

#include "formats/event_payload.h"
#include "formats/nettrace/processes.h"
#include "formats/nettrace/runtime.h"
#include "formats/nettrace/samples.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace nettrace {
namespace {

using namespace profile;

// The runtime keeps the innermost frames.
constexpr size_t kDeepestRuntimeStack = 100;

enum class Role : uint8_t {
    None,
    ThreadSample,
    CpuSample,
    Switch,
    Runtime,
    RuntimeWithStack,
    MethodLoad,
    MethodUnload,
    MethodAtStart,
    MethodAtEnd,
    IlMap,
    EarlyIlMap,
    Module,
    Mapping,
    Symbol,
    RuntimeVersion,
    CommandLine,
    ProcessName,
};

Role role_of(const Kind& kind) {
    using enum Role;
    static const std::map<std::string_view, Role> by_name{
        {"Microsoft-DotNETCore-SampleProfiler/Thread/Sample", ThreadSample},
        {"Microsoft-DotNETCore-EventPipe/ProcessInfo", CommandLine},
        {"Microsoft-Windows-DotNETRuntime/Method/LoadVerbose", MethodLoad},
        {"Microsoft-Windows-DotNETRuntime/Method/UnloadVerbose", MethodUnload},
        {"Microsoft-Windows-DotNETRuntime/Method/ILToNativeMap", IlMap},
        {"Microsoft-Windows-DotNETRuntime/Loader/ModuleLoad", Module},
        {"Microsoft-Windows-DotNETRuntime/Loader/ModuleUnload", Module},
        {"Microsoft-Windows-DotNETRuntime/Runtime/Start", RuntimeVersion},
        {"Microsoft-Windows-DotNETRuntimeRundown/Method/DCStartVerbose", MethodAtStart},
        {"Microsoft-Windows-DotNETRuntimeRundown/Method/DCStopVerbose", MethodAtEnd},
        {"Microsoft-Windows-DotNETRuntimeRundown/Method/ILToNativeMapDCStart", IlMap},
        {"Microsoft-Windows-DotNETRuntimeRundown/Method/ILToNativeMapDCStop", EarlyIlMap},
        {"Microsoft-Windows-DotNETRuntimeRundown/Loader/ModuleDCStart", Module},
        {"Microsoft-Windows-DotNETRuntimeRundown/Loader/ModuleDCStop", Module},
        {"Microsoft-Windows-DotNETRuntimeRundown/Runtime/Start", RuntimeVersion},
        {"Universal.Events/cpu", CpuSample},
        {"Universal.Events/cswitch", Switch},
        {"Universal.System/ExistingProcess", ProcessName},
        {"Universal.System/ProcessCreate", ProcessName},
        {"Universal.System/ProcessMapping", Mapping},
        {"Universal.System/ProcessSymbol", Symbol}};
    if (const auto id = static_cast<clr::EventId>(kind.id);
        kind.provider == clr::kRuntimeProvider && RuntimeEvents::takes(id)) {
        return RuntimeEvents::needs_stack(id) ? RuntimeWithStack : Runtime;
    }
    const auto found = by_name.find(kind.described.name);
    return found != by_name.end() ? found->second : None;
}

class Reader {
public:
    Reader(Input& input, const ReadOptions& options)
        : options_(&options), builder_(input.path(), "nettrace"), stream_(input), code_(builder_),
          samples_(builder_, stream_.header()), runtime_(builder_, code_) {}

    Profile read() {
        builder_.text("");
        do {
            const std::span<const Event> events = stream_.next();
            catch_up();
            std::ranges::for_each(events, [&](const Event& event) { add(event); });
        } while (stream_.ending() == Ending::None);
        if (stream_.ending() == Ending::Damaged && !options_->salvage) {
            fail("{} is corrupt at byte {}. Copy it again, or add --salvage to read the part "
                 "before that.",
                 builder_.path(), stream_.block_position());
        }
        finish();
        return std::move(builder_.profile());
    }

private:
    void catch_up() {
        while (kinds_.size() < stream_.kinds().size()) {
            const Kind& kind = stream_.kinds()[kinds_.size()];
            kinds_.emplace_back(role_of(kind), builder_.text(kind.described.name));
        }
        while (threads_.size() < stream_.threads().size()) {
            const Thread& thread = stream_.threads()[threads_.size()];
            const ProcessId process = builder_.process(thread.pid);
            threads_.emplace_back(process, builder_.thread(process, thread.tid, thread.name));
        }
        stacks_.clear();
    }

    StackId stack_of(const Event& event, const Happening& at) {
        const auto [place, is_new] = stacks_.try_emplace({at.process, event.stack});
        if (is_new) {
            const Bytes addresses = stream_.stacks()[event.stack];
            place->second =
                code_.stack(at, addresses,
                            stream_.header().version < 6 &&
                                addresses.size() == kDeepestRuntimeStack * at.pointer_size);
        }
        return place->second;
    }

    void add(const Event& event) {
        const auto [role, name] = kinds_[event.kind];
        const auto [process, thread] = threads_[event.thread];
        Happening at{event.time, process, thread, ByteReader(event.payload),
                     stream_.header().pointer_size};
        end_ = std::max(end_, event.time);
        if (options_->events != EventUse::None && options_->from <= at.time &&
            at.time < options_->to) {
            keep(event, name, thread);
        }
        switch (role) {
        case Role::ThreadSample:
            return samples_.on_thread_sample(at, stack_of(event, at), event.follows_loss);
        case Role::CpuSample:
            return samples_.on_cpu_sample(at, stack_of(event, at));
        case Role::Switch:
            return samples_.on_switch(at, stack_of(event, at));
        case Role::Runtime:
        case Role::RuntimeWithStack:
            return runtime_.add(static_cast<clr::EventId>(stream_.kinds()[event.kind].id), at,
                                role == Role::Runtime ? StackId::Empty : stack_of(event, at));
        default:
            return learn(role, at);
        }
    }

    void learn(Role role, Happening& at) {
        Process& process = builder_.profile().processes[at.process];
        switch (role) {
        case Role::MethodLoad:
        case Role::MethodUnload:
            if (code_.on_method(at,
                                role == Role::MethodLoad ? Code::Life::Begins : Code::Life::Ends)) {
                stacks_.clear();
            }
            return;
        case Role::MethodAtStart:
        case Role::MethodAtEnd:
            has_rundown_ = true;
            code_.on_method(at, Code::Life::Lasts);
            return;
        case Role::IlMap:
        case Role::EarlyIlMap:
            return code_.on_il_map(at, role == Role::EarlyIlMap);
        case Role::Module:
            return code_.on_module(at);
        case Role::Mapping:
            return code_.on_mapping(at);
        case Role::Symbol:
            has_rundown_ = true;
            return code_.on_symbol(at);
        case Role::RuntimeVersion:
            process.runtime = runtime_version(at.fields);
            return;
        case Role::CommandLine:
            process.arguments = split_command_line(wide_text(at.fields));
            return;
        case Role::ProcessName:
            at.fields.varint(); // its id in its namespace
            process.arguments = {at.counted_text()};
            return;
        default:
            return;
        }
    }

    void keep(const Event& event, TextId name, ThreadId thread) {
        std::deque<profile::Event>& events = builder_.profile().events;
        if (options_->events == EventUse::Details) {
            events.push_back({event.time, thread, name,
                              builder_.text(payload_text(stream_.kinds()[event.kind].described,
                                                         event.payload))});
            return;
        }
        const auto [place, is_new] = counted_.try_emplace({thread, name}, events.size());
        if (is_new) {
            events.push_back({event.time, thread, name, {}, 0});
        }
        ++events[place->second].count;
    }

    void finish() {
        Profile& profile = builder_.profile();
        if (profile.processes.size() == 0) {
            fail("{} {} no events. Copy or record it again.", builder_.path(),
                 stream_.ending() == Ending::Whole ? "holds" : "was cut off early, and holds");
        }
        code_.name_all();
        samples_.finish();
        runtime_.finish();
        profile.complete = stream_.ending() == Ending::Whole;
        profile.settings.unix_start = stream_.header().unix_start;
        for (Process& process : profile.processes) {
            process.totals.end = end_ + 1;
        }
        // The file does not tell what they were, or whose.
        profile.import.lost_events = stream_.lost();
        if (stream_.lost() != 0) {
            builder_.remark(
                {"lost-samples",
                 fmt::format("The runtime dropped {}, of unknown kinds, so totals are too low. "
                             "Collect with a larger --buffersize, or with fewer providers.",
                             counted(stream_.lost(), "event"))});
        }
        if (!has_rundown_ &&
            std::ranges::count(profile.functions, FunctionKind::Nameless, &Function::kind) != 0) {
            builder_.remark(
                {"no-rundown",
                 fmt::format(
                     "{} names are missing, and shown as ?!?: the runtime lists its methods "
                     "at the end of a trace, in the rundown, and this trace has none. {}",
                     code_.has_methods() ? "Some" : "All",
                     profile.complete
                         ? "It was collected with rundown off. Collect again with it on."
                         : "It was cut off before that, as when the process is killed. "
                           "Stop the trace before the process ends.")});
        }
    }

    const ReadOptions* options_;
    ProfileBuilder builder_;
    Stream stream_;
    Code code_;
    Samples samples_;
    RuntimeEvents runtime_;
    std::vector<std::pair<Role, TextId>> kinds_;
    std::vector<std::pair<ProcessId, ThreadId>> threads_;
    absl::flat_hash_map<std::pair<ProcessId, uint32_t>, StackId> stacks_;
    absl::flat_hash_map<std::pair<ThreadId, TextId>, size_t> counted_;
    Nanos end_ = 0;
    bool has_rundown_ = false;
};

} // namespace
} // namespace nettrace

profile::Profile read_nettrace(Input& input, const ReadOptions& options) {
    return nettrace::Reader(input, options).read();
}

} // namespace clrscope::formats
