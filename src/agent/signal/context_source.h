#pragma once

#include "agent/signal/context.h"
#include "agent/signal/heap_window.h"
#include "agent/signal/shapes.h"
#include "agent/signal/usual_slots.h"
#include "agent/suspensions.h"
#include "unwind/registers.h"

namespace clrscope::agent {

// The runtime's record of each managed thread, by OS id. It is changed under a lock, and read
// without one.
class ThreadRecords {
public:
    Address find(int tid) const {
        const Entry* entry = entry_of(*this, tid, tid);
        return entry != nullptr ? entry->record.load() : 0;
    }

    // Zero takes it out. False if there is no room.
    bool put(int tid, Address record) {
        Entry* entry = entry_of(*this, tid, tid);
        entry = entry != nullptr ? entry : entry_of(*this, tid, 0);
        if (entry != nullptr) {
            entry->record = record;
            entry->tid = record != 0 ? tid : 0;
            ++changes_;
        }
        return entry != nullptr;
    }

    uint32_t changes() const { return changes_; }

    template <class Visit> void for_each(const Visit& visit) const {
        for (const Entry& entry : entries_) {
            if (entry.tid != 0 && !visit(entry.record.load())) {
                return;
            }
        }
    }

private:
    struct Entry {
        std::atomic<int> tid;
        std::atomic<Address> record;
    };
    static constexpr size_t kPlaces = 65'536;
    static constexpr size_t kProbes = 16;

    template <class Self>
    static auto entry_of(Self& self, int tid, int holder) -> decltype(self.entries_.data()) {
        for (size_t step = 0; step < kProbes; ++step) {
            auto& entry = self.entries_[(static_cast<size_t>(tid) + step) % kPlaces];
            if (entry.tid.load() == holder) {
                return &entry;
            }
        }
        return nullptr;
    }

    std::array<Entry, kPlaces> entries_;
    std::atomic<uint32_t> changes_;
};

// All that a session shares with the threads that read their contexts. It lives in zeroed pages.
struct ContextSource {
    // One for each thread that can be reading at once.
    static constexpr size_t kWorkspaces = 192;
    // A write locks its file.
    static constexpr size_t kFiles = 8;
    static constexpr size_t kMostCandidates = Context::kMostSightings + unwind::kRegisterCount;
    static_assert(kMostCandidates >= HeapWindow::kMostAtOnce);

    // The first words of a method table.
    struct TypeStart {
        Address type;
        uint32_t edition; // of the shapes, which an unload changes
        uint32_t flags;
        uint32_t base_size;
    };
    using TypeStarts = std::array<TypeStart, 256>;

    // These hold for as long as no object moves.
    struct EndpointName {
        uint64_t unmoved;
        Address endpoint;
        Address method;
        decltype(wire::RequestFacts::name) text;
    };
    struct ManagedThread {
        uint64_t unmoved;
        Address record;
        int tid;
        Address object;
    };
    struct ActivityKey {
        uint64_t unmoved;
        Address object;
    };
    struct Locals {
        uint64_t unmoved;
        Address execution_context;
        Address activity;
    };
    struct Request {
        uint64_t unmoved;
        Address connection;
        Address activity;
        wire::RequestFacts facts;
    };
    struct Activity {
        uint64_t unmoved;
        Address object;
        uint64_t span;
        Address outermost;
        wire::RequestFacts facts; // of that one
    };

    struct Workspace {
        std::atomic<bool> is_taken;
        std::array<EndpointName, 256> endpoints;
        std::array<ManagedThread, 64> threads;
        std::array<Activity, 32> activities;
        std::array<Locals, 64> locals;
        std::array<Request, 32> requests;
        ActivityKey activity_key;
        TypeStarts types;
        Context context;
        std::array<Address, 192> objects;   // of the links
        std::array<uint32_t, 192> task_ids; // likewise; zero for what is no task
        std::array<iovec, HeapWindow::kMostAtOnce> words;
        std::array<Address, kMostCandidates> slots;
        std::array<Address, kMostCandidates> candidates;
        UsualSlots usual_slots;
    };

    const Suspensions* suspensions;
    int wakeup;
    bool with_tasks;
    bool with_requests;
    std::atomic<bool> with_scopes;
    std::array<CopyArea, kFiles> areas;
    // These three are set together, the last one last.
    std::atomic<Address> heap_start;
    std::atomic<Address> heap_end;
    std::atomic<size_t> handle_offset; // of the managed thread, in the runtime's record
    std::atomic<Address> activity_key; // the place of the static that names the current Activity

    std::atomic<bool> has_met_loop;                          // the state of a Parallel.ForEachAsync
    std::array<std::atomic<Address>, 256> searched_for_loop; // places of resumption
    std::atomic<Address> class_to_learn;                     // it may be that of such a state

    // What the thread that runs a collection was doing as it began.
    std::atomic<int> collector;
    Context collectors_context;

    Shapes shapes;
    // For some suspended methods: their ResumeInfo, and below that the offset of a connection.
    std::array<std::atomic<uint64_t>, 4096> connection_places;
    // By a hash of a connection: the places that were last read beyond it. They only tell what to
    // fetch together with it.
    std::array<std::array<std::atomic<Address>, 3>, 1024> beyond_connections;
    ThreadRecords threads;
    std::array<Workspace, kWorkspaces> workspaces;
};

} // namespace clrscope::agent
