#pragma once

// One description of a tool's parameters gives its schema, the check of a call, and its command.

#include "serve/mcp/tools.h"

namespace clrscope::serve::mcp {

struct Parameter {
    // A File must be a regular one. A Subcommand comes first, and its first choice is the default.
    // Flags is a list of options without their dashes.
    enum Kind : uint8_t { Text, File, Subcommand, Flags, Number, Seconds };

    std::string name;
    Kind kind = Text;
    std::string option; // empty for a positional one
    std::string description;
    bool is_required = false;
    std::vector<std::string> choices = {};
    uint32_t most = 0; // of a number, which is at least 1
};

Json schema_of(const std::vector<Parameter>& parameters);
void check_against(const std::vector<Parameter>& parameters, const Json& arguments);
// No value can become an option.
void add_words(const Parameter& parameter, const Json& arguments, std::vector<std::string>& options,
               std::vector<std::string>& positional);

} // namespace clrscope::serve::mcp
