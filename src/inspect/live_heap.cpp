#include "inspect/live_heap.h"

#include "capture/attach.h"
#include "inspect/live_image.h"
#include "inspect/runtime_files.h"
#include "profile/process_names.h"
#include "support/text.h"

#include <csignal>

namespace clrscope::inspect {
namespace {

constexpr Nanos kStopPatience = 20 * kSecond;
constexpr int kMostWalks = 3;
// The collection that was in the way needs time to end.
constexpr std::chrono::milliseconds kFirstRetryPause(5);
constexpr std::chrono::milliseconds kLongestRetryPause(200);

// Ctrl-Z would leave the process stopped, or its copy growing. It takes effect afterwards.
class NoJobStop {
public:
    NoJobStop() {
        sigset_t set;
        sigemptyset(&set);
        for (const int number : {SIGTSTP, SIGTTOU}) {
            sigaddset(&set, number);
        }
        pthread_sigmask(SIG_BLOCK, &set, &before_);
    }
    NoJobStop(const NoJobStop&) = delete;
    NoJobStop& operator=(const NoJobStop&) = delete;
    ~NoJobStop() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

class LiveProcess {
public:
    LiveProcess(const capture::Target& target, const LiveRequest& request)
        : target_(&target), request_(&request) {
        capture::check_readable(target);
        runtime_ = target.mapping_of(kRuntimeLibrary);
        if (runtime_.path.empty()) {
            fail("process {} ({}) is not a .NET process, or a single-file or NativeAOT one, whose "
                 "heap cannot be read. `clrscope ps` lists the .NET processes.",
                 target.pid, profile::program_name(target.arguments));
        }
    }

    // The copy takes the runtime's shared memory a moment after the rest. A type or a method that
    // was added in between can trip the DAC, and is whole in the next copy.
    HeapReader read_by_fork(MemoryWatch& watch, Nanos& pause) const {
        for (bool is_last = false;; is_last = true) {
            const auto image = fork_process(*target_, watch);
            pause += image->origin.pause;
            describe(*image);
            HeapReader reader(*image, request_->depth);
            reader.read(*image);
            if (is_last || !reader.has_dac_failed()) {
                copy_values(reader, *image);
                return reader;
            }
        }
    }

    // A stop comes at any moment, also when a collection has the heap in disorder.
    HeapReader read_by_stop(Nanos& pause) const {
        const Nanos deadline = monotonic_now() + kStopPatience;
        auto wait = kFirstRetryPause;
        for (int walks = 0;; std::this_thread::sleep_for(wait)) {
            wait = std::min(2 * wait, kLongestRetryPause);
            const Nanos start = monotonic_now();
            const bool is_last = start > deadline || target_->state == 'T';
            const auto image = stop_process(*target_);
            describe(*image);
            HeapReader reader(*image, request_->depth);
            bool is_done = is_last || !reader.is_in_motion();
            if (is_done) {
                reader.read(*image);
                is_done = is_last || !(reader.has_met_damage() || reader.has_dac_failed()) ||
                          ++walks == kMostWalks;
            }
            if (is_done) {
                copy_values(reader, *image);
            }
            pause += monotonic_now() - start;
            if (is_done) {
                return reader;
            }
        }
    }

private:
    void describe(Image& image) const {
        image.runtime_base = runtime_.start;
        image.check_still_there();
        const FileRoot root = target_->root();
        RuntimeFiles files = find_runtime(*image.memory, runtime_.start, runtime_.path,
                                          request_->runtime_folder, &root);
        image.dac = std::move(files.dac);
        image.origin.runtime = files.version;
        image.origin.pid = static_cast<uint32_t>(target_->pid);
        image.origin.program = profile::program_name(target_->arguments);
        image.origin.time = read_clock(CLOCK_REALTIME) / kSecond;
    }

    void copy_values(const HeapReader& reader, const Image& image) const {
        if (request_->begin_values) {
            reader.copy_values(image, request_->begin_values());
        }
    }

    const capture::Target* target_;
    const LiveRequest* request_;
    capture::Target::Mapping runtime_;
};

std::optional<HeapReader> try_fork(const capture::Target& target, const LiveProcess& process,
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

heap::Heap read_live_heap(const capture::Target& target, const LiveRequest& request,
                          MemoryWatch& watch) {
    const LiveProcess process(target, request);
    Nanos pause = 0;
    HeapReader reader = [&] {
        const NoJobStop guard;
        auto forked = request.method == Method::Stop
                          ? std::nullopt
                          : try_fork(target, process, request.method, watch, pause);
        return forked ? std::move(*forked) : process.read_by_stop(pause);
    }();
    heap::Heap heap = reader.finish();
    heap.origin.pause = pause;
    return heap;
}

} // namespace clrscope::inspect
