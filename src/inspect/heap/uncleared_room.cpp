#include "base/processor.h"
#include "heap/heap.h"
#include "inspect/heap/walk.h"

namespace clrscope::inspect {
namespace {

std::vector<uint64_t> newest_words(Memory& memory, const user_regs_struct& registers) {
    constexpr size_t kStackWords = 1024;
    const auto held = words_of(registers);
    std::vector<uint64_t> words(kStackWords);
    memory.read(stack_pointer(registers), words.data(), words.size() * sizeof(uint64_t));
    words.insert(words.end(), held.begin(), held.end());
    return words;
}

// A large object gets an allocation context on the stack: its start, its limit and its size.
void add_large_objects(const std::vector<uint64_t>& words, std::vector<Range>& found) {
    for (size_t at = 0; at + 2 < words.size(); ++at) {
        const Range room{words[at], words[at + 1] + heap::kSmallestObject};
        if (room.start < room.end && (room.start | room.end) % heap::kWord == 0 &&
            room.end - room.start == words[at + 2]) {
            found.push_back(room);
        }
    }
}

// The end of a young region moves a moment before the thread's own context does. In between, the
// thread holds the old end and the distance.
void add_region_ends(const std::vector<uint64_t>& words, const HeapLayout& layout,
                     std::vector<Range>& found) {
    constexpr uint64_t kLongestStep = 128 * uint64_t{1024};
    for (const heap::Region& region : layout.regions) {
        if (region.generation != heap::Generation::Zero ||
            std::ranges::count(layout.allocation_gaps, region.end, &Range::end) != 0) {
            continue;
        }
        for (const Address start : words) {
            if (start >= region.start && start < region.end && region.end - start <= kLongestStep &&
                std::ranges::count(words, region.end - start) != 0) {
                found.push_back({start, region.end});
            }
        }
    }
}

} // namespace

std::vector<Range> find_uncleared_room(const Image& image, const HeapLayout& layout) {
    std::vector<Range> found;
    for (const ManagedThread& thread : layout.threads) {
        const user_regs_struct* registers = image.registers_of(thread.os_id);
        if (thread.is_cooperative && registers != nullptr) {
            const std::vector<uint64_t> words = newest_words(*image.memory, *registers);
            add_large_objects(words, found);
            add_region_ends(words, layout, found);
        }
    }
    return found;
}

} // namespace clrscope::inspect
