#pragma once

// What a method of the task library, or of the web server, does, by its name.

#include <string_view>

namespace clrscope::capture {

bool is_task_library(std::string_view name);
// It runs the delegate of a task.
bool runs_task(std::string_view name);
bool waits_for_task(std::string_view name);
// It runs the methods that the runtime has suspended in one task.
bool dispatches(std::string_view name);
// It may be the caller of a method that goes on after an await.
bool resumes(std::string_view name);
// It may be how a method is suspended or ends.
bool may_leave(std::string_view name);
// It only leads from one method of the program to the next.
bool is_plumbing(std::string_view name);
bool serves_requests(std::string_view name);

} // namespace clrscope::capture
