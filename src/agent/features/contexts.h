#pragma once

#include "agent/feature.h"
#include "agent/shape_learner.h"
#include "base/fd.h"

namespace clrscope::agent {

// Lets each thread read for whom it works, as it takes a sample or makes a note.
class Contexts final : public Feature {
public:
    Contexts(const FeatureContext& context, bool with_requests);
    ~Contexts();

    void on_callback(const Callback& callback) override;
    std::string_view claim() override;
    void sync_with_runtime() override;
    // Listing the threads takes a lock that an unload can hold.
    bool waits_for_program() const override { return true; }
    void before_drain() override;
    // Before the recording begins, since requests are counted only once their classes are known.
    void learn_loaded_classes();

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
                ContextReader reader(&*source_);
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
    bool wait_for_learning();
    void find_thread_handle();

    FeatureContext context_;
    bool with_requests_;
    Pages<ContextSource> source_;
    std::array<Fd, ContextSource::kFiles> files_;
    ShapeLearner learner_;
    std::atomic<bool> has_new_modules_{false};
    std::atomic<uint32_t> learning_steps_{0}; // one for each start and each end
    // A process can have events before the session's thread has first looked at it.
    std::atomic<int64_t> early_waits_left_{16};
    uint32_t unload_epoch_ = 0;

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
