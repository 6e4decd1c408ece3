#pragma once

// The address space of a process.

#include "os/process.h"

namespace clrscope::os {

struct MappedFile {
    Address start = 0;
    Address end = 0;
    uint64_t offset = 0;
    std::string path;
};

struct Mapping : MappedFile {
    std::string access = {}; // as in "rw-p"
    bool is_file = false;

    // Only from `read_mappings_with_usage`.
    uint64_t resident = 0;
    uint64_t swapped = 0;
    bool has_own_pages = false; // that its file lacks
    bool is_kept_out_of_dumps = false;
    bool is_device = false;
    bool is_unreserved = false; // no swap space is set aside for it
};

// By address.
std::vector<Mapping> read_mappings(const Process& process);
// The kernel walks every page for this, and a thread that maps memory meanwhile waits.
std::vector<Mapping> read_mappings_with_usage(const Process& process);
// The text of Linux's `maps` or `smaps`.
std::vector<Mapping> parse_mappings(const std::string& text);

// The first mapping of the start of a file with this name. Without a path if there is none.
MappedFile mapping_of(const Process& process, std::string_view name);
inline bool has_mapped(const Process& process, std::string_view name) {
    return !mapping_of(process, name).path.empty();
}
// The name, without its folder, of a mapped file that starts so. Empty if there is none.
std::string mapped_name_starting(const Process& process, std::string_view start);

// An address in the last page of the stack of each thread but the first, in order.
std::vector<Address> stack_tops(const Process& process);

enum class PageState : uint8_t { Untouched, Resident, Swapped };

class PageMap {
public:
    explicit PageMap(const Process& process);

    // In steps of kSmallestPage. Empty if it cannot be read.
    std::vector<PageState> states(Address start, size_t pages);

private:
    FileMemory file_;
};

} // namespace clrscope::os
