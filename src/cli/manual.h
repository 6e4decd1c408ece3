#pragma once

#include <string>
#include <vector>

namespace clrscope::cli {

// What the parser knows, for the shells and for man.
struct Manual {
    struct Option {
        std::vector<std::string> names; // none for an argument
        std::string value;
        std::string help;
    };
    struct Page {
        std::string name; // with the commands above it, from "clrscope" on
        std::string summary;
        std::vector<Option> options;
        std::vector<std::string> commands;
    };

    std::vector<Page> pages; // each before those of its commands
};

// `form` is bash, zsh, fish or man.
void write_manual(const Manual& manual, const std::string& form);

} // namespace clrscope::cli
