#include "profile/sites.h"

#include "base/short_text.h"
#include "clr/purposes.h"
#include "profile/category.h"
#include "symbols/runtime_functions.h"

#include <fmt/core.h>

namespace clrscope::profile {
namespace {

enum class Blame : uint8_t { None, Native, Framework, Package, User, Agent };

// libc and the C++ library allocate for their callers.
Blame blame_of(const Profile& profile, const Function& function) {
    if (function.kind == FunctionKind::Managed) {
        const auto own = own_category(profile, function);
        return own == Category::User       ? Blame::User
               : own == Category::Packages ? Blame::Package
                                           : Blame::Framework;
    }
    if (function.name == symbols::kAgentMarker) {
        return Blame::Agent;
    }
    const std::string module(base_name(profile.modules[function.module].path));
    return function.kind < FunctionKind::Native ||
                   symbols::matches_any(clr::kAllocatorWrappers, module)
               ? Blame::None
               : Blame::Native;
}

} // namespace

Sites::Sites(const Profile& profile) {
    const bool has_queued = std::ranges::any_of(profile.pool_states, &PoolState::queued);
    const bool has_sites = std::ranges::any_of(profile.samples, [](const auto& entry) {
        const Metric* metric = find_metric(entry.first);
        return metric != nullptr && (metric->has(Section::Sites) ||
                                     metric->has(Section::WaitSites) || metric->holds_no_thread);
    });
    if (profile.allocations.empty() && profile.collections.empty() && profile.throws.empty() &&
        !has_sites && !has_queued && !profile.settings.has_requests) {
        return;
    }
    Table<FunctionId, Blame> blame;
    for (const Function& function : profile.functions) {
        blame.add(blame_of(profile, function));
    }
    sites_ = Table<StackId, Site>(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (id == StackId::Empty) {
            return;
        }
        Site site = sites_[stack.parent];
        bool first = stack.parent == StackId::Empty;
        for (const Frame& frame : profile.locations[stack.location].frames) {
            const Blame own = blame[frame.function];
            if (first || (own != Blame::None && own >= blame[site.function])) {
                site = {frame.function, frame.file, frame.line, frame.function};
            } else if (own == Blame::Native || profile.functions[frame.function].is_label()) {
                site.leaf = frame.function;
            } else if (own >= Blame::Framework) {
                site.leaf = site.function;
            }
            first = false;
        }
        sites_[id] = site;
    });
}

std::vector<Frame> frames_of(const Profile& profile, StackId stack) {
    std::vector<Frame> frames;
    for (; stack != StackId::Empty; stack = profile.stacks[stack].parent) {
        const auto& own = profile.locations[profile.stacks[stack].location].frames;
        frames.insert(frames.end(), own.rbegin(), own.rend());
    }
    std::ranges::reverse(frames);
    return frames;
}

std::string file_name_of(const Profile& profile, FileId file) {
    const std::string& path = profile.files[file].path;
    return path.substr(path.find_last_of("/\\") + 1);
}

std::string place_of(const Profile& profile, const Site& site) {
    const std::string& name = profile.functions[site.function].name;
    return site.file == FileId::None
               ? name
               : fmt::format("{} ({}:{})", name, file_name_of(profile, site.file), site.line);
}

std::string leaf_of(const Profile& profile, const Site& site) {
    const Function& leaf = profile.functions[site.leaf];
    if (leaf.is_label()) {
        return leaf.name.substr(leaf.name.find(' ') + 1);
    }
    return site.leaf == site.function ? "" : leaf.name;
}

} // namespace clrscope::profile
