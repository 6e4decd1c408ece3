#include "clr/bcl/waiting.h"
#include "inspect/dump/tasks.h"
#include "process/stacks.h"

#include "clr/bcl/methods.h"
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace clrscope::inspect {
namespace {

using process::PendingTask;

// One that has no method to run, and is of no class that completes it.
bool is_plain_promise(const Object& task) {
    const std::string_view type = task.type();
    const std::string_view plain = class_name(Role::Task);
    return task && type.substr(0, type.find('<')) == plain &&
           (type == plain || type.ends_with('>')) && !task[Field::TaskAction] &&
           Tasks::is_pending(task);
}

class PendingWorkReader {
public:
    explicit PendingWorkReader(Inspector& inspector) : inspector_(&inspector), tasks_(inspector) {}

    process::PendingWork read() {
        const std::vector<Object> boxes = tasks_.pending_methods();
        std::ranges::for_each(boxes, [this](const Object& box) { add_with_followers(box); });
        inspector_->for_each([](const Object::Class& type) { return type.is(bcl::kSemaphoreNode); },
                             [this](const Object& node) { add_with_followers(node); });
        add_threads();
        if (const Known& known = inspector_->known; known.heap && known.reachable) {
            mark_forsaken(*known.heap, *known.reachable);
        }
        std::ranges::sort(work_.tasks, {}, &PendingTask::address);
        std::ranges::sort(work_.links);
        work_.requests = read_requests(*inspector_, boxes);
        return std::move(work_);
    }

private:
    PendingTask* find(const Object& task) {
        const auto found = numbers_.find(task.address());
        return found != numbers_.end() ? &work_.tasks[found->second] : nullptr;
    }

    uint32_t place_of(const Object& task, const Object& awaited) {
        process::AwaitPlace place{tasks_.frames_of(task), std::string(awaited.type())};
        std::string key;
        process::add_to_key(place.awaited, key);
        for (const process::Frame& frame : place.frames) {
            process::add_to_key(frame, key);
        }
        const auto [entry, is_new] = places_.try_emplace(key, work_.places.size());
        if (is_new) {
            work_.places.push_back(std::move(place));
        }
        return entry->second;
    }

    // False if it is there, or has ended.
    bool add(const Object& task) {
        if (!Tasks::is_pending(task) ||
            !numbers_.try_emplace(task.address(), work_.tasks.size()).second) {
            return false;
        }
        const bool is_method = bcl::holds_methods(task.type());
        const Object awaited = is_method ? Tasks::awaited(task) : Object();
        PendingTask own{task.address(), place_of(task, is_method ? awaited : task)};
        own.has_timeout = !is_method && task[bcl::kPromiseTimer];
        own.needs_all = !bcl::starts_with_any(task.type(), bcl::kAnyOfTasks);
        if (is_plain_promise(awaited)) {
            own.state = PendingTask::AwaitsSource;
            promises_.emplace(awaited.address(), task.address());
        }
        work_.tasks.push_back(own);
        return true;
    }

    void add_with_followers(const Object& first) {
        for (std::vector<Object> open(add(first) ? 1 : 0, first); !open.empty();) {
            const Object task = open.back();
            open.pop_back();
            for (const Object& next : Tasks::continuations(task)) {
                if (add(next)) {
                    open.push_back(next);
                }
                if (find(next) != nullptr) {
                    work_.links.push_back({next.address(), task.address()});
                }
            }
        }
    }

    void add_threads() {
        std::multimap<Address, uint32_t> by_context;
        for (const ManagedThread& thread : inspector_->known.layout.threads) {
            const process::Thread* known = inspector_->known.process.thread(thread.os_id);
            if (known == nullptr) {
                continue;
            }
            std::vector<Object> running = live_objects_of(*inspector_, thread.os_id);
            std::erase_if(running, [](const Object& each) {
                return !bcl::is_box(each.type()) || Tasks::is_suspended(each);
            });
            if (const Object task = inspector_->objects.at(known->task)) {
                add_with_followers(task);
                running.push_back(task);
            }
            for (const Object& each : running) {
                if (PendingTask* task =
                        each.address() != known->wait.object ? find(each) : nullptr) {
                    task->state = PendingTask::Running;
                    task->thread = thread.os_id;
                }
            }
            if (const Object context = object_of(*inspector_, thread)[bcl::kThreadContext]) {
                by_context.emplace(context.address(), thread.os_id);
            }
        }
        for (const auto& [context, thread] : by_context) {
            if (by_context.count(context) == 1) {
                mark_posted(inspector_->objects.at(context), thread);
            }
        }
    }

    // Each kind of context has a queue of its own, somewhere near.
    void mark_posted(const Object& context, uint32_t thread) {
        constexpr size_t kMostObjects = 20'000;
        absl::flat_hash_set<Address> seen;
        std::vector<Object> near{context};
        for (size_t next = 0; next < near.size() && next < kMostObjects; ++next) {
            const Object object = near[next];
            if (PendingTask* task = find(object)) {
                if (Tasks::is_ready(object) ||
                    (Tasks::is_suspended(object) && !Tasks::awaited(object))) {
                    task->state = PendingTask::Posted;
                    task->thread = thread;
                }
                continue;
            }
            for (const heap::Field& field :
                 object.is(Role::Thread) ? std::span<const heap::Field>() : object.fields()) {
                const uint64_t count = field.kind == heap::FieldKind::Reference
                                           ? std::max<uint64_t>(object.length(), 1)
                                           : 0;
                for (uint64_t index = 0; index < std::min<uint64_t>(count, kMostObjects); ++index) {
                    if (const Object each = object.item(index, field.name);
                        each && seen.insert(each.address()).second) {
                        near.push_back(each);
                    }
                }
            }
        }
    }

    // Only those who await it refer to it.
    void mark_forsaken(const heap::Heap& heap, const heap::ObjectSet& reachable) {
        heap::ObjectSet wanted(heap.count());
        heap::ObjectSet known(heap.count());
        for (const auto& entry : promises_) {
            if (const heap::ObjectId id = heap.object_at(entry.first); id != heap::kNoObject) {
                wanted.add(id);
            }
        }
        for (heap::ObjectId id = 0; id < heap.count(); ++id) {
            for (const heap::ObjectId target :
                 reachable.has(id) ? heap.edges(id) : std::span<const heap::ObjectId>()) {
                if (target != heap::kNoObject && wanted.has(target) &&
                    !is_awaiter(heap.address(id), heap.address(target))) {
                    known.add(target);
                }
            }
        }
        for (const auto& [promise, box] : promises_) {
            if (const heap::ObjectId id = heap.object_at(promise);
                id != heap::kNoObject && !known.has(id)) {
                work_.tasks[numbers_.at(box)].state = PendingTask::Forsaken;
            }
        }
    }

    // A box, or its state machine where that is an object of its own.
    bool is_awaiter(Address object, Address promise) const {
        const auto [first, end] = promises_.equal_range(promise);
        return std::any_of(first, end, [&](const auto& entry) {
            const Object box = inspector_->objects.at(entry.second);
            return object == entry.second || object == box[bcl::kBoxMachine].address() ||
                   (bcl::is_runtime_task(box.type()) && object == box[Field::TaskState].address());
        });
    }

    Inspector* inspector_;
    Tasks tasks_;
    process::PendingWork work_;
    absl::flat_hash_map<Address, size_t> numbers_;
    absl::flat_hash_map<std::string, uint32_t> places_;
    std::multimap<Address, Address> promises_; // with the boxes that await them
};

} // namespace

process::PendingWork read_pending_work(Inspector& inspector) {
    return PendingWorkReader(inspector).read();
}

} // namespace clrscope::inspect
