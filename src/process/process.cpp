#include "process/process.h"

#include "support/text.h"

namespace clrscope::process {

const Thread* Process::thread(Party party) const {
    const auto found = std::ranges::lower_bound(
        threads, party, {}, [](const Thread& each) { return Party{each.os_id}; });
    return found != threads.end() && found->os_id == party ? &*found : nullptr;
}

const PendingTask* PendingWork::task(Party party) const {
    const auto found = std::ranges::lower_bound(tasks, party, {}, &PendingTask::address);
    return found != tasks.end() && found->address == party ? &*found : nullptr;
}

std::span<const TaskLink> PendingWork::awaited_by(Address waiter) const {
    return std::ranges::equal_range(links, waiter, {}, &TaskLink::waiter);
}

const Module* Process::module(Address id) const {
    const auto found = std::ranges::lower_bound(modules, id, {}, &Module::id);
    return found != modules.end() && found->id == id ? &*found : nullptr;
}

std::string name_of(const Thread& thread) {
    return thread.name.empty() ? fmt::format("thread {}", thread.os_id) : thread.name;
}

std::string label_of(const Process& process, uint32_t thread) {
    const Thread* found = process.thread(thread);
    return found == nullptr || found->name.empty() ? fmt::format("thread {}", thread)
                                                   : fmt::format("'{}' ({})", found->name, thread);
}

std::string place_of(const Frame& frame) {
    return frame.line == 0
               ? frame.name
               : fmt::format("{} ({}:{})", frame.name,
                             frame.file.substr(frame.file.find_last_of("/\\") + 1), frame.line);
}

std::string_view name_of(LockKind kind) {
    constexpr std::array<std::string_view, 6> kNames{"monitor",       "monitor",   "lock",
                                                     "reader-writer", "semaphore", "mutex"};
    return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(WaitKind kind) {
    constexpr std::array<std::string_view, 11> kNames{"",      "monitor", "pulse", "lock",
                                                      "read",  "upgrade", "write", "semaphore",
                                                      "mutex", "task",    "join"};
    return kNames.at(static_cast<size_t>(kind));
}

std::string label_of(const Lock& lock) {
    const ObjectSummary& object = lock.object;
    if (lock.kind == LockKind::Mutex) {
        return fmt::format("the pthread mutex {}at {:#x}", lock.name.empty() ? "" : lock.name + " ",
                           object.address);
    }
    const std::string what = fmt::format("{} at {:#x}", object.type, object.address);
    return fmt::format("{}{}", lock.kind <= LockKind::Monitor ? "the monitor of " : "",
                       lock.name.empty() ? what : fmt::format("{} ({})", lock.name, what));
}

bool is_out_of_memory(const Exception& exception) {
    return exception.object.type == "System.OutOfMemoryException" ||
           std::ranges::any_of(exception.inner, is_out_of_memory);
}

std::vector<const Thread*> threads_of_interest(const Process& process) {
    if (const Thread* cause = process.thread(process.cause.thread)) {
        return {cause};
    }
    std::vector<const Thread*> found = find_threads(process, "");
    std::erase_if(found, [](const Thread* thread) {
        return std::ranges::count(thread->frames, FrameKind::Managed, &Frame::kind) == 0;
    });
    return found;
}

std::vector<const Thread*> find_threads(const Process& process, const std::string& wanted) {
    std::vector<const Thread*> found;
    // In a container the two kinds of id overlap, and both threads are meant.
    for (const Thread& thread : process.threads) {
        if (wanted.empty() || wanted == std::to_string(thread.os_id) ||
            wanted == fmt::format("{:#x}", thread.os_id) ||
            (thread.managed_id != 0 && wanted == std::to_string(thread.managed_id)) ||
            wanted == thread.name || (!thread.name.empty() && matches_glob(wanted, thread.name))) {
            found.push_back(&thread);
        }
    }
    return found;
}

} // namespace clrscope::process
