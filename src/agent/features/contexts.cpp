#include "agent/features/contexts.h"

#include "agent/unload_hold.h"

namespace clrscope::agent {

std::string_view Contexts::claim() {
    const std::string_view refusal = with_tasks_ ? open() : std::string_view();
    context_.notes->sampler().contexts = is_open() ? source_ : nullptr;
    return refusal;
}

void Contexts::want_scopes() {
    if (!wants_scopes_.exchange(true)) {
        wake_session(context_.notes->sampler());
    }
}

std::string_view Contexts::open() {
    has_tried_to_open_ = true;
    const Pages<ContextSource>& pages = pages_.emplace();
    source_ = pages ? &*pages : nullptr;
    if (source_ == nullptr) {
        return "it is short of memory";
    }
    for (size_t index = 0; index < spaces_.size(); ++index) {
        if (const std::string_view refusal = spaces_[index].open(); !refusal.empty()) {
            return refusal;
        }
        source_->areas[index] = spaces_[index].area();
    }
    source_->suspensions = context_.suspensions;
    source_->wakeup = context_.notes->sampler().wakeup;
    source_->with_tasks = with_tasks_;
    source_->with_requests = with_requests_;
    source_->shapes.prepare();
    learner_.emplace(context_.runtime, *context_.resolver, source_);
    is_open_ = true;
    return {};
}

void Contexts::add_thread(const Lock&, clr::ThreadId thread, int tid) {
    if (tid != 0 && tids_.put(thread, tid)) {
        source_->threads.put(tid, thread);
    }
}

void Contexts::on_callback(const Callback& callback) {
    namespace slot = clr::callback;
    if (!is_open()) {
        return;
    }
    const auto [first, second, third] = callback.arguments;
    if (callback.slot == slot::kThreadAssignedToOsThread) {
        add_thread(Lock(mutex_), first, static_cast<int>(second));
    } else if (callback.slot == slot::kThreadDestroyed) {
        const Lock lock(mutex_);
        if (const int* tid = tids_.find(first); tid && source_->threads.find(*tid) == first) {
            source_->threads.put(*tid, 0);
        }
        is_listing_ ? static_cast<void>(tids_.put(first, 0)) : tids_.erase(first);
    } else if (callback.slot == slot::kModuleLoadFinished) {
        has_new_modules_ = true;
    } else if (callback.slot == slot::kRuntimeSuspendStarted &&
               source_->threads.find(own_tid()) != 0) {
        context_.notes->with_own_stack(
            [&](const unwind::Registers& registers, unwind::StackView stack, LastWalk*) {
                ContextReader reader(source_);
                if (const Context* own = reader.read(own_tid(), registers, stack)) {
                    source_->collectors_context = *own;
                    source_->collector = own_tid();
                }
            });
    } else if (callback.slot == slot::kRuntimeResumeStarted ||
               callback.slot == slot::kRuntimeSuspendAborted) {
        source_->collector = 0;
    }
}

// A thread's record lasts until its end has been announced, which waits for the lock.
void Contexts::sync_with_runtime() {
    // At the start, the session may have asked `waits_for_program` before scopes were wanted.
    if (!with_tasks_ && !std::exchange(has_started_, true)) {
        return;
    }
    if (!with_tasks_ && !open().empty()) {
        // The client then knows that it has no scope of any stack.
        wire::Message(*context_.out, wire::Type::ReadsScopes).numbers();
        has_failed_ = true;
        return;
    }
    Vec<clr::ThreadId> threads;
    context_.runtime.threads(threads);
    const Lock lock(mutex_);
    for (const clr::ThreadId thread : threads) {
        if (tids_.find(thread) == nullptr) {
            add_thread(lock, thread, context_.runtime.os_thread_id(thread));
        }
    }
    is_listing_ = false;
    // A runtime that is just starting has no list of modules yet.
    if (!threads.empty()) {
        has_new_modules_ = true;
    }
}

void Contexts::learn_loaded_classes() {
    has_new_modules_ = true;
    before_drain();
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): the learner is made before this is open
void Contexts::before_drain() {
    if (!is_open()) {
        return;
    }
    ++learning_steps_;
    Sampler& sampler = context_.notes->sampler();
    const uint32_t epoch = sampler.rules.stamp(Lifetime::UntilAssemblyUnload).epoch;
    if (std::exchange(unload_epoch_, epoch) != epoch) {
        learner_->forget_classes();
    }
    if (has_new_modules_.exchange(false)) {
        const UnloadHold hold(sampler);
        learner_->look_for_modules();
    }
    learner_->learn();
    if (source_->handle_offset.load() == 0 && source_->shapes.knows(Role::Thread)) {
        find_thread_handle_if_due();
    }
    if (wants_scopes_ && !source_->with_scopes) {
        sampler.contexts = source_;
        wire::Message(*context_.out, wire::Type::ReadsScopes).numbers();
        source_->with_scopes = true;
    }
    ++learning_steps_;
}

void Contexts::send(Context& context, size_t frame_count) {
    for (wire::Link& link : std::span(context.links).first(context.head.links)) {
        learner_->complete(link);
    }
    // NOLINTEND(bugprone-unchecked-optional-access)
    for (wire::Sighting& each : std::span(context.sightings).first(context.head.sightings)) {
        each.slot = 0;
        each.frame = static_cast<uint16_t>(elapsed(each.frame + 1U, frame_count));
    }
    const auto [head, links, sightings, requests, scope] = context.parts();
    wire::Message(*context_.out, wire::Type::Context)
        .numbers(context.head.span, context.head.activity)
        .blob(links)
        .blob(sightings)
        .blob(requests)
        .blob(scope);
}

bool Contexts::wait_for_learning() {
    constexpr Nanos kLongest = 10 * kMillisecond;
    const uint32_t before = learning_steps_.load();
    const Nanos deadline = monotonic_now() + kLongest;
    wake_session(context_.notes->sampler());
    // One that is under way may have passed this class by.
    while (learning_steps_.load() - before < 2 + before % 2) {
        if (monotonic_now() > deadline || context_.notes->is_closing()) {
            return false;
        }
        sleep_for(kMillisecond / 20);
    }
    return true;
}

// A program without tasks or regions may never make an object for any of its threads.
void Contexts::find_thread_handle_if_due() {
    constexpr uint32_t kMostEarlySearches = 32;
    constexpr Nanos kPausePerCost = 200;
    const uint32_t changes = source_->threads.changes() + (wants_scopes_ ? 1 : 0);
    const bool is_early =
        std::exchange(search_.changes, changes) != changes && search_.early < kMostEarlySearches;
    if (const Nanos start = monotonic_now(); is_early || start >= search_.due) {
        find_thread_handle();
        search_.early += is_early ? 1 : 0;
        search_.due = start + std::min((monotonic_now() - start) * kPausePerCost, kSecond / 4);
    }
}

// The runtime's record of a thread has a handle of the managed thread, which points back.
void Contexts::find_thread_handle() {
    constexpr size_t kRecordWords = 128;
    constexpr size_t kMostTries = 8;
    Memory& memory = context_.resolver->memory();
    const auto word_at = [&](Address address) {
        const bool may_be_pointer = address >= kSmallestPage && address % sizeof(Address) == 0;
        return may_be_pointer ? memory.get<Address>(address).value_or(0) : 0;
    };
    size_t tries = 0;
    source_->threads.for_each([&](Address record) {
        for (size_t offset = 0; offset < kRecordWords * sizeof(Address);
             offset += sizeof(Address)) {
            const Address object = word_at(word_at(record + offset));
            if (source_->shapes.role_of_class(word_at(object)) == Role::Thread &&
                word_at(object + source_->shapes.offset(Field::ThreadInternal)) == record) {
                const clr::CodeRange heap = heap_around(object);
                source_->heap_start = heap.start;
                source_->heap_end = heap.start + heap.size;
                source_->handle_offset = heap.size != 0 ? offset : 0;
                return false;
            }
        }
        return ++tries < kMostTries;
    });
}

} // namespace clrscope::agent
