#pragma once

#include "agent/calls/main_profiler.h"
#include "agent/features/contexts.h"
#include "agent/io/probes.h"
#include "agent/usual_depths.h"

namespace clrscope::agent {

// The time for which async methods are suspended. An await counts only if no async method below
// it was suspended too, so that a chain of them counts once.
class Awaits final : public Feature {
public:
    Awaits(const FeatureContext& context, Contexts* contexts)
        : notes_(context.notes), out_(context.out), contexts_(contexts),
          runtime_(&context.runtime.traits()),
          tasks_(context.runtime, "System.Threading.Tasks.TplEventSource") {}

    void add_needs(Needs& needs) const override {
        needs.events(tasks_.name(), kOperationKeyword | kSynchronousWorkKeyword,
                     clr::kInformational);
    }

    void on_event(const Event& event) override {
        if (event.id < kOperationBegin || event.id > kWorkEnd || !tasks_.has_sent(event)) {
            return;
        }
        ByteReader fields(event.payload);
        const auto first = fields.fixed<uint32_t>();
        if (event.id == kOperationBegin) {
            // A method gets its task as it is first suspended.
            if (std::ranges::equal(fields.take(2 * kMethodPrefix.size()),
                                   bytes_of_items(std::span(kMethodPrefix)))) {
                put(first, {monotonic_now()});
            }
        } else if (event.id == kOperationEnd) {
            Shard& shard = shard_of(first);
            const Lock lock(shard.mutex);
            shard.methods.erase(first);
        } else if (event.id == kWorkBegin && fields.fixed<uint32_t>() == kExecution) {
            on_run_start(first);
            on_resume(first, monotonic_now());
        } else if (event.id == kWorkEnd && first == kExecution) {
            on_run_end(monotonic_now());
        }
    }

    // Of the tasks whose methods the runtime suspends itself. The key is the task's id.
    void on_probe(const ProbeCall& call) override {
        if (call.io == wire::Io::Await && call.step == wire::IoStep::Closed) {
            on_resume(call.key, monotonic_now(), call.object);
        } else if (call.io == wire::Io::Await) {
            put(call.key, {monotonic_now()});
        }
    }

    std::string_view claim() override {
        return !runtime_->suspends_async_methods || g_main_profiler.is_loaded()
                   ? ""
                   : "from .NET 11 on, --awaits needs its main profiler slot, which another "
                     "profiler has\n"
                     "Leave it out: --async and `dump async` follow awaits without that";
    }

    void start() override {
        start_ = monotonic_now();
        probes::add_listener(probes::Use::Awaits);
    }
    void stop(bool) override { probes::remove_listener(probes::Use::Awaits); }

    void finish() override {
        uint64_t count = 0;
        for (Shard& shard : shards_) {
            const Lock lock(shard.mutex);
            count += shard.methods.size();
        }
        wire::Message(*out_, wire::Type::Suspended).numbers(count);
    }

private:
    using Link = wire::Link;

    // Of the task library's events.
    static constexpr uint64_t kOperationKeyword = 0x8;
    static constexpr uint64_t kSynchronousWorkKeyword = 0x20;
    static constexpr uint32_t kOperationBegin = 14;
    static constexpr uint32_t kOperationEnd = 15;
    static constexpr uint32_t kWorkBegin = 17;
    static constexpr uint32_t kWorkEnd = 18;
    static constexpr uint32_t kExecution = 2;
    static constexpr std::u16string_view kMethodPrefix = u"Async: ";

    // In each shard; 750,000 in all.
    static constexpr size_t kMostMethods = 12'000;

    // Its other awaiters have been cleared.
    static Address awaited_by(ObjectReader& objects, Address box, const Shape& shape) {
        if (shape.is_runtime_task) {
            const Address first = objects.field(box, Field::TaskState);
            const Role role = objects.shape_of(first).role;
            return role == Role::TaskWaiter     ? objects.field(first, Field::AwaitedTask)
                   : role == Role::SourceWaiter ? objects.field(first, Field::AwaitedSource)
                                                : 0;
        }
        const Address machine = objects.machine_of(box, shape);
        for (const uint16_t offset : shape.awaiters) {
            if (const Address object = objects.at(machine, offset); objects.is_in_heap(object)) {
                return object;
            }
        }
        return 0;
    }

    static bool is_method_with_id(const Shape& shape) {
        return (shape.is_box && shape.role == Role::Task) || shape.is_runtime_task;
    }

    static uint32_t id_of_method_above(ContextReader& reader, Address task) {
        constexpr size_t kMostSteps = 16;
        ObjectReader& objects = reader.objects();
        for (size_t step = 0; step < kMostSteps && task != 0; ++step) {
            uint16_t end = 0;
            task = awaiter_of(objects, task, objects.shape_of(task), end);
            const Shape& shape = objects.shape_of(task);
            if (shape.is_runtime_task ||
                (may_be_box(objects, task, shape) && shape.role == Role::Task)) {
                return objects.field<uint32_t>(task, Field::TaskId);
            }
        }
        return 0;
    }

    struct Method {
        Nanos suspended = 0; // zero while it runs
        bool is_covered = false;
        bool is_chain_covered = false; // those that await it too, so it need not be read
    };
    // The tasks that run on one thread, the innermost last.
    struct Runs {
        uint32_t depth = 0;
        std::array<uint32_t, 31> ids{};
    };
    struct alignas(64) Shard {
        Mutex mutex;
        KeyMap<Method> methods; // by task id
        KeyMap<Runs> runs;      // by thread
    };
    // The methods above this link began to await it later than it was suspended.
    struct Join {
        Nanos time;
        uint16_t link;
    };
    struct Resumed {
        bool is_method = false;
        bool counts = false;
        uint32_t awaiter = 0;         // the id of the nearest method above it
        std::array<Join, 16> joins{}; // innermost first, which is in the order of time
        size_t join_count = 0;
        std::array<uint32_t, 32> chain{}; // if it counts: the ids of the methods above it
        size_t chain_length = 0;
    };

    Shard& shard_of(uint32_t key) { return shards_[key % shards_.size()]; }

    void put(uint32_t id, const Method& method) {
        Shard& shard = shard_of(id);
        const Lock lock(shard.mutex);
        if (shard.methods.size() >= kMostMethods || !shard.methods.put(id, method)) {
            has_forgotten_ = true;
        }
    }

    // Nothing tells the end of a runtime task, so it is known only while it is suspended.
    std::optional<Method> take(uint32_t id, bool is_runtime_task) {
        Shard& shard = shard_of(id);
        const Lock lock(shard.mutex);
        Method* method = shard.methods.find(id);
        const auto known =
            method != nullptr ? std::optional(std::exchange(*method, {})) : std::nullopt;
        if (is_runtime_task) {
            shard.methods.erase(id);
        }
        return known;
    }

    void on_resume(uint32_t id, Nanos now, Address runtime_task = 0) {
        const std::optional<Method> known = take(id, runtime_task != 0);
        if (known && known->is_chain_covered && runtime_task == 0) {
            return;
        }
        // One that is not known has been suspended all through the recording, if it is a method at
        // all.
        const Method method = known.value_or(Method{start_});
        Resumed resumed;
        const auto read = [&](ContextReader& reader, const unwind::StackView& stack) {
            ObjectReader& objects = reader.objects();
            resumed = {};
            if (runtime_task != 0) {
                // Without an awaited object, it may only have changed threads.
                if (known ||
                    awaited_by(objects, runtime_task, objects.shape_of(runtime_task)) != 0) {
                    resumed = read_box(reader, runtime_task, method, now);
                }
                return true;
            }
            return usual_depths_.find(reader, stack, [&](Address object, const Shape& shape) {
                const bool is_box = shape.role == Role::Task &&
                                    objects.field<uint32_t>(object, Field::TaskId) == id;
                if (is_box && (known || may_be_box(objects, object, shape))) {
                    resumed = read_box(reader, object, method, now);
                }
                return is_box;
            });
        };
        const uint64_t duration = method.suspended != 0 ? elapsed(method.suspended, now) : 0;
        const bool is_told = contexts_->read_surely(read, [&](Context& context) {
            return !resumed.counts || duration == 0 ||
                   ((known || !has_forgotten_) && tell(context, resumed, method.suspended, now));
        });
        if (!is_told && (known || resumed.is_method) && !method.is_covered) {
            notes_->count_loss(wire::Loss::Awaits, duration);
        }
        if (!known && resumed.is_method && runtime_task == 0) {
            put(id, {});
        }
        cover(resumed.awaiter, false);
        if (is_told) {
            cover_chain(resumed);
        }
    }

    void on_run_start(uint32_t id) {
        const auto tid = static_cast<uint32_t>(own_tid());
        Shard& shard = shard_of(tid);
        const Lock lock(shard.mutex);
        if (shard.runs.find(tid) == nullptr) {
            shard.runs.put(tid, {});
        }
        if (Runs* runs = shard.runs.find(tid)) {
            runs->ids[runs->depth++ % runs->ids.size()] = id;
        }
    }

    void on_run_end(Nanos now) {
        const auto tid = static_cast<uint32_t>(own_tid());
        uint32_t id = 0;
        {
            Shard& shard = shard_of(tid);
            const Lock lock(shard.mutex);
            if (Runs* runs = shard.runs.find(tid)) {
                // Far outer ones are overwritten, but they have ended, and only run what awaited
                // them.
                id = std::exchange(runs->ids[--runs->depth % runs->ids.size()], 0);
                if (runs->depth == 0) {
                    shard.runs.erase(tid);
                }
            }
        }
        Shard& shard = shard_of(id);
        const Lock lock(shard.mutex);
        if (Method* method = shard.methods.find(id)) {
            method->suspended = now;
        }
    }

    void cover(uint32_t id, bool with_chain) {
        Shard& shard = shard_of(id);
        const Lock lock(shard.mutex);
        if (Method* method = shard.methods.find(id)) {
            method->is_covered = true;
            method->is_chain_covered = with_chain;
        }
    }

    // The last has still to be read, to cover what lies beyond it.
    void cover_chain(const Resumed& resumed) {
        for (size_t index = 0; index < resumed.chain_length; ++index) {
            cover(resumed.chain[index], index + 1 < resumed.chain_length);
        }
    }

    Resumed read_box(ContextReader& reader, Address box, const Method& method, Nanos now) {
        ObjectReader& objects = reader.objects();
        const bool is_covered = method.is_covered;
        const Shape& shape = objects.shape_of(box);
        const Address awaited = is_covered ? 0 : awaited_by(objects, box, shape);
        Resumed resumed{true, !is_covered && !is_method_with_id(objects.shape_of(awaited)),
                        id_of_method_above(reader, box)};
        if (resumed.counts) {
            Context& context = reader.context();
            context.links[context.head.links++] = {objects.type_of(awaited), Link::kRunning, 1,
                                                   wire::LinkKind::Awaited};
            context.links[0].awaiter =
                shape.is_runtime_task ? reader.follow_suspended(box) : reader.follow(box);
            find_joins(reader, resumed, method.suspended, now);
            if (!shape.is_runtime_task) {
                reader.add_locals(objects.field(box, Field::TaskState));
            }
        }
        return resumed;
    }

    // A task can be awaited long after it was started, as the read of a pooled connection is.
    void find_joins(ContextReader& reader, Resumed& resumed, Nanos start, Nanos end) {
        constexpr Nanos kAtOnce = kMillisecond;
        const Context& context = reader.context();
        uint16_t link = 1;
        bool is_plain = true;
        for (size_t step = 0;
             step < context.head.links && context.links[link].awaiter < context.head.links;
             ++step) {
            const uint16_t under = std::exchange(link, context.links[link].awaiter);
            const uint32_t id = reader.task_id_of(link);
            Shard& shard = shard_of(id);
            const Lock lock(shard.mutex);
            const Method* method = shard.methods.find(id);
            // Past any other task, the method above need not wait until those below have ended.
            is_plain = is_plain && method != nullptr &&
                       context.links[link].kind == wire::LinkKind::Machine;
            if (is_plain && resumed.chain_length < resumed.chain.size()) {
                resumed.chain[resumed.chain_length++] = id;
            }
            // One that still runs has only just begun to await.
            const Nanos joined = method == nullptr        ? 0
                                 : method->suspended != 0 ? std::min(method->suspended, end)
                                                          : end;
            if (joined <= start + kAtOnce) {
                continue;
            }
            if (resumed.join_count < resumed.joins.size()) {
                resumed.joins[resumed.join_count++].link = under;
            }
            start = resumed.joins[resumed.join_count - 1].time = joined;
        }
    }

    // Each part of the time goes to the methods that were awaiting it then.
    bool tell(Context& context, const Resumed& resumed, Nanos start, Nanos end) {
        bool is_added = true;
        for (size_t joins = resumed.join_count;; --joins) {
            const Nanos from = joins != 0 ? resumed.joins[joins - 1].time : start;
            const std::array numbers{end, elapsed(from, end),
                                     uint64_t{joins == resumed.join_count}};
            is_added &=
                notes_->try_add({wire::Type::Await, {numbers, {}, &context}}, nullptr) != nullptr;
            if (joins == 0) {
                return is_added;
            }
            context.links[resumed.joins[joins - 1].link].awaiter = Link::kNobody;
            context.head.activity = 0;
            end = from;
        }
    }

    Notes* notes_;
    ByteWriter* out_;
    Contexts* contexts_;
    const clr::Version* runtime_;
    LastingProvider tasks_;
    UsualDepths usual_depths_; // of the task that is resumed
    Nanos start_ = 0;
    std::atomic<bool> has_forgotten_{false};
    std::array<Shard, 64> shards_;
};

} // namespace clrscope::agent
