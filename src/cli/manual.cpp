#include "cli/manual.h"

#include "formats/output.h"
#include "version.h"

#include <fmt/format.h>

namespace clrscope::cli {
namespace {

using formats::Output;

// Where nothing is offered, the shell goes on to files.
void write_bash(const Manual& manual, Output& out) {
    out.write(R"sh(_clrscope() {
    local page=clrscope word=${COMP_WORDS[COMP_CWORD]} commands options index
    for ((index = 1; index <= COMP_CWORD; index++)); do
        case $page in
)sh");
    for (const Manual::Page& page : manual.pages) {
        std::vector<std::string> names;
        for (const Manual::Option& option : page.options) {
            names.insert(names.end(), option.names.begin(), option.names.end());
        }
        out.print("        '{}') commands='{}' options='{}' ;;\n", page.name,
                  fmt::join(page.commands, " "), fmt::join(names, " "));
    }
    out.write(R"sh(        esac
        ((index == COMP_CWORD)) && break
        [[ ${COMP_WORDS[index]} == -- ]] && return
        [[ " $commands " == *" ${COMP_WORDS[index]} "* ]] && page="$page ${COMP_WORDS[index]}"
    done
    [[ $word == -* ]] && commands=$options
    COMPREPLY=($(compgen -W "$commands" -- "$word"))
}
complete -o default -F _clrscope clrscope
)sh");
}

void write_zsh(const Manual& manual, Output& out) {
    out.write("#compdef clrscope\nlocal -a commands options\nlocal page=clrscope index\n"
              "for ((index = 2; index <= CURRENT; index++)); do\n    case $page in\n");
    const auto entry = [&](const std::string& name, const std::string& help) {
        out.print(" \"{}:{}\"", name, escaped(help, "\"`$\\"));
    };
    for (const Manual::Page& page : manual.pages) {
        out.print("    '{}') commands=(", page.name);
        for (const std::string& command : page.commands) {
            entry(command,
                  std::ranges::find(manual.pages, page.name + " " + command, &Manual::Page::name)
                      ->summary);
        }
        out.write(") options=(");
        for (const Manual::Option& option : page.options) {
            std::ranges::for_each(option.names,
                                  [&](const std::string& name) { entry(name, option.help); });
        }
        out.write(") ;;\n");
    }
    out.write(R"sh(    esac
    ((index == CURRENT)) && break
    if [[ $words[index] == -- ]]; then
        shift $index words
        ((CURRENT -= index))
        _normal
        return
    fi
    ((${commands[(I)${(b)words[index]}:*]})) && page="$page $words[index]"
done
if [[ $PREFIX == -* ]]; then
    _describe option options
elif (($#commands)); then
    _describe command commands
else
    _files
fi
)sh");
}

void write_fish(const Manual& manual, Output& out) {
    const auto is_at = [](const std::vector<std::string>& words,
                          const std::vector<std::string>& commands) {
        std::string test = "true";
        for (const std::string& word : std::span(words).subspan(1)) {
            test += "; and __fish_seen_subcommand_from " + word;
        }
        return commands.empty() ? test
                                : fmt::format("{}; and not __fish_seen_subcommand_from {}", test,
                                              fmt::join(commands, " "));
    };
    for (const Manual::Page& page : manual.pages) {
        const std::string test = is_at(split(page.name, ' '), page.commands);
        for (const std::string& command : page.commands) {
            const auto inner =
                std::ranges::find(manual.pages, page.name + " " + command, &Manual::Page::name);
            out.print("complete -c clrscope -n '{}' -f -a {} -d '{}'\n", test, command,
                      escaped(inner->summary, "'\\"));
        }
        for (const Manual::Option& option : page.options) {
            for (const std::string& name : option.names) {
                const bool is_long = name.starts_with("--");
                out.print("complete -c clrscope -n '{}' -{} {}{} -d '{}'\n", test,
                          is_long ? 'l' : 's', name.substr(is_long ? 2 : 1),
                          option.value.empty() ? "" : " -r", escaped(option.help, "'\\"));
            }
        }
    }
}

void write_man(const Manual& manual, Output& out) {
    const auto plain = [](std::string_view text) { return "\\&" + escaped(text, "-\\"); };
    out.print(".TH CLRSCOPE 1 \"\" \"clrscope {}\"\n.SH NAME\nclrscope \\- profiler and heap and "
              "dump analyser for .NET\n"
              ".SH SYNOPSIS\n.B clrscope\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n{}\n"
              "Data goes to standard output, and messages to standard error.\n.SH COMMANDS\n",
              kVersion, plain(manual.pages[0].summary));
    for (const Manual::Page& page : std::span(manual.pages).subspan(1)) {
        out.print(".SS {}\n{}.\n", plain(page.name), plain(page.summary));
        for (const Manual::Option& option : page.options) {
            if (std::ranges::count(option.names, "--help") == 0) {
                out.print(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n",
                          plain(fmt::format("{}", fmt::join(option.names, ", "))),
                          option.names.empty() ? "" : " ", plain(option.value), plain(option.help));
            }
        }
    }
    out.write(".SH EXIT STATUS\n0 if it is done, 1 if it has failed, and 2 for wrong usage.\n"
              "run and gc\\-run return the program's status, and 125 for a failure of their own.\n"
              ".SH SEE ALSO\nThe manual is in share/doc/clrscope of the installation.\n");
}

} // namespace

void write_manual(const Manual& manual, const std::string& form) {
    Output out;
    (form == "bash"   ? write_bash
     : form == "zsh"  ? write_zsh
     : form == "fish" ? write_fish
                      : write_man)(manual, out);
    out.flush();
}

} // namespace clrscope::cli
