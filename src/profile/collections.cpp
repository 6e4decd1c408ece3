#include "profile/collections.h"

#include "support/error.h"

namespace clrscope::profile {

std::vector<const Collection*> selected_collections(const Analysis& analysis) {
    std::vector<const Collection*> selected;
    for (const Collection& collection : analysis.profile.collections) {
        if (analysis.selection.takes(collection.thread, collection.time)) {
            selected.push_back(&collection);
        }
    }
    std::ranges::stable_sort(selected, {}, &Collection::time);
    return selected;
}

Nanos collected_time(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    std::set<ProcessId> collected;
    for (const Collection* each : selected_collections(analysis)) {
        collected.insert(profile.threads[each->thread].process);
    }
    Nanos sum = 0;
    for (const ProcessId id : collected) {
        sum += elapsed(std::max(profile.processes[id].start, analysis.selection.from),
                       std::min(profile.processes[id].totals.end, analysis.selection.to));
    }
    return profile.import && sum != 0 ? sum : analysis.process_time();
}

std::optional<uint64_t> told_size(const Collection& collection, uint64_t GenerationSizes::* field,
                                  const GenerationSizes* generation) {
    const bool is_always_told =
        field == &GenerationSizes::after || field == &GenerationSizes::survived;
    const uint64_t sum = collection.sum(field);
    return collection.includes_free && sum == 0 && !is_always_told
               ? std::nullopt
               : std::optional(generation != nullptr ? generation->*field : sum);
}

Pauses::Pauses(const std::vector<const Collection*>& collections) {
    for (const Collection* collection : collections) {
        sorted_.insert(sorted_.end(), collection->pauses.begin(), collection->pauses.end());
        total_ += collection->pause();
    }
    std::ranges::sort(sorted_);
}

Nanos Pauses::percentile(unsigned percent) const {
    const size_t rank = (sorted_.size() * percent + 99) / 100;
    return sorted_.empty() ? 0 : sorted_[std::max<size_t>(rank, 1) - 1];
}

void RegionMap::advance(const Collection& collection) {
    for (const Region& region : collection.changed_regions) {
        if (const auto old = regions_.extract(region.start)) {
            Sum& sum = sums_[old.mapped().generation];
            sum = {sum.count - 1, sum.size - old.mapped().size,
                   sum.reserved - old.mapped().reserved};
        }
        if (region.reserved != 0) {
            regions_[region.start] = region;
            Sum& sum = sums_[region.generation];
            sum = {sum.count + 1, sum.size + region.size, sum.reserved + region.reserved};
        }
    }
}

std::vector<Region> RegionMap::changes_to(const std::vector<Region>& now) const {
    std::vector<Region> changed;
    for (const auto& [start, region] : regions_) {
        if (!std::ranges::binary_search(now, start, {}, &Region::start)) {
            changed.push_back({start});
        }
    }
    std::ranges::copy_if(now, std::back_inserter(changed), [&](const Region& region) {
        const auto old = regions_.find(region.start);
        return old == regions_.end() || old->second != region;
    });
    std::ranges::sort(changed, {}, &Region::start);
    return changed;
}

RegionMap regions_after(const Profile& profile, const Collection& collection) {
    RegionMap map;
    for (const Collection& each : profile.collections) {
        if (profile.threads[each.thread].process == profile.threads[collection.thread].process) {
            map.advance(each);
        }
        if (&each == &collection) {
            break;
        }
    }
    return map;
}

std::map<const Collection*, RegionMap::Sums> region_sums(const Profile& profile) {
    std::map<ProcessId, RegionMap> maps;
    std::map<const Collection*, RegionMap::Sums> sums;
    for (const Collection& each : profile.collections) {
        RegionMap& map = maps[profile.threads[each.thread].process];
        map.advance(each);
        sums[&each] = map.by_generation();
    }
    return sums;
}

const Collection& find_collection(const Analysis& analysis, uint32_t number) {
    const auto selected = selected_collections(analysis);
    if (selected.empty()) {
        fail("there is no GC in this selection. Record with --gc.");
    }
    const auto count = std::ranges::count(selected, number, &Collection::number);
    if (count > 1) {
        fail("several processes have a GC {}. Choose one with --process.", number);
    }
    if (count == 0) {
        fail("there is no GC {}. This selection has those from {} to {}.", number,
             selected.front()->number, selected.back()->number);
    }
    return **std::ranges::find(selected, number, &Collection::number);
}

std::map<ProcessId, std::vector<const Resident*>> selected_residents(const Analysis& analysis) {
    const Selection& selection = analysis.selection;
    std::map<ProcessId, std::vector<const Resident*>> accounts;
    for (const Resident& resident : analysis.profile.residents) {
        if (std::ranges::binary_search(selection.processes, resident.process) &&
            selection.from <= resident.time && resident.time < selection.to) {
            accounts[resident.process].push_back(&resident);
        }
    }
    return accounts;
}

} // namespace clrscope::profile
