#pragma once

#include "agent/feature.h"
#include "agent/shape_learner.h"

namespace clrscope::agent {

// Lets each thread read for whom it works, as it takes a sample or makes a note. Where only scopes
// may be wanted, it does nothing until they are.
class Contexts final : public Feature {
public:
    // The features that follow tasks.
    static constexpr uint64_t kOfTasks =
        wire::kContexts | wire::kRequests | wire::kAwaits | wire::kIo;

    Contexts(const FeatureContext& context, uint64_t features)
        : context_(context), with_tasks_((features & kOfTasks) != 0),
          with_requests_((features & wire::kRequests) != 0) {}

    void on_callback(const Callback& callback) override;
    std::string_view claim() override;
    void sync_with_runtime() override;
    bool needs_sync() const override { return wants_scopes_ && !has_tried_to_open_; }
    // Listing the threads takes a lock that an unload can hold.
    bool waits_for_program() const override { return with_tasks_ || wants_scopes_; }
    void before_drain() override;
    // Before the recording begins, since requests are counted only once their classes are known.
    void learn_loaded_classes();

    // From any thread. They are read a moment later.
    void want_scopes();
    bool reads_scopes() const { return is_open() && source_->with_scopes; }
    // For a thread of the target that is about to run code with a scope. It gives up after a while.
    template <class Condition> void wait_for_scopes(const Condition& also) const {
        const Nanos deadline = monotonic_now() + kSecond;
        while (!(reads_scopes() && also()) && !has_failed_ && !context_.notes->is_closing() &&
               monotonic_now() < deadline) {
            sleep_for(kMillisecond / 4);
        }
    }
    bool is_open() const { return is_open_.load(); }
    // It happens once for each class. False if the session's thread is too busy.
    bool wait_for_learning();

    // For a reading that a thread of the target makes in an event of managed code, and that must
    // not be missed: calls `read(reader, stack)` again if a collection comes between, or once a new
    // kind of task has been learnt. Returns what `use(context)` does, or false.
    template <class Read, class Use> bool read_surely(const Read& read, const Use& use) {
        constexpr Nanos kPatience = kSecond;
        bool used = false;
        if (source_->handle_offset.load() == 0 && early_waits_left_-- > 0) {
            wait_for_learning();
        }
        context_.notes->with_own_stack(
            [&](const unwind::Registers&, unwind::StackView stack, LastWalk*) {
                ContextReader reader(source_);
                for (Nanos waited = 0, pause = kMillisecond / 20; waited < kPatience;
                     waited += pause, pause += pause / 4) {
                    if (reader.begin()) {
                        const bool found = read(reader, stack);
                        if (reader.is_unmoved() &&
                            !(reader.objects().take_new_task() && wait_for_learning())) {
                            used = found && use(reader.context());
                            return;
                        }
                    } else if (source_->suspensions->unmoved() && !reader.begin()) {
                        return;
                    }
                    sleep_for(pause);
                }
            });
        return used;
    }

    // A class is learnt only after it has been loaded, which may be just now.
    void wait_for_class(Role role) {
        if (!source_->shapes.knows(role) && early_waits_left_-- > 0) {
            wait_for_learning();
        }
    }

    // For the session's thread: what comes before a stack of this many frames.
    void send(Context& context, size_t frame_count);

private:
    static constexpr size_t kFileSize =
        ContextSource::kWorkspaces / ContextSource::kFiles * HeapWindow::kSize;

    void add_thread(const Lock&, clr::ThreadId thread, int tid);
    std::string_view open();
    void find_thread_handle_if_due();
    void find_thread_handle();

    FeatureContext context_;
    bool with_tasks_;
    bool with_requests_;
    std::atomic<bool> wants_scopes_{false};
    bool has_started_ = false;
    bool has_tried_to_open_ = false;
    std::atomic<bool> has_failed_{false};
    // What follows is there once this is set.
    std::atomic<bool> is_open_{false};
    std::optional<Pages<ContextSource>> pages_;
    ContextSource* source_ = nullptr;
    std::array<CopySpace<kFileSize>, ContextSource::kFiles> spaces_;
    std::optional<ShapeLearner> learner_;
    std::atomic<bool> has_new_modules_{false};
    std::atomic<uint32_t> learning_steps_{0}; // one for each start and each end
    // A process can have events before the session's thread has first looked at it.
    std::atomic<int64_t> early_waits_left_{16};
    uint32_t unload_epoch_ = 0;
    struct {
        Nanos due = 0;
        uint32_t changes = 0; // of the threads
        uint32_t early = 0;   // searches that a change has brought forward
    } search_;

    Mutex mutex_;
    KeyMap<int> tids_; // by the runtime's id; zero for one that ends while threads are listed
    bool is_listing_ = true;
};

// Tells the events of one EventSource that lives as long as the process.
class LastingProvider {
public:
    LastingProvider(clr::ProfilerInfo runtime, std::string_view name)
        : runtime_(runtime), name_(name) {}

    std::string_view name() const { return name_; }

    bool has_sent(const Event& event) {
        if (!event.is_runtimes_own && provider_.load(std::memory_order_relaxed) == 0) {
            ProviderName name;
            runtime_.provider_name(event.provider, name);
            if (name.view() == name_) {
                provider_ = event.provider;
            }
        }
        return event.provider == provider_.load(std::memory_order_relaxed);
    }

private:
    clr::ProfilerInfo runtime_;
    std::string_view name_;
    std::atomic<uint64_t> provider_{0};
};

} // namespace clrscope::agent
