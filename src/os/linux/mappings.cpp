#include "os/mappings.h"

#include "base/page_size.h"
#include "os/linux/proc.h"
#include "support/text.h"

#include <sys/syscall.h>

namespace clrscope::os {
namespace {

std::string_view take_word(std::string_view& line, char end = ' ') {
    const std::string_view word = line.substr(0, line.find(end));
    line.remove_prefix(std::min(line.find_first_not_of(end, word.size()), line.size()));
    return word;
}

uint64_t hex_number(std::string_view digits) {
    return parse_number(digits, 16).value_or(0);
}

// START-END ACCESS OFFSET DEVICE INODE PATH
Mapping parse_heading(std::string_view line) {
    Mapping mapping;
    mapping.start = hex_number(take_word(line, '-'));
    mapping.end = std::max(mapping.start, hex_number(take_word(line)));
    mapping.access = take_word(line);
    mapping.access.resize(4, '-');
    mapping.offset = hex_number(take_word(line));
    take_word(line);
    mapping.is_file = take_word(line) != "0";
    mapping.path = line;
    return mapping;
}

void parse_usage(std::string_view line, Mapping& mapping) {
    if (line.starts_with("Rss:")) {
        mapping.resident = 1024 * number_of(line, "Rss:");
    } else if (line.starts_with("Swap:")) {
        mapping.swapped = 1024 * number_of(line, "Swap:");
        mapping.has_own_pages |= mapping.swapped != 0;
    } else if (line.starts_with("Anonymous:")) {
        mapping.has_own_pages |= number_of(line, "Anonymous:") != 0;
    } else if (line.starts_with("VmFlags:")) {
        mapping.is_kept_out_of_dumps = contains(line, " dd");
        mapping.is_device = contains(line, " io") || contains(line, " pf");
        mapping.is_unreserved = contains(line, " nr");
    }
}

std::vector<Mapping> with_own_paths(const Process& process, std::vector<Mapping> mappings) {
    const OwnPaths own(process);
    for (Mapping& mapping : mappings) {
        mapping.path = own(std::move(mapping.path));
    }
    return mappings;
}

} // namespace

std::vector<Mapping> parse_mappings(const std::string& text) {
    std::vector<Mapping> mappings;
    for (std::string_view rest = text; !rest.empty();) {
        // Only the first line of an entry starts without a capital.
        if (const std::string_view line = take_word(rest, '\n');
            !line.empty() && std::isupper(static_cast<unsigned char>(line[0])) == 0) {
            mappings.push_back(parse_heading(line));
        } else if (!mappings.empty()) {
            parse_usage(line, mappings.back());
        }
    }
    return mappings;
}

std::vector<Mapping> read_mappings(const Process& process) {
    return with_own_paths(process, parse_mappings(read_proc(process, "maps")));
}

std::vector<Mapping> read_mappings_with_usage(const Process& process) {
    return with_own_paths(process, parse_mappings(read_proc(process, "smaps")));
}

MappedFile mapping_of(const Process& process, std::string_view name) {
    const std::string maps = read_proc(process, "maps");
    for (const std::string_view ending : {"", " (deleted)"}) {
        const std::string wanted = fmt::format("/{}{}\n", name, ending);
        for (size_t at = maps.find(wanted); at != std::string::npos;
             at = maps.find(wanted, at + 1)) {
            const size_t line = maps.rfind('\n', at) + 1;
            if (Mapping mapping =
                    parse_heading(std::string_view(maps).substr(line, at + 1 + name.size() - line));
                mapping.offset == 0) {
                mapping.path = OwnPaths(process)(mapping.path);
                return mapping;
            }
        }
    }
    return {};
}

std::string mapped_name_starting(const Process& process, std::string_view start) {
    const std::string maps = read_proc(process, "maps");
    const size_t at = maps.find(fmt::format("/{}", start));
    return at != std::string::npos ? maps.substr(at + 1, maps.find('\n', at) - at - 1) : "";
}

// libc gives the kernel an address in each thread's own data, which is at the top of its stack.
// That of the first thread is elsewhere.
std::vector<Address> stack_tops(const Process& process) {
    std::vector<Address> tops;
    for (const pid_t tid : process.thread_ids()) {
        Address head = 0;
        size_t size = 0;
        // The agent's stacks are not the program's.
        if (tid != process.pid && syscall(SYS_get_robust_list, tid, &head, &size) == 0 &&
            process.thread_name(tid) != "clrscope-agent") {
            tops.push_back(head);
        }
    }
    std::ranges::sort(tops);
    return tops;
}

PageMap::PageMap(const Process& process)
    : file_(open_regular_file(proc_path(process, "pagemap"))) {}

std::vector<PageState> PageMap::states(Address start, size_t pages) {
    const uint64_t first = start / page_size();
    const auto index_of = [&](size_t page) {
        return (start + page * kSmallestPage) / page_size() - first;
    };
    std::vector<uint64_t> entries(pages != 0 ? index_of(pages - 1) + 1 : 0);
    if (!file_.read(first * sizeof(uint64_t), entries.data(), entries.size() * sizeof(uint64_t))) {
        return {};
    }
    std::vector<PageState> all(pages);
    for (size_t page = 0; page < pages; ++page) {
        const uint64_t entry = entries[index_of(page)];
        all[page] = entry >> 63U != 0   ? PageState::Resident
                    : entry >> 62U != 0 ? PageState::Swapped
                                        : PageState::Untouched;
    }
    return all;
}

} // namespace clrscope::os
