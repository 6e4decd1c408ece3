// Sends each event of a trace to the part that understands it.

#include "formats/profile_file.h"

#include "formats/nettrace/samples.h"
#include "formats/traces/event_list.h"
#include "formats/traces/managed_events.h"
#include "formats/traces/processes.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace nettrace {
namespace {

using namespace profile;
using traces::ManagedEvents;

// The runtime keeps the innermost frames.
constexpr size_t kDeepestRuntimeStack = 100;

enum class Role : uint8_t {
    None,
    ThreadSample,
    CpuSample,
    Switch,
    Mapping,
    Symbol,
    CommandLine,
    ProcessName,
};

Role role_of(const Kind& kind) {
    using enum Role;
    static const std::map<std::string_view, Role> by_name{
        {"Microsoft-DotNETCore-SampleProfiler/Thread/Sample", ThreadSample},
        {"Microsoft-DotNETCore-EventPipe/ProcessInfo", CommandLine},
        {"Universal.Events/cpu", CpuSample},
        {"Universal.Events/cswitch", Switch},
        {"Universal.System/ExistingProcess", ProcessName},
        {"Universal.System/ProcessCreate", ProcessName},
        {"Universal.System/ProcessMapping", Mapping},
        {"Universal.System/ProcessSymbol", Symbol}};
    const auto found = by_name.find(kind.described.name);
    return found != by_name.end() ? found->second : None;
}

class Reader {
public:
    Reader(Input& input, const ReadOptions& options)
        : options_(&options), builder_(input.path(), "nettrace"), stream_(input), code_(builder_),
          samples_(builder_, stream_.header()), managed_(builder_, code_),
          events_(builder_, options) {}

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
            kinds_.emplace_back(role_of(kind), ManagedEvents::role_of(kind.provider, kind.id),
                                builder_.text(kind.described.name));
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
        const auto [role, managed, name] = kinds_[event.kind];
        const auto [process, thread] = threads_[event.thread];
        Happening at{event.time, process, thread, ByteReader(event.payload),
                     stream_.header().pointer_size};
        end_ = std::max(end_, event.time);
        if (events_.wants(at.time)) {
            events_.add({at.time, thread, name}, stream_.kinds()[event.kind].described,
                        event.payload);
        }
        switch (role) {
        case Role::ThreadSample:
            return samples_.on_thread_sample(at, stack_of(event, at), event.follows_loss);
        case Role::CpuSample:
            return samples_.on_cpu_sample(at, stack_of(event, at));
        case Role::Switch:
            return samples_.on_switch(at, stack_of(event, at));
        case Role::None:
            if (managed_.add(managed, at,
                             managed.kind == ManagedEvents::Role::WithStack ? stack_of(event, at)
                                                                            : StackId::Empty)) {
                stacks_.clear();
            }
            return;
        case Role::Mapping:
            return code_.on_mapping(at);
        case Role::Symbol:
            has_symbols_ = true;
            return code_.on_symbol(at);
        case Role::CommandLine:
            builder_.profile().processes[process].arguments =
                traces::split_command_line(wide_text(at.fields));
            return;
        case Role::ProcessName:
            at.fields.varint(); // its id in its namespace
            builder_.profile().processes[process].arguments = {at.counted_text()};
            return;
        }
    }

    void finish() {
        Profile& profile = builder_.profile();
        if (profile.processes.size() == 0) {
            fail("{} {} no events. Copy or record it again.", builder_.path(),
                 stream_.ending() == Ending::Whole ? "holds" : "was cut off early, and holds");
        }
        code_.name_all();
        samples_.finish();
        managed_.finish();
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
        if (!has_symbols_ && !managed_.has_rundown() &&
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
    traces::Code code_;
    Samples samples_;
    ManagedEvents managed_;
    traces::EventList events_;
    std::vector<std::tuple<Role, ManagedEvents::Role, TextId>> kinds_;
    std::vector<std::pair<ProcessId, ThreadId>> threads_;
    absl::flat_hash_map<std::pair<ProcessId, uint32_t>, StackId> stacks_;
    Nanos end_ = 0;
    bool has_symbols_ = false;
};

} // namespace
} // namespace nettrace

profile::Profile read_nettrace(Input& input, const ReadOptions& options) {
    return nettrace::Reader(input, options).read();
}

} // namespace clrscope::formats
