#include "inspect/heap/live_heap.h"

#include "base/system.h"
#include "inspect/live_image.h"
#include "inspect/live_process.h"
#include "inspect/pacing.h"
#include "os/stopped_process.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

constexpr int kMostWalks = 3;

class LiveHeap {
public:
    LiveHeap(const os::Process& target, const LiveRequest& request)
        : target_(&target), request_(&request), process_(target, request.runtime_folder) {}

    // The copy takes the runtime's shared memory a moment after the rest. A type or a method that
    // was added in between can trip the DAC, and is whole in the next copy.
    HeapReader read_by_fork(MemoryWatch& watch, Nanos& pause) const {
        if (const std::string thread = find_unsuspendable_thread(process_); !thread.empty()) {
            throw CannotFork(thread);
        }
        for (bool is_last = false;; is_last = true) {
            const Pacing pacing(*target_, is_copy_at_risk(watch));
            const auto image = fork_process(*target_, watch);
            pause += image->origin.pause;
            try {
                process_.describe(*image);
                HeapReader reader(*image, request_->depth);
                read(reader, *image);
                if (is_last || !reader.has_dac_failed()) {
                    copy_values(reader, *image);
                    return reader;
                }
            } catch (const Error&) {
                // A copy that has ended can look damaged in any way.
                image->check_still_there();
                throw;
            }
        }
    }

    HeapReader read_by_stop(Nanos& pause) const {
        std::unique_ptr<HeapReader> reader;
        int walks = 0;
        pause += process_.while_stopped([&](const Image& image, bool is_last) {
            reader = std::make_unique<HeapReader>(image, request_->depth);
            if (!is_last && reader->is_in_motion()) {
                return false;
            }
            read(*reader, image);
            if (!is_last && (reader->has_met_damage() || reader->has_dac_failed()) &&
                ++walks < kMostWalks) {
                return false;
            }
            copy_values(*reader, image);
            return true;
        });
        return std::move(*reader);
    }

private:
    // A copy that is ended for its age or its memory would cost the process a long stop.
    std::function<bool()> is_copy_at_risk(const MemoryWatch& watch) const {
        const Nanos deadline = monotonic_now() + os::longest_hold(*target_) / 2;
        const uint64_t doubled = target_->memory_use().anonymous + kMemoryReserve;
        return [&watch, deadline, doubled] {
            return monotonic_now() > deadline || watch.room().left() < doubled;
        };
    }

    void read(HeapReader& reader, const Image& image) const {
        reader.read(image);
        if (request_->begin_values) {
            reader.read_meanings(image);
        }
    }

    void copy_values(const HeapReader& reader, const Image& image) const {
        if (request_->begin_values) {
            reader.copy_values(image, request_->begin_values());
        }
    }

    const os::Process* target_;
    const LiveRequest* request_;
    LiveProcess process_;
};

std::optional<HeapReader> try_fork(const os::Process& target, const LiveHeap& process,
                                   Method method, MemoryWatch& watch, Nanos& pause) {
    try {
        return process.read_by_fork(watch, pause);
    } catch (const CannotFork& error) {
        if (!target.is_alive()) {
            fail("process {} ended before its heap had been read.", target.pid);
        }
        if (method == Method::Fork) {
            fail("cannot read process {} by a fork: {}. Without --method it is stopped instead.",
                 target.pid, error.what());
        }
        note("cannot read process {} by a fork: {}. It is stopped while its heap is read.",
             target.pid, error.what());
        return std::nullopt;
    }
}

} // namespace

heap::Heap read_live_heap(const os::Process& target, const LiveRequest& request,
                          MemoryWatch& watch) {
    if (kIsWindows && request.method == Method::Fork) {
        fail("Windows cannot fork a process. Leave --method out.");
    }
    const LiveHeap process(target, request);
    Nanos pause = 0;
    HeapReader reader = [&] {
        const os::DeferredSuspension guard;
        auto forked = request.method == Method::Stop || kIsWindows
                          ? std::nullopt
                          : try_fork(target, process, request.method, watch, pause);
        return forked ? std::move(*forked) : process.read_by_stop(pause);
    }();
    const Pacing pacing(target);
    heap::Heap heap = reader.finish();
    heap.origin.pause = pause;
    return heap;
}

} // namespace clrscope::inspect
