#include "os/parallel.h"

#include "os/cpu_pool.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace clrscope::os {

size_t lane_count() {
    // More would wait for memory, and take processors from the program under study.
    static constexpr size_t kMostLanes = 8;
    static const size_t count = std::min(allowed_cpus().size(), kMostLanes);
    return count;
}

void in_parallel(size_t count, const std::function<void(size_t, size_t)>& work) {
    std::atomic<size_t> next{0};
    std::once_flag failed;
    std::exception_ptr failure;
    const auto run = [&](size_t lane) {
        try {
            for (size_t index = next++; index < count; index = next++) {
                work(index, lane);
            }
        } catch (...) {
            next = count;
            std::call_once(failed, [&] { failure = std::current_exception(); });
        }
    };
    {
        std::vector<std::jthread> threads;
        for (size_t lane = 1; lane < std::min(lane_count(), count); ++lane) {
            try {
                threads.emplace_back(run, lane);
            } catch (const std::system_error&) {
                break; // those that did start do all the work
            }
        }
        run(0);
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace clrscope::os
