#pragma once

#include "profile/profile.h"

#include <filesystem>
#include <optional>

namespace clrscope::store {

uint64_t hash_of(std::string_view bytes, uint64_t seed = 0);

// A recording of one process for one period. Its file's name says this much, and sorts by time.
struct Segment {
    Nanos from = 0; // Unix times, to the millisecond
    Nanos to = 0;
    uint64_t series = 0; // stands for its labels
    uint64_t id = 0;     // the same if it is made again after a crash

    static Segment of(const profile::Profile& piece, uint64_t id);
    static std::optional<Segment> named(const std::string& file_name);

    Nanos middle() const { return from + (to - from) / 2; }
    std::string file_name() const;

    auto operator<=>(const Segment&) const = default;
};

// What it takes of the disk. Zero if it is gone.
uint64_t disk_size(const std::filesystem::path& path);
// With the folders above it. Only its owner may open it.
void make_folder(const std::filesystem::path& path);

} // namespace clrscope::store
