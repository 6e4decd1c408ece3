#pragma once

#include "store/sink.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace clrscope::store {

// The segments that one server has not taken yet, and the thread that sends them, oldest first.
class Spool {
public:
    // A batch waits for up to `gathering`, so that the hosts of a fleet do not all send at once.
    Spool(std::filesystem::path folder, uint64_t limit, Nanos gathering,
          std::unique_ptr<Sink> sink);
    ~Spool();

    // Past the limit the oldest are dropped, and that is said.
    void add(const Segment& segment, const std::filesystem::path& file);
    // Tries at once, and waits until all is sent, that try has failed, or the deadline has come.
    void drain(Nanos deadline);

private:
    void work();
    void send_batch();
    void pack(const Segment& segment);
    std::optional<Segment> first_after(const std::optional<Segment>& segment);
    void remove(const std::unique_lock<std::mutex>&, const Segment& segment);

    std::filesystem::path folder_;
    uint64_t limit_;
    Nanos gathering_;
    std::unique_ptr<Sink> sink_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::map<Segment, uint64_t> waiting_; // with their sizes
    uint64_t size_ = 0;
    uint64_t dropped_ = 0; // since the last success
    bool is_draining_ = false;
    std::atomic<bool> is_ending_ = false;
    std::thread thread_;
};

} // namespace clrscope::store
