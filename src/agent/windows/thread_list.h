#pragma once

#include "agent/managed_threads.h"
#include "base/vec.h"

namespace clrscope::agent {

// The way to one thread of this process. While it is open, no other thread gets that id.
struct ThreadHandle {
    int tid = 0;
    void* handle = nullptr;
    bool is_agents = false;

    static ThreadHandle open(int tid);
    void close() const;

    bool has_exited() const;
    ThreadName name() const;
    static ThreadName own_name();
};

// All threads of this process. A list from the system has those of every process, so it is taken
// once, and kept up by what the loader announces.
class ThreadList {
public:
    ThreadList();
    explicit operator bool() const { return is_complete_; }

    size_t count() const;

    template <class Visit> void for_each(const Visit& visit) {
        copy();
        std::ranges::for_each(copy_, visit);
    }

private:
    void copy();

    bool is_complete_;
    Vec<int> copy_;
};

} // namespace clrscope::agent
