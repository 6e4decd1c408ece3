#include "inspect/dump/dump_reader.h"

#include "heap/totals.h"
#include "inspect/heap/heap_reader.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

#include "process/wait_graph.h"

namespace clrscope::inspect {
namespace {

using process::Thread;

constexpr size_t kLargestTypes = 5;
// A running process stands still while its heap is read.
constexpr uint64_t kLargestLiveHeap = 2'000'000'000;
constexpr uint64_t kLargestLiveGraph = kLargestLiveHeap / 4;

bool is_about_threads(Subject subject) {
    return subject < Subject::Il;
}

std::optional<Depth> depth_for(Subject subject) {
    switch (subject) {
    case Subject::Locks:
    case Subject::Requests:
        return Depth::Objects;
    case Subject::Awaits:
    case Subject::AsyncLocals:
    case Subject::Exceptions:
        return Depth::Graph;
    default:
        return std::nullopt;
    }
}

std::vector<Thread> list_threads(const Image& image, const HeapLayout& layout) {
    std::map<uint32_t, Thread> threads;
    for (const os::ThreadRegisters& own : image.threads) {
        threads[own.os_id].name = own.name;
    }
    for (const ManagedThread& own : layout.threads) {
        Thread& thread = threads[own.os_id];
        thread.managed_id = own.id;
        thread.is_finalizer = own.is_finalizer;
        thread.is_cooperative = own.is_cooperative;
        // The kernel's name is cut short, or inherited from the thread that started this one.
        thread.name = own.is_finalizer ? ".NET Finalizer" : "";
    }
    threads.erase(0);
    std::vector<Thread> all;
    for (auto& [id, thread] : threads) {
        thread.os_id = id;
        thread.name = id == image.main_thread ? "main" : thread.name;
        all.push_back(std::move(thread));
    }
    return all;
}

bool is_short_of_memory(const process::Process& process) {
    return process.cause.resident != 0 || process.collector.refused ||
           std::ranges::any_of(process.threads, [](const Thread& thread) {
               return thread.is_throwing && process::is_out_of_memory(thread.exceptions[0]);
           });
}

// Something waits for a task that only the heap's graph can show to be beyond completion.
bool has_doubtful_await(const process::Process& process) {
    std::vector<process::Party> doubtful;
    for (const process::PendingTask& task : process.pending.tasks) {
        if (task.state == process::PendingTask::AwaitsSource) {
            doubtful.push_back(task.address);
        }
    }
    return !process::Sufferers(process, process::WaitGraph(process), doubtful).empty();
}

} // namespace

// Questions for one worker, which has an inspector of its own.
class DumpReader::Round {
public:
    explicit Round(DumpReader& reader) : reader_(&reader) {}

    // `subject` names what is missing if there is no answer.
    template <class Ask, class Take> void add(std::string subject, Ask question, Take take) {
        using Answer = std::optional<std::invoke_result_t<Ask, Inspector&>>;
        const auto answer = std::make_shared<Answer>();
        questions_.add(*answer, [this, question](Dac& dac) {
            return question(inspector_ ? *inspector_ : inspector_.emplace(dac, reader_->known_));
        });
        takers_.emplace_back([this, answer, take, subject = std::move(subject)] {
            if (*answer) {
                take(std::move(**answer));
            } else {
                reader_->unanswered_.push_back(subject);
            }
        });
    }
    template <class T, class Ask> void fill(std::string subject, T& place, Ask question) {
        add(std::move(subject), question,
            [&place](auto&& answer) { place = std::forward<decltype(answer)>(answer); });
    }

    void ask() {
        const std::string trouble = questions_.ask(*reader_->image_);
        reader_->trouble_ = reader_->trouble_.empty() ? trouble : reader_->trouble_;
        for (const auto& take : takers_) {
            take();
        }
    }

private:
    DumpReader* reader_;
    Questions questions_;
    std::optional<Inspector> inspector_;
    std::vector<std::function<void()>> takers_;
};

DumpReader::DumpReader(const Image& image) : image_(&image) {
    std::optional<HeapLayout> threads;
    std::optional<HeapLayout> layout;
    Questions questions;
    questions.add(threads, read_threads);
    questions.add(layout, read_heap_layout);
    const std::string trouble = questions.ask(image);
    if (!threads) {
        fail("cannot find the runtime's threads: {}. {}", trouble,
             image.origin.source != heap::Source::Core ? "It may still be starting: try again."
             : !image.known_lack.empty()               ? image.known_lack
             : !image.lack_of_names.empty()            ? image.lack_of_names
                                                       : "Take the dump again.");
    }
    is_in_motion_ = layout && !layout->is_walkable;
    has_heap_ = layout && (is_in_motion_ || image.origin.source != heap::Source::Core ||
                           !lacks_heap(*image.memory, *layout));
    known_.layout = layout ? std::move(*layout) : std::move(*threads);
    // Its heap cannot be walked, but an object that something leads to can be read.
    if (!layout && image.has_own_collector()) {
        known_.layout.regions.emplace_back().end = UINT64_MAX;
        has_heap_ = true;
    }
    known_.libraries = find_libraries(image);
    process::Process& process = known_.process;
    process.origin = image.origin;
    process.origin.has_server_gc = known_.layout.has_server_gc;
    process.origin.has_regions = known_.layout.has_regions;
    process.origin.during_collection = is_in_motion();
    process.gaps = image.gaps;
    process.cause = image.cause;
    process.managed_bytes = layout ? heap::size_of(known_.layout.regions) : 0;
    process.threads = list_threads(image, known_.layout);
}

process::Dump DumpReader::read(const DumpQuery& query) {
    known_.hides_values = query.hides_values;
    process::Dump dump;
    read_modules();
    if (is_about_threads(query.subject)) {
        read_stacks();
        read_states(query.subject == Subject::StackObjects);
        if (const auto depth = depth_for(query.subject)) {
            read_heap(*depth);
        }
        read_subject(query);
        if (query.subject == Subject::Variables) {
            read_frames(query, dump);
        }
    } else if (query.subject == Subject::Resident) {
        AddressSpace space = divide_address_space(*image_, known_.layout);
        dump.resident = std::move(space.parts);
        malloc_blocks_ = std::move(space.blocks);
        if (!malloc_blocks_.empty()) {
            read_heap(Depth::Graph);
        }
    } else if (query.subject == Subject::Memory) {
        read_memory(query.memory, dump);
    } else if (query.subject != Subject::Modules) {
        read_code(query, dump);
    }
    if (query.subject == Subject::Analysis) {
        read_for_diagnosis();
    }
    name_types(query.types, dump);
    name_gaps();
    dump.process = std::move(known_.process);
    return dump;
}

void DumpReader::read_modules() {
    std::vector<process::Module>& modules = known_.process.modules;
    Round round(*this);
    round.fill("the assemblies", modules, [](Inspector& own) { return read_assemblies(own.dac); });
    round.ask();
    std::ranges::copy(known_.libraries, std::back_inserter(modules));
    std::ranges::sort(modules, {}, &process::Module::id);
}

void DumpReader::read_stacks() {
    has_stacks_ = true;
    Round round(*this);
    for (Thread& thread : known_.process.threads) {
        round.fill(fmt::format("the stack of thread {}", thread.os_id), thread,
                   [&](Inspector& own) { return with_stack(own, thread); });
    }
    round.fill("the GC's state", known_.process.collector, read_collector);
    round.fill("the static fields", known_.statics,
               [](Inspector& own) { return read_statics(own.dac, own.known.layout.threads); });
    round.ask();
}

void DumpReader::read_states(bool with_objects) {
    Round round(*this);
    for (Thread& thread : known_.process.threads) {
        const std::string subject = fmt::format("the state of thread {}", thread.os_id);
        round.fill(subject, thread.wait, [&](Inspector& own) { return read_wait(own, thread); });
        if (thread.os_id == known_.process.cause.thread) {
            round.fill(subject, known_.process.fault,
                       [&](Inspector& own) { return read_fault(own, thread); });
        }
        if (thread.managed_id == 0) {
            continue;
        }
        round.add(
            subject, [&](Inspector& own) { return read_thread_state(own, thread.os_id); },
            [&](Thread&& found) {
                thread.name = found.name.empty() ? thread.name : found.name;
                thread.task = found.task;
                thread.exceptions = std::move(found.exceptions);
                thread.is_throwing = found.is_throwing;
                thread.async_locals = std::move(found.async_locals);
            });
        if (with_objects) {
            round.fill(subject, thread.objects,
                       [&](Inspector& own) { return read_stack_objects(own, thread); });
        }
    }
    round.ask();
}

void DumpReader::read_frames(const DumpQuery& query, process::Dump& dump) {
    constexpr size_t kItemsShown = 25;
    Round round(*this);
    for (const Thread* thread : query.wanted.empty()
                                    ? process::threads_of_interest(known_.process)
                                    : process::find_threads(known_.process, query.wanted)) {
        if (thread->managed_id != 0) {
            round.add(
                fmt::format("the variables of thread {}", thread->os_id),
                [&, thread](Inspector& own) {
                    return read_variables(own, *thread, query.most, {query.depth, kItemsShown});
                },
                [&](std::vector<process::FrameVariables>&& found) {
                    std::ranges::move(found, std::back_inserter(dump.variables));
                });
        }
    }
    round.ask();
}

void DumpReader::read_heap(Depth depth) {
    try {
        HeapReader reader(*image_, depth);
        reader.read(*image_);
        if (depth == Depth::Graph) {
            reader.read_native_owners(*image_, std::exchange(malloc_blocks_, {}));
        }
        heap::Heap& heap = known_.heap.emplace(reader.finish());
        for (const heap::Gap& gap : heap.gaps) {
            if (std::ranges::count(known_.process.gaps, gap.message, &heap::Gap::message) == 0) {
                known_.process.gaps.push_back(gap);
            }
        }
        if (!heap.native.empty()) {
            known_.process.native = heap.native[0];
        }
        heap.tags.share_with_forks();
        heap.positions.share_with_forks();
        if (depth >= Depth::Graph) {
            known_.reachable.emplace(heap::find_reachable(heap)).share_with_forks();
        }
    } catch (const Error& error) {
        image_->check_still_there();
        add_gap("missing-heap", fmt::format("What lies in the heap is left out: {}", error.what()));
    }
}

void DumpReader::read_subject(const DumpQuery& query) {
    process::Process& process = known_.process;
    Round round(*this);
    round.fill("the locks", process.locks,
               [&](Inspector& own) { return read_locks(own, query.subject == Subject::Locks); });
    if (query.subject == Subject::Locks || query.subject == Subject::Requests) {
        round.fill("the pending tasks", process.pending, read_pending_work);
    }
    if (query.subject == Subject::Analysis || query.subject == Subject::Pool) {
        // Without these it would seem never to have been used.
        if (has_heap_ && !known_.statics.empty()) {
            round.fill("the thread pool", process.pool, read_pool);
        }
    } else if (query.subject == Subject::Awaits) {
        round.fill("the pending awaits", process.awaits, read_awaits);
    } else if (query.subject == Subject::AsyncLocals) {
        round.fill("the async locals of tasks", process.task_locals, read_task_locals);
    } else if (query.subject == Subject::Exceptions) {
        round.fill("the exceptions in the heap", process.exceptions, read_heap_exceptions);
    }
    round.ask();
}

void DumpReader::read_pending() {
    Round round(*this);
    round.fill("the locks", known_.process.locks,
               [](Inspector& own) { return read_locks(own, false); });
    round.fill("the pending tasks", known_.process.pending, read_pending_work);
    round.ask();
}

bool DumpReader::can_walk_heap() const {
    return has_heap_ && !is_in_motion_ && !image_->has_own_collector();
}

// Gives false, and says that `what` is left out, if the process would stand still for too long.
bool DumpReader::may_read_heap(uint64_t most_bytes, const std::string& gap, std::string_view what) {
    if (live_bytes() > most_bytes) {
        add_gap(gap, fmt::format("{} were left out, because reading {} of heap would stop the "
                                 "process for seconds. Analyse a core from `clrscope dump "
                                 "capture`.",
                                 what, format_bytes(live_bytes())));
    }
    return live_bytes() <= most_bytes;
}

uint64_t DumpReader::live_bytes() const {
    return image_->origin.source == heap::Source::Core ? 0 : known_.process.managed_bytes;
}

void DumpReader::read_for_diagnosis() {
    if (can_walk_heap()) {
        malloc_blocks_ = find_malloc_blocks_if_many(*image_, known_.layout);
    }
    if (is_short_of_memory(known_.process)) {
        read_shortage();
        return;
    }
    if (!malloc_blocks_.empty() && may_read_heap(kLargestLiveGraph, "unread-native-memory",
                                                 "The objects that own native memory")) {
        read_heap(Depth::Graph);
    }
    look_for_async_hang();
}

// Nothing leads to a suspended method but the heap, so that is read only if the threads tell no
// cause.
void DumpReader::look_for_async_hang() {
    process::Process& process = known_.process;
    if (process.cause.thread != 0 || process.collector.is_suspending || !can_walk_heap() ||
        !process::WaitGraph(process).cycles().empty() ||
        !may_read_heap(kLargestLiveHeap, "unread-awaits", "Async methods and requests")) {
        return;
    }
    if (!known_.heap) {
        read_heap(Depth::Objects);
        read_pending();
        if (live_bytes() > kLargestLiveGraph || !has_doubtful_await(process)) {
            return;
        }
        read_heap(Depth::Graph);
    }
    if (known_.heap) {
        known_.heap->first_edges.share_with_forks();
        known_.heap->targets.share_with_forks();
    }
    read_pending();
}

// A dynamic method is found by its name only in the heap, which takes far longer to read.
void DumpReader::read_code(const DumpQuery& query, process::Dump& dump) {
    const auto look = [&] {
        Round round(*this);
        if (query.subject == Subject::Il) {
            round.fill("the method", dump.il,
                       [&](Inspector& own) { return read_il(own, query.wanted, query.most); });
        } else {
            round.fill("the method", dump.machine_code, [&](Inspector& own) {
                return read_machine_code(own, query.wanted, query.most);
            });
        }
        round.ask();
        return dump.il.count + dump.machine_code.count != 0;
    };
    if (!look() && !parse_address(query.wanted)) {
        read_heap(Depth::Objects);
        look();
    }
    for (process::MethodIl& method : dump.il.shown) {
        // The PDB describes the IL of the assembly alone.
        for (size_t at = 0;
             method.source == process::IlSource::Assembly && at < method.listing.lines.size();
             ++at) {
            method.places.push_back(method.method);
            method.places.back().il_offset = method.listing.lines[at].offset;
        }
    }
}

void DumpReader::read_memory(Range range, process::Dump& dump) {
    for (Address at = range.start; at < range.end;) {
        std::vector<uint8_t> bytes(std::min(range.end - at, kSmallestPage - at % kSmallestPage));
        const size_t asked = bytes.size();
        bytes.resize(image_->memory->read_some(at, bytes));
        if (!bytes.empty() && (dump.memory.empty() ||
                               dump.memory.back().start + dump.memory.back().bytes.size() != at)) {
            dump.memory.push_back({at, {}});
        }
        if (!bytes.empty()) {
            std::ranges::copy(bytes, std::back_inserter(dump.memory.back().bytes));
        }
        at += asked;
    }
    Round round(*this);
    round.fill("what the words point to", dump.pointers,
               [&](Inspector& own) { return read_pointers(own, range); });
    round.ask();
}

void DumpReader::name_types(const std::vector<Address>& types, process::Dump& dump) {
    Round round(*this);
    for (const Address type : types) {
        round.fill("the name of a type", dump.type_names[type],
                   [type](Inspector& own) { return name_of_type_handle(own.dac, type); });
    }
    if (!types.empty()) {
        round.ask();
    }
}

void DumpReader::read_shortage() {
    process::Shortage& shortage = known_.process.shortage;
    Round round(*this);
    round.fill("the limit of the heap", shortage.limit, read_heap_limit);
    round.ask();
    read_heap(Depth::Graph);
    if (!known_.heap) {
        return;
    }
    heap::Analysis analysis(std::move(*known_.heap));
    known_.heap.reset();
    const heap::Totals alive = heap::total_by_type(analysis, true, false);
    std::map<std::string, heap::Amount> kept;
    for (const heap::TypeTotal& type : alive.types) {
        kept[type.name] = type.amount;
        shortage.alive.push_back({type.name, type.amount.count, type.amount.bytes});
    }
    for (const heap::TypeTotal& type : heap::total_by_type(analysis, false, false).types) {
        const heap::Amount& own = kept[type.name];
        shortage.dead.push_back(
            {type.name, type.amount.count - own.count, type.amount.bytes - own.bytes});
    }
    std::ranges::stable_sort(shortage.dead, std::greater(), &process::TypeTotal::bytes);
    shortage.alive.resize(std::min(shortage.alive.size(), kLargestTypes));
    shortage.dead.resize(std::min(shortage.dead.size(), kLargestTypes));
    shortage.alive_bytes = alive.counted.bytes;
    shortage.dead_bytes = alive.dead.bytes;
}

void DumpReader::add_gap(const std::string& kind, const std::string& message,
                         const std::string& advice) {
    std::vector<heap::Gap>& gaps = known_.process.gaps;
    if (std::ranges::count(gaps, kind, &heap::Gap::kind) == 0) {
        gaps.push_back({kind, advice.empty() ? message : message + " " + advice});
    }
}

void DumpReader::name_gaps() {
    const auto& threads = known_.process.threads;
    if (!known_.layout.has_all_threads) {
        add_gap("missing-threads",
                "The runtime's list of threads is broken, so some lack their managed state.");
    }
    if (const auto broken = std::ranges::count(threads, false, &Thread::is_whole);
        has_stacks_ && broken != 0) {
        add_gap("truncated-stacks",
                fmt::format("Frames are missing in {} of {}; {} marks the place.", broken,
                            counted(threads.size(), "stack"), process::kMissingFrames),
                image_->known_lack.empty() && image_->origin.source == heap::Source::Core
                    ? "If the dump is from another machine, name a copy of its libraries with "
                      "--sysroot."
                    : "");
    }
    if (has_stacks_ && is_in_motion()) {
        add_gap("during-collection",
                "It was taken while a GC was moving objects, so names of threads, locks and other "
                "objects may be missing or wrong.",
                "Take another.");
    }
    if (has_stacks_ && !has_heap_) {
        add_gap(
            "missing-heap",
            "The heap is not there, or not whole, so the owners of locks, the thread pool and some "
            "names are missing.",
            image_->known_lack.empty() ? "`clrscope dump capture` takes a dump that has it." : "");
    }
    if (!image_->lack_of_names.empty()) {
        add_gap("missing-files", image_->lack_of_names);
    }
    if (!unanswered_.empty()) {
        add_gap("unanswered",
                fmt::format("Could not read {}{}: {}.", unanswered_[0],
                            unanswered_.size() > 1
                                ? " and " + counted(unanswered_.size() - 1, "more part")
                                : "",
                            trouble_));
    }
}

} // namespace clrscope::inspect
