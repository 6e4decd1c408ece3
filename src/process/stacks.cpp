#include "process/stacks.h"

#include <fmt/format.h>

#include "symbols/csharp_names.h"
#include <map>

namespace clrscope::process {
namespace {

constexpr size_t kLongestCycle = 64;
constexpr size_t kFewestRepeats = 4;

bool reads_same(const Frame& one, const Frame& other) {
    return one.line == other.line && one.name == other.name && one.token == other.token &&
           one.module == other.module;
}

} // namespace

void add_to_key(std::string_view text, std::string& key) {
    key.append(std::to_string(text.size())).append(1, ':').append(text);
}

void add_to_key(const Frame& frame, std::string& key) {
    add_to_key(frame.name, key);
    add_to_key(fmt::format("{} {} {}", frame.module, frame.token, frame.il_offset), key);
}

std::vector<std::vector<const Thread*>> merge_stacks(const std::vector<const Thread*>& threads) {
    std::map<std::string, size_t> numbers;
    std::vector<std::vector<const Thread*>> groups;
    for (const Thread* thread : threads) {
        std::string key;
        for (const Frame& frame : thread->frames) {
            // By line, so that the tiers of a method are one.
            add_to_key(frame.name, key);
            add_to_key(fmt::format("{} {} {}", frame.module, frame.token, frame.line), key);
        }
        const auto [entry, is_new] = numbers.try_emplace(std::move(key), groups.size());
        (is_new ? groups.emplace_back() : groups[entry->second]).push_back(thread);
    }
    std::ranges::stable_sort(groups, std::greater(), &std::vector<const Thread*>::size);
    return groups;
}

std::vector<Run> fold_recursion(const Stack& frames) {
    std::vector<Run> runs;
    for (size_t at = 0; at < frames.size(); at += runs.back().length * runs.back().repeats) {
        Run best{at, 1, 1};
        // Frames without names only look alike.
        for (size_t length = 1; length <= kLongestCycle && !frames[at].is_nameless; ++length) {
            size_t end = at + length;
            while (end < frames.size() && reads_same(frames[end], frames[end - length])) {
                ++end;
            }
            const size_t repeats = (end - at) / length;
            if (repeats >= kFewestRepeats && length * repeats > best.length * (best.repeats + 1)) {
                best = {at, length, repeats};
            }
        }
        runs.push_back(best);
    }
    return runs;
}

bool is_of_program(const Frame& frame) {
    return frame.kind == FrameKind::Managed && !symbols::has_framework_name(frame.name) &&
           !frame.name.starts_with("Interop.") && !frame.name.starts_with("Internal.");
}

const Frame* newest_own_frame(const Stack& frames, size_t first) {
    const auto rest = std::span(frames).subspan(std::min(first, frames.size()));
    // An extern method is on the stack without code of its own. Its caller tells more.
    auto found = std::ranges::find_if(rest, [](const Frame& frame) {
        return is_of_program(frame) && (frame.address != 0 || frame.stack_pointer == 0);
    });
    if (found == rest.end()) {
        found = std::ranges::find(rest, FrameKind::Managed, &Frame::kind);
    }
    return found == rest.end() ? nullptr : &*found;
}

std::span<const Frame> lasting_frames(const Thread& thread) {
    const Stack& frames = thread.frames;
    const auto edge = std::ranges::find_if(
        frames, [](const Frame& frame) { return frame.kind != FrameKind::Native; });
    const bool is_passing = !thread.is_blocked && frames.end() - edge >= 2 &&
                            edge->name == kSignalFrame && edge[1].kind == FrameKind::Native;
    return {is_passing ? edge + 1 : frames.begin(), frames.end()};
}

bool has_frame(const Stack& frames, std::string_view start) {
    return std::ranges::any_of(frames,
                               [&](const Frame& frame) { return frame.name.starts_with(start); });
}

std::string in_own_frame(const Stack& frames) {
    const Frame* frame = newest_own_frame(frames);
    return frame == nullptr ? "" : " in " + place_of(*frame);
}

} // namespace clrscope::process
