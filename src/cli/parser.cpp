// CLI11 is slow to compile, so all that uses it is here.

#include "base/system.h"
#include "cli/commands.h"
#include "cli/manual.h"
#include "cli/quantities.h"
#include "clr/versions.h"
#include "support/error.h"
#include "support/http.h"
#include "support/text.h"
#include "version.h"

#include <CLI/CLI.hpp>

namespace clrscope::cli {

namespace {

void describe(const CLI::App& app, const std::string& name, Manual& manual) {
    Manual::Page page{name, app.get_description(), {}, {}};
    for (const CLI::Option* option : app.get_options()) {
        std::vector<std::string> names;
        std::ranges::transform(option->get_snames(), std::back_inserter(names),
                               [](const auto& own) { return "-" + own; });
        std::ranges::transform(option->get_lnames(), std::back_inserter(names),
                               [](const auto& own) { return "--" + own; });
        page.options.push_back({names,
                                names.empty() ? option->get_name() : option->get_option_text(),
                                option->get_description()});
    }
    const std::vector<const CLI::App*> inner =
        app.get_subcommands(std::function<bool(const CLI::App*)>());
    std::ranges::transform(inner, std::back_inserter(page.commands), &CLI::App::get_name);
    manual.pages.push_back(std::move(page));
    for (const CLI::App* each : inner) {
        describe(*each, name + " " + each->get_name(), manual);
    }
}

CLI::Option* add(CLI::App* app, const Options::Spelling& spelling, auto& target) {
    return app->add_option(spelling.names, target, spelling.help)->option_text(spelling.value);
}

void check_platform(const Command& command) {
    if (kIsWindows && command.needs_linux) {
        fail("`clrscope {}` does not work on Windows. Use `clrscope run` or `clrscope record`.",
             command.name);
    }
}

} // namespace

void Options::flag(const std::string& names, bool& target, const std::string& help) {
    app_->add_flag(names, target, help);
}

void Options::flag(const std::string& names, const std::function<void()>& set,
                   const std::string& help) {
    app_->add_flag_callback(names, set, help);
}

void Options::text(const Spelling& spelling, std::string& target) {
    add(app_, spelling, target);
}

void Options::texts(const Spelling& spelling, const std::function<void(const std::string&)>& take) {
    const auto take_all = [take](const std::vector<std::string>& texts) {
        std::ranges::for_each(texts, take);
    };
    app_->add_option_function<std::vector<std::string>>(spelling.names, take_all, spelling.help)
        ->option_text(spelling.value)
        ->allow_extra_args(false);
}

void Options::words(const Spelling& spelling, std::vector<std::string>& target) {
    add(app_, spelling, target);
}

void Options::required_text(const Spelling& spelling, std::string& target) {
    add(app_, spelling, target)->required();
}

void Options::choice(const Spelling& spelling, std::string& target,
                     const std::vector<std::string>& choices) {
    add(app_, spelling, target)->check(CLI::IsMember(choices));
}

void Options::required_choice(const Spelling& spelling, std::string& target,
                              const std::vector<std::string>& choices) {
    add(app_, spelling, target)->required()->check(CLI::IsMember(choices));
}

void Options::number(const Spelling& spelling, uint32_t& target, uint32_t most) {
    add(app_, spelling, target)->check(CLI::Range(1U, most));
}

void Options::duration(const Spelling& spelling, const std::function<void(Nanos)>& take) {
    const auto parse = [take, names = spelling.names](const std::string& text) {
        const auto time = parse_duration(text);
        if (!time) {
            throw UsageError(fmt::format(
                "{}: '{}' is not a duration. Write it like 500ms, 30s or 5m.", names, text));
        }
        take(*time);
    };
    app_->add_option_function<std::string>(spelling.names, parse, spelling.help)
        ->option_text(spelling.value);
}

void Options::web_address(const Spelling& spelling, std::string& target) {
    const auto check = [](const std::string& text) -> std::string {
        return is_web_address(text) ? "" : "it must start with http:// or https://";
    };
    add(app_, spelling, target)->check(check);
}

void Options::folder(const Spelling& spelling, std::string& target) {
    add(app_, spelling, target)->check(CLI::ExistingDirectory);
}

void Options::folders(const Spelling& spelling, std::vector<std::string>& target) {
    add(app_, spelling, target)->allow_extra_args(false)->check(CLI::ExistingDirectory);
}

std::string Options::as_given(const std::vector<std::string>& left_out) const {
    std::string command = "clrscope " + app_->get_name();
    for (const CLI::Option* option : app_->get_options()) {
        if (std::ranges::count(left_out, option->get_name()) != 0) {
            continue;
        }
        for (const std::string& value : option->results()) {
            command += option->get_positional() ? "" : " " + option->get_name();
            command += option->get_expected_max() == 0 ? "" : " " + shell_word(value);
        }
    }
    return command;
}

void Options::command_line(std::vector<std::string>& target) {
    // CLI11 would take words apart, as "[a,b]" into two, so it is not shown those after "--".
    target = *after_separator_;
    app_->footer(fmt::format("The command to run comes last:  clrscope {} [OPTIONS] -- COMMAND...",
                             app_->get_name()));
    app_->prefix_command();
    app_->callback([app = app_, &target] {
        if (const auto words = app->remaining(); !words.empty() || target.empty()) {
            throw UsageError(
                !words.empty() && words[0].starts_with('-')
                    ? fmt::format("unknown option {}. See `clrscope {} --help`.", words[0],
                                  app->get_name())
                    : fmt::format(
                          "put the command after --, as in `clrscope {} -- dotnet App.dll`.",
                          app->get_name()));
        }
    });
}

int dispatch(std::span<char*> arguments, int& failure_status) {
    CLI::App app(fmt::format("Profiles {} programs on Linux, and analyses their heaps and dumps.",
                             clr::supported_versions().view()),
                 "clrscope");
    app.set_version_flag("--version", "clrscope " + std::string(kVersion));
    app.require_subcommand(0, 1);
    // A route or a path may start with a slash. Commands inherit this.
    app.allow_windows_style_options(false);
    std::vector<std::string> words(arguments.begin() + 1, arguments.end());
    std::vector<std::string> command_line;
    if (const auto separator = std::ranges::find(words, "--");
        separator != words.end() && (words[0] == "run" || words[0] == "gc-run")) {
        command_line.assign(separator + 1, words.end());
        words.erase(separator, words.end());
    }
    const std::vector<Command> commands = all_commands();
    std::vector<Action> actions;
    std::vector<CLI::App*> parsers;
    for (const Command& command : commands) {
        const std::vector<std::string> name = split(command.name, ' ');
        CLI::App* group = name.size() == 1 ? &app : app.get_subcommand(name[0]);
        parsers.push_back(group->add_subcommand(name.back(), command.summary));
        actions.push_back(command.declare == nullptr
                              ? Action()
                              : command.declare(Options(*parsers.back(), command_line)));
    }
    std::string form;
    CLI::App* manual =
        app.add_subcommand("generate", "Print a completion script for a shell, or the man page");
    Options(*manual, command_line)
        .required_choice({"FORM", " ", "bash, zsh, fish or man"}, form,
                         {"bash", "zsh", "fish", "man"});
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        std::string chosen = manual->parsed() ? "generate " : "";
        for (size_t index = 0; index < commands.size(); ++index) {
            chosen = parsers[index]->parsed() ? commands[index].name + std::string(" ") : chosen;
        }
        throw UsageError(fmt::format("{}. See `clrscope {}--help`.", error.what(), chosen));
    }
    for (size_t index = 0; index < commands.size(); ++index) {
        if (parsers[index]->parsed() && actions[index]) {
            failure_status = commands[index].failure_status;
            check_platform(commands[index]);
            return actions[index]();
        }
    }
    if (manual->parsed()) {
        Manual whole;
        describe(app, app.get_name(), whole);
        write_manual(whole, form);
        return 0;
    }
    std::cerr << app.help();
    return kWrongUsage;
}

} // namespace clrscope::cli
