#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The selected ones, in the order in which they started.
std::vector<const Collection*> selected_collections(const Analysis& analysis);
// What their pauses are a share of. A trace of a whole machine also has processes without a GC.
Nanos collected_time(const Analysis& analysis);
// Nothing for a size that the runtime did not tell. Without a generation, that of all.
std::optional<uint64_t> told_size(const Collection& collection, uint64_t GenerationSizes::* field,
                                  const GenerationSizes* generation = nullptr);

// Of single stops of the program, so a background collection counts twice.
class Pauses {
public:
    explicit Pauses(const std::vector<const Collection*>& collections);

    size_t count() const { return sorted_.size(); }
    Nanos total() const { return total_; }
    // The shortest pause that this part of them does not exceed. Zero if there are none.
    Nanos percentile(unsigned percent) const;

private:
    std::vector<Nanos> sorted_;
    Nanos total_ = 0;
};

// The regions of one process's heap, from one collection to the next.
class RegionMap {
public:
    struct Sum {
        uint64_t count = 0;
        uint64_t size = 0;
        uint64_t reserved = 0;
    };
    using Sums = std::array<Sum, kGenerationNames.size()>;

    void advance(const Collection& collection);
    // The regions that are new or differ, and with nothing reserved those that are gone. `now` is
    // by address, and so is the result.
    std::vector<Region> changes_to(const std::vector<Region>& now) const;

    const std::map<Address, Region>& regions() const { return regions_; }
    const Sums& by_generation() const { return sums_; }

private:
    std::map<Address, Region> regions_;
    Sums sums_{};
};

// The regions right after one of the profile's collections.
RegionMap regions_after(const Profile& profile, const Collection& collection);
std::map<const Collection*, RegionMap::Sums> region_sums(const Profile& profile);

// The selected one with this number. Fails if there is none.
const Collection& find_collection(const Analysis& analysis, uint32_t number);

// The selected accounts of each selected process that has any, in the order of time.
std::map<ProcessId, std::vector<const Resident*>> selected_residents(const Analysis& analysis);

} // namespace clrscope::profile
