#pragma once

#include "base/clock.h"
#include "target/discovery.h"

namespace clrscope::jobs {

// Finds each .NET process once, and costs little where nothing changes.
class ProcessFinder {
public:
    explicit ProcessFinder(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

    // Those that are new and can be recorded. It says why another cannot.
    std::vector<os::Process> look();

private:
    // Any process may turn into a .NET one, and an id is used again, so each is looked at now and
    // then.
    struct Seen {
        uint64_t start_ticks = 0;
        Nanos due = 0;
        Nanos pause = 0;
        bool is_found = false;
        std::string obstacle;
    };

    template <class Key, class Find>
    void look_at(std::map<Key, Seen>& all, const std::vector<Key>& keys, const Find& find,
                 std::vector<os::Process>& found);
    bool is_wanted(const os::Process& target) const;
    bool is_ready(const os::Process& target, Seen& seen) const;

    std::vector<std::string> patterns_;
    std::map<pid_t, Seen> by_id_;
    std::map<std::string, Seen> by_socket_;
};

} // namespace clrscope::jobs
