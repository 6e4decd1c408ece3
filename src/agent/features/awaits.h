#pragma once

#include "agent/features/contexts.h"

namespace clrscope::agent {

// The time for which async methods are suspended. An await counts only if no async method below
// it was suspended too, so that a chain of them counts once.
class Awaits final : public Feature {
public:
    Awaits(const FeatureContext& context, Contexts* contexts)
        : notes_(context.notes), out_(context.out), contexts_(contexts),
          runtime_(&context.runtime.traits()),
          tasks_(context.runtime, "System.Threading.Tasks.TplEventSource") {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;
    std::string_view claim() override;
    void start() override { start_ = monotonic_now(); }
    void finish() override;

private:
    struct Method {
        Nanos suspended = 0; // zero while it runs
        bool is_covered = false;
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
    };

    Shard& shard_of(uint32_t key) { return shards_[key % shards_.size()]; }
    void put(uint32_t id, const Method& method);
    void on_resume(uint32_t id, Nanos now);
    void on_run_start(uint32_t id);
    void on_run_end(Nanos now);
    void cover(uint32_t id);
    Resumed read_box(ContextReader& reader, Address box, const Method& method, Nanos now);
    void find_joins(ContextReader& reader, Resumed& resumed, Nanos start, Nanos end);
    bool tell(Context& context, const Resumed& resumed, Nanos start, Nanos end);

    Notes* notes_;
    ByteWriter* out_;
    Contexts* contexts_;
    const clr::Version* runtime_;
    LastingProvider tasks_;
    Nanos start_ = 0;
    std::atomic<bool> has_forgotten_{false};
    std::array<Shard, 64> shards_;
};

} // namespace clrscope::agent
