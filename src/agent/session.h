#pragma once

#include "agent/seat.h"
#include "agent/wall_sampler.h"

namespace clrscope::agent {

struct SessionOptions {
    uint64_t features = 0;
    uint32_t rate = 0;
};

// One client's sampling, on a thread of its own: from the handler's queue to the client's socket.
class Session {
public:
    struct Parts {
        clr::ProfilerInfo runtime;
        ManagedThreads* names;
        Seat* seat;
        size_t seat_number;
        Channel* channel;
        Sampler* sampler;
    };

    Session(const Parts& parts, SessionOptions options);
    // False if the process is short of memory or descriptors.
    explicit operator bool() const;

    // Returns when the client stops or goes, or the process ends.
    void run();

private:
    void start();
    bool wait();
    void work(Nanos now);
    bool drain(bool with_round);
    void remove_exited();
    void forward(uint64_t position, Bytes record);
    void send_status(Nanos now);
    void stop();

    Seat* seat_;
    size_t seat_number_;
    Channel* channel_;
    Sampler* sampler_;
    Fd wake_;
    CpuTimers timers_;
    ThreadTable threads_;
    Resolver resolver_;
    std::optional<WallSampler> wall_;
    Vec<Address> frames_;
    Vec<ThreadTable::Entry> exited_;
    Nanos batch_due_ = 0;
    Nanos status_due_ = 0;
    Nanos send_due_ = 0;
    bool blocked_output_ = false;
};

} // namespace clrscope::agent
