#pragma once

#include <string>
#include <vector>

namespace clrscope::profile {

using Arguments = std::vector<std::string>;

// "Shop" for `dotnet Shop.dll` and for `./Shop`; "dotnet build" for the SDK's own commands.
std::string program_name(const Arguments& arguments);
std::string command_line(const Arguments& arguments);
// The `dotnet` command, MSBuild, the compiler or the test runner's console.
bool is_sdk_tool(const Arguments& arguments);
// It is `dotnet test`.
bool runs_tests(const Arguments& arguments);
// By process id, or by a shell pattern for the program's name, with or without ".dll".
bool matches_process(const std::string& pattern, uint32_t pid, const Arguments& arguments);

} // namespace clrscope::profile
