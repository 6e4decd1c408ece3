#include "os/linux/proc.h"

#include "support/text.h"

#include <fcntl.h>

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

namespace clrscope::os {

std::string proc_path(const Process& process, std::string_view name) {
    return fmt::format("/proc/{}/{}", process.socket_only ? 0 : process.pid, name);
}

std::string read_proc(const Process& process, std::string_view name) {
    constexpr size_t kLargest = size_t{1} << 30U;
    return read_file(proc_path(process, name), kLargest).value_or("");
}

std::string_view value_of(std::string_view text, std::string_view label) {
    size_t at = text.find(label);
    while (at != 0 && at != std::string_view::npos && text[at - 1] != '\n') {
        at = text.find(label, at + 1);
    }
    if (at == std::string_view::npos) {
        return {};
    }
    text.remove_prefix(at + label.size());
    text = text.substr(0, text.find('\n'));
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

uint64_t number_of(std::string_view text, std::string_view label, int base) {
    const std::string_view digits = value_of(text, label);
    uint64_t number = 0;
    std::from_chars(digits.begin(), digits.end(), number, base);
    return number;
}

std::vector<pid_t> numbered_entries(const std::string& folder) {
    std::vector<pid_t> numbers;
    for (const std::string& name : names_in(folder)) {
        if (const auto number = parse_number<pid_t>(name)) {
            numbers.push_back(*number);
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

Fd open_folder(const Process& process, const std::string& path) {
    const auto folder = std::filesystem::path(process.working_folder())
                            .lexically_relative(link_text(process.root_path()));
    return process.root().open("/" / folder / path, O_PATH | O_DIRECTORY);
}

} // namespace clrscope::os
