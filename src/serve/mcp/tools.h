#pragma once

// The tools of `clrscope mcp`. Each is one command of this executable.

#include <nlohmann/json.hpp>

namespace clrscope::serve::mcp {

using Json = nlohmann::ordered_json;

struct Settings {
    std::string folder; // the only one that is written to
    bool shows_values = false;
    std::string version = {};
    // The user's choice and never the assistant's, since code is loaded from there.
    std::string runtime = {};
};

constexpr std::string_view kPageTool = "read_page";

// As `tools/list` has them.
Json tool_list(const Settings& settings);
bool is_tool(const std::string& name);
// Fails unless they fit the tool's schema.
void check_arguments(const Settings& settings, const std::string& tool, const Json& arguments);

struct Command {
    std::vector<std::string> words; // without the executable
    std::string written = {};       // the file that it makes
};
// For arguments that have been checked. Fails if a file is not there.
Command command_for(const Settings& settings, const std::string& tool, const Json& arguments);

} // namespace clrscope::serve::mcp
