#pragma once

#include "store/sink.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace clrscope::store {

// The segments that one server has not taken yet, and the thread that sends them, oldest first.
// After one that the server has put off it goes on with the next, and comes back to it later.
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
    // Why it has failed, or else nothing.
    std::string try_to_send();
    void send_batch();
    void put_off(const std::unique_lock<std::mutex>& lock, const Segment& segment,
                 const std::string& why);
    void pack(const Segment& segment);
    std::optional<Segment> first_after(const std::optional<Segment>& segment);
    void remove(const std::unique_lock<std::mutex>&, const Segment& segment);

    std::filesystem::path folder_;
    uint64_t limit_;
    Nanos gathering_;
    std::unique_ptr<Sink> sink_;
    std::mutex mutex_;
    std::condition_variable changed_;
    struct Waiting {
        uint64_t size = 0;
        // How often the server has put it off although it has taken others since the time before.
        uint32_t times_passed = 0;
        uint64_t taken_before = 0;
    };
    std::map<Segment, Waiting> waiting_;
    std::optional<Segment> last_put_off_; // in this round
    Nanos not_before_ = 0;                // as the server has asked
    uint64_t taken_ = 0;
    uint64_t size_ = 0;
    uint64_t dropped_ = 0; // for lack of room, since the last success
    uint64_t lost_ = 0;    // wholly or in part, for any cause
    bool is_draining_ = false;
    std::atomic<bool> is_ending_ = false;
    std::thread thread_;
};

} // namespace clrscope::store
