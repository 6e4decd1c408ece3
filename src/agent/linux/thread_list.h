#pragma once

#include "agent/linux/proc_file.h"
#include "agent/managed_threads.h"
#include "agent/system/sampled_threads.h"
#include "base/system_calls.h"

#include <dirent.h>
#include <sys/prctl.h>

namespace clrscope::agent {

// The way to one thread of this process. Linux gives its id to no other for a long time.
struct ThreadHandle {
    int tid = 0;

    static ThreadHandle open(int tid) { return {tid}; }
    void close() const {}

    bool has_exited() const { return agent::has_exited(tid); }

    // The system's. Empty if it cannot be read.
    ThreadName name() const {
        std::array<char, 32> buffer{};
        std::string_view name = read_task_file(tid, "comm", buffer);
        name.remove_suffix(name.ends_with('\n') ? 1 : 0);
        return ThreadName().append(name);
    }

    static ThreadName own_name() {
        std::array<char, 16> name{};
        prctl(PR_GET_NAME, name.data());
        return ThreadName().append(name.data());
    }
};

// All threads of this process.
class ThreadList {
public:
    explicit operator bool() const { return static_cast<bool>(folder_); }

    size_t count() const {
        struct stat status{};
        return read_status(folder_, status) ? status.st_nlink - 2 : 0;
    }

    template <class Visit> void for_each(const Visit& visit) {
        lseek(folder_.get(), 0, SEEK_SET);
        alignas(dirent64) std::array<char, 8192> buffer{};
        long size = 0;
        while ((size = syscall(SYS_getdents64, folder_.get(), buffer.data(), buffer.size())) > 0) {
            for (long at = 0; at < size;) {
                const auto* item = reinterpret_cast<const dirent64*>(buffer.data() + at);
                if (const auto tid = static_cast<int>(leading_number(item->d_name)); tid > 0) {
                    visit(tid);
                }
                at += item->d_reclen;
            }
        }
    }

private:
    Fd folder_{open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
};

} // namespace clrscope::agent
