#pragma once

// What the exports share.

#include "profile/analysis.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::formats {

// Numbers things in the order in which they first come.
template <class Key> class Numbering {
public:
    explicit Numbering(uint32_t first = 0) : first_(first) {}

    uint32_t of(const Key& key) {
        const auto [place, is_new] = numbers_.try_emplace(key, keys_.size() + first_);
        if (is_new) {
            keys_.push_back(key);
        }
        return place->second;
    }

    // `visit(number, key)`, also for those that it adds.
    template <class Visit> void for_each(const Visit& visit) {
        for (size_t index = 0; index < keys_.size(); ++index) {
            visit(static_cast<uint32_t>(index + first_), Key(keys_[index]));
        }
    }

    size_t size() const { return keys_.size(); }

private:
    uint32_t first_;
    absl::flat_hash_map<Key, uint32_t> numbers_;
    std::vector<Key> keys_;
};

struct Piece {
    Nanos time = 0; // when it ends
    profile::StackId stack{};
    uint64_t weight = 0;
    uint64_t samples = 0;
    profile::RequestId request = profile::RequestId::None;
    uint64_t span = 0;
};
using Pieces = std::map<profile::ThreadId, std::vector<Piece>>;

// What is selected, by thread and in the order of time.
Pieces pieces_in_time(const profile::Analysis& analysis);
// One for each thread and stack, without a time; and for each span, if it is to have them.
enum class WithSpans : uint8_t { No, Yes };
Pieces pieces_by_stack(const profile::Analysis& analysis, WithSpans spans = WithSpans::No);

// Innermost first.
std::vector<profile::LocationId> locations_of(const profile::Profile& profile,
                                              profile::StackId stack);
// From the root, with inlined ones. As in a report, a run of nameless frames of one module is one.
std::vector<profile::FunctionId> functions_of(const profile::Profile& profile,
                                              profile::StackId stack);

// Where a format names one file for a function, that of its first frame that has one.
profile::Table<profile::FunctionId, profile::FileId>
files_of_functions(const profile::Profile& profile);

// "Worker (tid 12)", with the process if there are several.
std::string thread_title(const profile::Analysis& analysis, profile::ThreadId id);
// In quotes, and valid UTF-8.
std::string json_text(std::string_view text);

} // namespace clrscope::formats
