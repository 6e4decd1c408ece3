#include "serve/mcp/parameters.h"

#include "os/files.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

#include <filesystem>

namespace clrscope::serve::mcp {
namespace {

constexpr size_t kLongestArgument = 20'000;

bool is_numeric(const Parameter& parameter) {
    return parameter.kind >= Parameter::Number;
}

void check_text(const Parameter& parameter, const Json& value) {
    const auto* text = value.get_ptr<const std::string*>();
    if (text == nullptr || text->empty() || text->size() > kLongestArgument ||
        text->find('\0') != std::string::npos) {
        fail("{} must be text of 1 to {} bytes.", parameter.name, format_count(kLongestArgument));
    }
    if (!parameter.choices.empty() && std::ranges::count(parameter.choices, *text) == 0) {
        fail("{} takes one of: {}.", parameter.name, fmt::join(parameter.choices, ", "));
    }
}

void check_value(const Parameter& parameter, const Json& value) {
    if (is_numeric(parameter)) {
        if (!value.is_number_integer() || value < 1 || value > parameter.most) {
            fail("{} must be a whole number from 1 to {}.", parameter.name, parameter.most);
        }
    } else if (parameter.kind != Parameter::Flags) {
        check_text(parameter, value);
    } else if (value.is_array()) {
        std::ranges::for_each(value, [&](const Json& item) { check_text(parameter, item); });
    } else {
        fail("{} must be a list, with any of: {}.", parameter.name,
             fmt::join(parameter.choices, ", "));
    }
}

// A command would take another word for a process or a server.
std::string path_of_file(const std::string& path) {
    const std::string whole = std::filesystem::absolute(path).string();
    if (!os::open_regular_file(whole)) {
        fail("{} is no file that can be read. Give the path of one.", whole);
    }
    return whole;
}

} // namespace

Json schema_of(const std::vector<Parameter>& parameters) {
    Json schema{{"type", "object"},
                {"properties", Json::object()},
                {"required", Json::array()},
                {"additionalProperties", false}};
    for (const Parameter& parameter : parameters) {
        Json own = is_numeric(parameter)
                       ? Json{{"type", "integer"}, {"minimum", 1}, {"maximum", parameter.most}}
                       : Json{{"type", "string"}};
        if (!parameter.choices.empty()) {
            own["enum"] = parameter.choices;
        }
        own = parameter.kind == Parameter::Flags ? Json{{"type", "array"}, {"items", own}} : own;
        own["description"] = parameter.description;
        schema["properties"][parameter.name] = own;
        if (parameter.is_required) {
            schema["required"].push_back(parameter.name);
        }
    }
    return schema;
}

void check_against(const std::vector<Parameter>& parameters, const Json& arguments) {
    if (!arguments.is_object()) {
        fail("the arguments must be an object.");
    }
    for (const auto& [name, value] : arguments.items()) {
        const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
        if (parameter == parameters.end()) {
            fail("this tool has no parameter '{}'. Its schema lists them.", name);
        }
        check_value(*parameter, value);
    }
    for (const Parameter& parameter : parameters) {
        if (parameter.is_required && !arguments.contains(parameter.name)) {
            fail("{} is missing. {}.", parameter.name, trimmed(parameter.description, "."));
        }
    }
}

void add_words(const Parameter& parameter, const Json& arguments, std::vector<std::string>& options,
               std::vector<std::string>& positional) {
    if (parameter.kind == Parameter::Subcommand) {
        options.push_back(arguments.value(parameter.name, parameter.choices[0]));
        return;
    }
    if (!arguments.contains(parameter.name)) {
        return;
    }
    const Json& value = arguments[parameter.name];
    if (parameter.kind == Parameter::Flags) {
        std::ranges::transform(value, std::back_inserter(options),
                               [](const Json& flag) { return "--" + flag.get<std::string>(); });
        return;
    }
    const std::string word = parameter.kind == Parameter::File      ? path_of_file(value)
                             : parameter.kind == Parameter::Seconds ? value.dump() + "s"
                             : is_numeric(parameter)                ? value.dump()
                                                                    : value.get<std::string>();
    if (parameter.option.empty() && word.starts_with('-')) {
        fail("{} cannot start with '-'.", parameter.name);
    }
    parameter.option.empty() ? positional.push_back(word)
                             : options.push_back(parameter.option + "=" + word);
}

} // namespace clrscope::serve::mcp
