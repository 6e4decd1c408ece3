// Reads a trace twice: for what explains its events, and then for the events in the order of time.

#include "formats/profile_file.h"

#include "formats/etl/files.h"
#include "formats/etl/kinds.h"
#include "formats/etl/machine.h"
#include "formats/etl/stacks.h"
#include "formats/etl/thread_times.h"
#include "formats/traces/event_list.h"
#include "formats/traces/managed_events.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace etl {
namespace {

using namespace profile;
using traces::Happening;
using traces::ManagedEvents;

// Both keep the innermost frames.
constexpr size_t kDeepestManagedStack = 100;
constexpr size_t kDeepestKernelStack = 192;

class Reader {
public:
    Reader(const std::string& path, const ReadOptions& options)
        : builder_(path, "etl"), trace_(options.salvage), machine_(builder_, trace_),
          times_(builder_), events_(builder_, options),
          lists_events_(options.events != EventUse::None) {
        builder_.text("");
    }

    void add_file(Input& input, const std::string& name) {
        trace_.add_file(input, name, [&](const Record& record) {
            if (lists_events_) {
                kinds_.learn(record);
            }
            machine_.learn(record);
            stacks_.learn(record);
            times_.learn(record);
        });
    }

    Profile read() {
        machine_.settle();
        stacks_.settle();
        code_ = std::make_unique<traces::Code>(builder_, kernel_start(trace_.pointer_size()));
        managed_ = std::make_unique<ManagedEvents>(builder_, *code_);
        trace_.in_order_of_time([&](const Record& record) { add(record); });
        code_->name_all();
        times_.finish();
        managed_->finish();
        machine_.finish();
        Profile& profile = builder_.profile();
        if (profile.processes.size() == 0) {
            fail("{} {} no CPU samples and no events of .NET. `clrscope events` lists what it has.",
                 builder_.path(), trace_.is_whole() ? "holds" : "was cut off early, and holds");
        }
        profile.complete = trace_.is_whole();
        profile.settings.unix_start = trace_.unix_start();
        add_remarks();
        return std::move(profile);
    }

private:
    // As in PerfView, unless it serves an interrupt.
    static bool is_sample_of_idle_thread(const Record& record) {
        ByteReader in(record.payload);
        record.pointer(in);
        return record.classic == Classic::Sample && in.fixed<uint32_t>() == 0 &&
               (in.fixed<uint32_t>() >> 16U & 3U) == 0;
    }

    void add(const Record& record) {
        if (is_sample_of_idle_thread(record)) {
            return;
        }
        if (events_.wants(record.time)) {
            const EventKind& kind = kinds_.of(record);
            const auto [name, is_new] = names_.try_emplace(&kind);
            name->second = is_new ? builder_.text(kind.name) : name->second;
            events_.add({record.time, machine_.origin_of(record).thread, name->second}, kind,
                        record.payload);
        }
        if (const std::string_view provider = runtime_provider(record); !provider.empty()) {
            add_of_runtime(record, provider);
        } else {
            add_of_kernel(record);
        }
    }

    void add_of_runtime(const Record& record, std::string_view provider) {
        const ManagedEvents::Role role = ManagedEvents::role_of(provider, record.id);
        Happening at = machine_.origin_of(record);
        if (provider == clr::kRuntimeProvider) {
            times_.on_runtime_event(record.id, at);
        }
        const bool has_stack = role.kind == ManagedEvents::Role::WithStack;
        managed_->add(role, at, has_stack ? stack_of(at, record, true) : StackId::Empty);
    }

    void add_of_kernel(const Record& record) {
        using enum Classic;
        switch (record.classic) {
        case Sample: {
            const Happening at = machine_.origin_of(record);
            return times_.on_sample(at, stack_of(at, record, false));
        }
        case SetInterval:
        case SamplingStart:
            return times_.on_interval(record);
        case ContextSwitch:
            return add_switch(record);
        case ThreadReady:
            return times_.on_ready(
                machine_.on_thread(ByteReader(record.payload).fixed<uint32_t>(), record));
        case ThreadStart:
            return times_.on_thread_start(machine_.origin_of(record));
        case ImageLoad:
            return add_image(record, traces::Life::Begins);
        case ImageUnload:
            return add_image(record, traces::Life::Ends);
        case ImageAtStart:
        case ImageAtEnd:
            return add_image(record, traces::Life::Lasts);
        default:
            return;
        }
    }

    void add_switch(const Record& record) {
        constexpr uint8_t kWaiting = 5;
        ByteReader in(record.payload);
        const auto [coming, going] = in.fixed<std::array<uint32_t, 2>>();
        const uint8_t state = in.fixed<std::array<uint8_t, 7>>().back();
        if (going != 0 && in.ok()) {
            times_.on_switch_out(machine_.on_thread(going, record), state != kWaiting);
        }
        if (coming != 0 && in.ok()) {
            const Happening at = machine_.on_thread(coming, record);
            times_.on_switch_in(at, stack_of(at, record, false));
        }
    }

    void add_image(const Record& record, traces::Life life) {
        const Machine::Image image = Machine::image_in(record);
        code_->on_image(machine_.origin_of(record), image.start, image.size, life,
                        machine_.module_of(image, record.ticks));
    }

    // Every thread starts in ntdll, but for those that never leave the kernel.
    bool is_cut(const Stacks::Found& found, uint32_t pid) const {
        if (found.is_managed) {
            return found.addresses.size() >= kDeepestManagedStack;
        }
        return machine_.knows_ntdll(pid) && pid != kSystemProcess
                   ? machine_.owner_of(pid, found.addresses.back()) != Machine::Owner::Ntdll
                   : found.addresses.size() >= kDeepestKernelStack;
    }

    StackId stack_of(Happening at, const Record& record, bool is_of_runtime) {
        const Thread& thread = builder_.profile().threads[at.thread];
        const uint32_t pid = builder_.profile().processes[at.process].pid;
        Stacks::Found& found = stacks_.of(thread.tid, record.ticks, is_of_runtime);
        std::span<const Address> addresses = found.addresses;
        const bool is_whole = !addresses.empty() && !is_cut(found, pid);
        // They only log the event.
        while (is_of_runtime && !addresses.empty() &&
               (addresses[0] >= kernel_start(trace_.pointer_size()) ||
                machine_.owner_of(pid, addresses[0]) != Machine::Owner::Other)) {
            addresses = addresses.subspan(1);
        }
        const Address interrupted = at.pointer();
        if (addresses.empty() && record.classic == Classic::Sample) {
            addresses = {&interrupted, 1};
        }
        at.pointer_size = sizeof(Address);
        return addresses.empty() ? builder_.truncated()
                                 : code_->stack(at, bytes_of_items(addresses), !is_whole);
    }

    void add_remarks() {
        // The file does not tell what they were, or whose.
        builder_.profile().import.lost_events = trace_.lost_events();
        if (trace_.lost_events() + trace_.lost_buffers() != 0) {
            builder_.remark(
                {"lost-samples",
                 fmt::format(
                     "Windows dropped {} and {} of them, of unknown kinds, so totals are too "
                     "low. Collect with a larger /BufferSizeMB, or with fewer providers.",
                     counted(trace_.lost_events(), "event"),
                     counted(trace_.lost_buffers(), "whole buffer"))});
        }
    }

    static constexpr uint32_t kSystemProcess = 4;

    ProfileBuilder builder_;
    Trace trace_;
    Kinds kinds_;
    Machine machine_;
    Stacks stacks_;
    ThreadTimes times_;
    traces::EventList events_;
    bool lists_events_;
    absl::flat_hash_map<const EventKind*, TextId> names_;
    // Both are there once the files have been read.
    std::unique_ptr<traces::Code> code_;
    std::unique_ptr<ManagedEvents> managed_;
};

} // namespace
} // namespace etl

profile::Profile read_etl(Input& input, const ReadOptions& options) {
    etl::Reader reader(input.path(), options);
    reader.add_file(input, input.path());
    for (const std::string& path : etl::companions_of(input.path())) {
        Input other(path);
        reader.add_file(other, path);
    }
    return reader.read();
}

profile::Profile read_etl_archive(Archive& archive, const ReadOptions& options) {
    etl::Reader reader(archive.path(), options);
    for (const size_t entry : etl::traces_in(archive)) {
        Input input(archive.path(), archive.open(entry));
        reader.add_file(input, fmt::format("{} in {}", archive.names()[entry], archive.path()));
    }
    profile::Profile profile = reader.read();
    etl::add_symbols_from(archive, profile);
    return profile;
}

} // namespace clrscope::formats
