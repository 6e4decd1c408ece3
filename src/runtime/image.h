#pragma once

#include "base/page_size.h"
#include "base/short_text.h"
#include "clr/versions.h"
#include "formats/elf_core.h"
#include "heap/facts.h"
#include "wire/collector.h"

#include <bit>
#include <functional>

namespace clrscope::runtime {

// Adds a page to a sorted list.
inline void add_page(auto& ranges, Address page, uint64_t size) {
    if (ranges.empty() || ranges.back().end != page) {
        ranges.push_back({page, page});
    }
    ranges.back().end += size;
}

inline auto words_of(const user_regs_struct& registers) {
    return std::bit_cast<std::array<Address, sizeof registers / sizeof(Address)>>(registers);
}

struct Range {
    Address start = 0;
    Address end = 0;

    bool contains(Address address) const { return start <= address && address < end; }
};

// A process that holds still: a forked copy, a stopped process or a core. It is let go when this
// ends.
struct Image {
    virtual ~Image() = default;

    // Fails if reads have failed because the process has gone, and not for what is in it.
    virtual void check_still_there() const {}

    // Every thread is where the collector could run, so the runtime knows all its references.
    bool is_at_safe_point() const { return origin.source == heap::Source::Fork; }

    const clr::Version& traits() const { return clr::nearest_version(origin.runtime); }
    bool is_of_windows() const { return !windows_libraries.empty(); }

    // Null if it lacks them.
    const user_regs_struct* registers_of(uint32_t os_id) const {
        const auto found = std::ranges::find(threads, os_id, &os::ThreadRegisters::os_id);
        return found == threads.end() ? nullptr : &found->registers;
    }

    // It was started by `gc-run`.
    bool has_own_collector() const {
        return std::ranges::any_of(mappings, [](const os::MappedFile& mapping) {
            return base_name(mapping.path).starts_with(wire::gc::kLibrary);
        });
    }

    heap::Origin origin;
    // For several threads, and for a forked worker that may not open files.
    std::shared_ptr<Memory> memory;
    std::vector<os::ThreadRegisters> threads;
    uint32_t main_thread = 0;
    uint64_t page_size = clrscope::page_size();
    process::Cause cause;
    std::vector<os::MappedFile> mappings; // by address
    std::vector<Range> areas;             // all that can be read, by address
    // Only of a Windows process, and by address.
    std::vector<process::Module> windows_libraries;
    // The pages in a range that are resident. In a core, those that hold more than zeros.
    std::function<std::vector<Range>(Range)> resident_in;
    // Of the environment with which it was started.
    std::function<std::optional<std::string>(std::string_view)> variable;
    os::FileRoot root; // where their paths lead
    Address runtime_base = 0;
    Fd dac; // the runtime's data-access library
    // Why parts may be unreadable, and what to do, as whole sentences.
    std::string known_lack;
    std::string lack_of_names;
    std::vector<heap::Gap> gaps;
};

} // namespace clrscope::runtime
