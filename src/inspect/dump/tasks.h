#pragma once

#include "clr/bcl/tasks.h"
#include "inspect/dump/inspector.h"

namespace clrscope::inspect {

// Tasks, and the boxes in which async methods wait.
class Tasks {
public:
    explicit Tasks(Inspector& inspector) : inspector_(&inspector) {}

    // It has started and not ended.
    static bool is_pending(const Object& task);
    // The boxes and tasks that go on when it ends.
    static std::vector<Object> continuations(const Object& task);
    // What a box awaits, if that is an object.
    static Object awaited(const Object& box);
    // One object for each method that a runtime task has suspended.
    static std::vector<Object> suspensions_of(const Object& task);
    // A field of a box's state machine, by its path.
    static Object local(const Object& box, std::string_view name);
    // Those of them that are references, with their paths.
    static std::vector<std::pair<std::string, Object>> locals(const Object& box);
    // It is at an await, and is not running.
    static bool is_suspended(const Object& box);
    // Its await has ended, and it has not gone on yet.
    static bool is_ready(const Object& box);
    // The boxes and runtime tasks in the heap that are pending.
    std::vector<Object> pending_methods() const;

    // The execution context in which it goes on.
    Object context_of(const Object& task) const;
    // Its methods at their awaits, the innermost first. A task that has none is a marker.
    process::Stack frames_of(const Object& task);
    // The method that a task, a box or another item of the thread pool runs.
    std::string name_of_work(const Object& item);
    // The first method of the program that goes on when the task ends.
    std::string name_of_waiter(const Object& task);

private:
    process::Frame frame_of_box(const Object& box);

    Inspector* inspector_;
    std::map<std::pair<Address, int64_t>, process::Frame> frames_; // by type and state
};

} // namespace clrscope::inspect
