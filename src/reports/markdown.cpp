#include "reports/markdown.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

// GitHub makes links of addresses, @names and #numbers even if they are escaped, but never in code.
std::string code_span(std::string_view text) {
    const std::string shown = printable(text);
    std::string fence = "`";
    while (contains(shown, fence)) {
        fence += '`';
    }
    return fmt::format("{0} {1} {0}", fence, shown);
}

bool could_be_markup(std::string_view word) {
    return word.find_first_of("\\`*_[]<>&~$@#|!") != std::string_view::npos ||
           contains(word, "://") || contains(to_lower(word), "www.") ||
           (word.starts_with(':') && word.size() > 1);
}

} // namespace

std::string markdown_text(std::string_view text) {
    std::vector<std::string> words = split(printable(text), ' ');
    // What our own messages have in backquotes is a command.
    for (size_t at = 0; at < words.size(); ++at) {
        const auto closes = [](const std::string& word) {
            return std::ranges::count(word, '`') % 2 != 0;
        };
        const auto first = words.begin() + static_cast<long>(at);
        if (const auto last = first->starts_with('`') && closes(*first)
                                  ? std::find_if(first + 1, words.end(), closes)
                                  : words.end();
            last != words.end()) {
            *first = fmt::format("{}", fmt::join(first, last + 1, " "));
            words.erase(first + 1, last + 1);
        }
        std::string& word = words[at];
        const size_t end = word.find_last_not_of(".,") + 1;
        const bool is_quoted = end > 2 && word[0] == '`' && word[end - 1] == '`';
        if (could_be_markup(word)) {
            word = code_span(is_quoted ? word.substr(1, end - 2) : word.substr(0, end)) +
                   word.substr(end);
        }
    }
    return fmt::format("{}", fmt::join(words, " "));
}

void write_markdown_findings(const std::vector<findings::Finding>& found, formats::Output& out) {
    out.write(found.empty() ? "" : "\n");
    for (const findings::Finding& finding : found) {
        out.print("- **{}**: {}\n", markdown_text(finding.kind), markdown_text(finding.message));
    }
}

void write_markdown_table(const Cells& cells, formats::Output& out) {
    const auto write_row = [&](const std::string& first, const std::vector<std::string>& row) {
        out.print("| {} | {} |\n", escaped(first, "|"),
                  fmt::join(row.begin(), row.end() - 1, " | "));
    };
    if (cells.rows.empty()) {
        return;
    }
    out.write("\n");
    write_row(cells.titles.back(), cells.titles);
    write_row("---", std::vector<std::string>(cells.titles.size(), "--:"));
    for (const std::vector<std::string>& row : cells.rows) {
        write_row(code_span(row.back()), row);
    }
}

} // namespace clrscope::reports
