#include "formats/traces/runtime.h"

#include "clr/bcl/methods.h"
#include "support/text.h"
#include "symbols/reflection_names.h"

namespace clrscope::formats::traces {
namespace {

using clr::EventId;
using namespace profile;

// A terabyte: no object and no tick is larger.
constexpr uint64_t kLargestAllocation = uint64_t{1} << 40U;

bool is_of_collector(EventId id) {
    using enum EventId;
    return std::ranges::count(std::array{GcStart, GcEnd, RestartEnd, HeapStats, RestartBegin,
                                         SuspendEnd, SuspendBegin, GcTriggered, PerHeapHistory,
                                         GlobalHeapHistory},
                              id) != 0;
}

} // namespace

bool RuntimeEvents::needs_stack(EventId id) {
    using enum EventId;
    return id == AllocationTick || id == AllocationSampled || id == GcTriggered ||
           id == ContentionStart || id == WaitStart || id == ExceptionThrown;
}

bool RuntimeEvents::takes(EventId id) {
    using enum EventId;
    return needs_stack(id) || is_of_collector(id) || id == ContentionStop || id == WaitStop ||
           id == CatchStart;
}

void RuntimeEvents::add(EventId id, Happening& event, StackId stack) {
    switch (id) {
    case EventId::AllocationTick:
    case EventId::AllocationSampled:
        return on_allocation(event, stack, id == EventId::AllocationTick);
    case EventId::ContentionStart:
    case EventId::WaitStart:
        return on_wait_start(event, stack, id == EventId::ContentionStart);
    case EventId::ContentionStop:
    case EventId::WaitStop:
        return on_wait_end(event, id == EventId::ContentionStop);
    case EventId::ExceptionThrown:
        return on_throw(event, stack);
    case EventId::CatchStart:
        return on_catch(event);
    default:
        return on_collector(id, event, stack);
    }
}

StackId RuntimeEvents::with_type(StackId stack, const std::string& name) {
    const auto [place, is_new] = types_.try_emplace(name);
    if (is_new) {
        const auto parsed = symbols::parse_reflection_name(name);
        const std::string prefix(kTypePrefix);
        Function label{prefix +
                       (parsed ? symbols::csharp_name(*parsed) : (name.empty() ? "?" : name))};
        if (const std::string qualified = parsed ? symbols::qualified_name(*parsed) : "";
            !qualified.empty()) {
            label.qualified = prefix + qualified;
        }
        place->second = builder_->location({{{builder_->function(label)}}});
    }
    return builder_->under(stack, place->second);
}

void RuntimeEvents::on_allocation(Happening& event, StackId stack, bool is_tick) {
    ByteReader& in = event.fields;
    Allocation row{event.time, event.thread};
    row.counted = true;
    in.take(is_tick ? sizeof(uint32_t) : 0); // the amount, in too few bits
    row.heap = static_cast<Heap>(std::min(in.fixed<uint32_t>(), 2U));
    in.fixed<uint16_t>(); // the runtime's instance
    row.bytes = is_tick ? in.fixed<uint64_t>() : 0;
    event.pointer(); // the type
    const std::string type = wide_text(in);
    const bool is_whole = in.ok();
    in.take(is_tick ? sizeof(uint32_t) : 0); // the heap
    event.pointer();                         // the object, from .NET Framework 4.5.2 on
    row.size = in.fixed<uint64_t>();
    if (!is_tick) {
        row.bytes = estimated_bytes(clr::Weighing::Poisson, std::min(row.size, kLargestAllocation),
                                    clr::kMeanBytesPerSample);
    }
    if (!is_whole || row.bytes - 1 >= kLargestAllocation) {
        return;
    }
    // Before .NET 6 a tick does not have it.
    builder_->profile().import.has_object_sizes &= row.size != 0;
    row.size = row.size == 0 ? row.bytes : std::min(row.size, row.bytes);
    row.stack = with_type(stack, type);
    (is_tick ? ticks_ : builder_->profile().allocations).push_back(row);
}

void RuntimeEvents::on_collector(EventId id, const Happening& event, StackId stack) {
    CollectionAssembler& assembler =
        assemblers_.try_emplace(event.process, event.pointer_size).first->second;
    ByteReader fields = event.fields;
    assembler.add({id, event.time, event.thread, stack, fields.take(fields.remaining())});
    for (CollectionAssembler::Assembled& assembled : assembler.take_finished()) {
        Collection& collection = assembled.collection;
        collection.stack =
            collection.stack == StackId::Empty ? builder_->truncated() : collection.stack;
        const StackId labelled =
            builder_->under(collection.stack, builder_->marker(label_of(collection)));
        builder_->add(pauses_, {collection.time, collection.pause(), labelled, collection.thread});
        builder_->profile().collections.push_back(std::move(collection));
    }
}

void RuntimeEvents::on_wait_start(Happening& event, StackId stack, bool is_lock) {
    // .NET Framework also tells of the runtime's own locks, which are not the program's.
    if (constexpr uint8_t kNative = 1; is_lock && ByteReader(event.fields).byte() == kNative) {
        return;
    }
    has_handle_waits_ = has_handle_waits_ || !is_lock;
    const auto open = open_waits_.find(event.thread);
    if (open != open_waits_.end()) {
        // A lock waits on a handle inside.
        if (!is_lock && open->second.lock != 0) {
            return;
        }
        ++endless_waits_;
    }
    Wait wait{event.time, event.thread, stack};
    if (is_lock) {
        event.fields.take(sizeof(uint8_t) + sizeof(uint16_t)); // flags, the runtime's instance
        wait.lock = std::max<uint64_t>(event.pointer(), 1);    // not there before .NET 8
        event.pointer();                                       // its object
        wait.holder = static_cast<uint32_t>(event.fields.fixed<uint64_t>());
    }
    open_waits_[event.thread] = wait;
}

void RuntimeEvents::on_wait_end(const Happening& event, bool is_lock) {
    const auto open = open_waits_.find(event.thread);
    if (open != open_waits_.end() && is_lock == (open->second.lock != 0)) {
        open->second.duration = elapsed(open->second.time, event.time);
        builder_->profile().waits.push_back(open->second);
        open_waits_.erase(open);
    }
}

void RuntimeEvents::on_throw(Happening& event, StackId stack) {
    std::deque<Throw>& throws = builder_->profile().throws;
    stack = with_type(stack, wide_text(event.fields));
    flying_[event.thread] = {throws.size(), false};
    throws.push_back({event.time, event.thread, stack, 1, builder_->text(wide_text(event.fields))});
}

void RuntimeEvents::on_catch(Happening& event) {
    if (Flying& last = flying_[event.thread]; !std::exchange(last.is_caught, true)) {
        // One more, as addresses are named as those that calls return to.
        builder_->profile().throws[last.place].catcher =
            builder_->under({}, code_->location(event, event.fields.fixed<Address>() + 1));
    }
}

void RuntimeEvents::finish_allocations() {
    Profile& profile = builder_->profile();
    const bool has_only_ticks = profile.allocations.empty();
    if (has_only_ticks) {
        profile.allocations = std::move(ticks_);
    }
    if (profile.allocations.empty()) {
        return;
    }
    builder_->declare(kAllocMetric, Unit::Bytes, "");
    for (Process& process : profile.processes) {
        process.tracking.method =
            has_only_ticks ? AllocationMethod::Ticks : AllocationMethod::Random;
    }
    if (!profile.import.has_object_sizes) {
        builder_->remark(
            {"no-object-sizes",
             "This runtime's events lack the sizes of objects, so only bytes are known, "
             "and not how many objects they were.",
             std::string(kAllocMetric)});
    }
}

// From .NET 9 on, a stack ends in the managed code that dispatches the exception.
void RuntimeEvents::finish_throws() {
    Profile& profile = builder_->profile();
    const auto dispatches = [&](StackId stack) {
        const Frame& frame = profile.locations[profile.stacks[stack].location].frames[0];
        return profile.stacks[stack].parent != StackId::Empty &&
               profile.functions[frame.function].name.starts_with(clr::bcl::kExceptionDispatch);
    };
    for (Throw& each : profile.throws) {
        auto [thrower, type] = profile.stacks[each.stack];
        while (dispatches(thrower)) {
            thrower = profile.stacks[thrower].parent;
        }
        each.stack = builder_->under(thrower, type);
    }
    if (!profile.throws.empty()) {
        builder_->declare(kExceptionsMetric, Unit::Count, "");
    }
}

void RuntimeEvents::finish() {
    Profile& profile = builder_->profile();
    finish_allocations();
    if (!profile.collections.empty()) {
        builder_->declare(kGcMetric, Unit::Nanoseconds, "");
        profile.samples.emplace(kGcMetric, std::move(pauses_));
    }
    if (!profile.waits.empty()) {
        builder_->declare(kLocksMetric, Unit::Nanoseconds, "");
    }
    finish_throws();
    if (const uint64_t endless = endless_waits_ + open_waits_.size(); endless != 0) {
        builder_->remark(
            {"endless-waits",
             fmt::format("Left out: {} without an end in the trace, as after a timeout "
                         "or when it stopped.",
                         counted(endless, "wait")),
             std::string(kLocksMetric)});
    }
    if (!has_handle_waits_) {
        builder_->remark(
            {"no-handle-waits",
             "The trace has waits for locks, but none for handles or tasks. Those take "
             ".NET 9, and the keyword WaitHandle at the verbose level: `--clrevents waithandle` in "
             "dotnet-trace.",
             std::string(kLocksMetric)});
    }
}

} // namespace clrscope::formats::traces
