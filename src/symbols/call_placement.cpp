#include "symbols/call_placement.h"

#include "symbols/il_paths.h"

#include <set>

namespace clrscope::symbols {
namespace {

using Sites = std::vector<IlSite>;
using Frames = std::vector<PlacedFrame>;

constexpr std::array kReaches{Reach::Direct, Reach::Inlined, Reach::TailCall, Reach::Pointer};

Frames frames_down_to(const CompiledBody& body, uint32_t node, uint32_t il_offset) {
    Frames frames;
    for (;; node = body.nodes[node].parent) {
        const Method& method = *body.nodes[node].method;
        frames.insert(
            frames.begin(),
            {&method, {method.code, method.token}, il_offset, false, body.nodes[node].is_orphan});
        if (node == 0) {
            return frames;
        }
        il_offset = body.nodes[node].call_il_offset;
    }
}

Placement common_part(const std::vector<Frames>& paths, const IsSameLine& is_same_line) {
    Frames common = paths.front();
    for (const Frames& path : paths) {
        size_t count = 0;
        for (; count < std::min(common.size(), path.size()) &&
               common[count].is_same_method(path[count]);
             ++count) {
            uint32_t& offset = common[count].il_offset;
            if (offset != path[count].il_offset && offset != kNoIlOffset &&
                !(is_same_line && is_same_line(common[count], path[count].il_offset))) {
                offset = kNoIlOffset;
            }
        }
        common.resize(count);
    }
    const bool has_gap = std::ranges::count(paths, common.size(), &Frames::size) == 0;
    return {std::move(common), has_gap};
}

// Leaves the items as they are if none passes.
void prefer(auto& items, const auto& passes) {
    if (std::ranges::any_of(items, passes)) {
        std::erase_if(items, std::not_fn(passes));
    }
}

Frames along(Frames frames, const Way& way) {
    for (const Between& each : way) {
        frames.push_back({nullptr, each.method, each.il_offset, !each.is_inlined});
    }
    return frames;
}

// Of a dynamic method it is known what it calls, and not where.
std::vector<Frames> paths_from_callees(const Frames& own, const auto& ways_from) {
    std::vector<Frames> paths;
    for (const auto& [code, token] : own.front().known->callees) {
        const bool makes_object = code->target_of(token).name == ".ctor";
        const IlStep call{.kind =
                              makes_object ? IlStep::Kind::NewObject : IlStep::Kind::VirtualCall,
                          .token = token};
        for (const Way& way : ways_from(*code, call)) {
            paths.push_back(along(own, way));
        }
    }
    return paths;
}

std::vector<Frames> paths_through_callees(const Frames& own, const Called& called,
                                          Assemblies& assemblies) {
    const CallReach reach(assemblies, called, true, false);
    std::vector<Frames> paths;
    for (const Reach how : {Reach::Direct, Reach::Inlined, Reach::TailCall}) {
        paths = paths_from_callees(own, [&](AssemblyCode& code, const IlStep& call) {
            return reach.ways_from(code, call, how);
        });
        if (!paths.empty()) {
            break;
        }
    }
    // Other ways end in a method that may allocate any type.
    const auto ends_in_new = [](const Frames& path) {
        const auto& [code, token] = path.back().method;
        const IlStep* step =
            code != nullptr ? step_from(code->steps_of(token), path.back().il_offset) : nullptr;
        return step != nullptr && step->kind == IlStep::Kind::NewObject;
    };
    // Every async method calls the same builder, which has the method's name in its type argument.
    const auto has_its_method = [&](const Frames& path) {
        return std::ranges::any_of(path, [&](const PlacedFrame& frame) {
            const auto& [code, token] = frame.method;
            return code != nullptr &&
                   called.method->function.name.ends_with("." + code->target_of(token).name + ">");
        });
    };
    if (called.method == nullptr) {
        prefer(paths, ends_in_new);
    } else {
        prefer(paths, has_its_method);
    }
    return paths;
}

// A library's own methods can be inlined too deeply to follow, or through delegates. The call that
// leads into the library still tells the frames outside it. Any IL can call the core library's
// helpers.
Placement place_before_assembly(const Placement& mapped, const Called& called,
                                Assemblies& assemblies, const IsSameLine& is_same_line) {
    if (is_runtime_helper(*called.method)) {
        return mapped;
    }
    const CallReach reach(assemblies, called, true, false);
    const std::vector<Frames> paths =
        paths_from_callees(mapped.frames, [&](AssemblyCode& code, const IlStep& call) {
            return reach.ways_into_assembly(code, call);
        });
    const Frames common = paths.empty() ? mapped.frames : common_part(paths, is_same_line).frames;
    return {common, common.size() > mapped.frames.size()};
}

Placement place_in_dynamic(const Placement& mapped, const Called& called, Assemblies& assemblies,
                           const IsSameLine& is_same_line) {
    // Its own boxes and arrays are not known.
    if (called.allocates != Object && (called.allocates != Nothing || called.method == nullptr)) {
        return mapped;
    }
    const std::vector<Frames> paths = paths_through_callees(
        mapped.frames,
        called.allocates == Object ? Called{nullptr, false, Object, called.type} : called,
        assemblies);
    if (paths.empty() && called.allocates == Nothing) {
        return place_before_assembly(mapped, called, assemblies, is_same_line);
    }
    Placement found = paths.empty() ? mapped : common_part(paths, is_same_line);
    found.has_gap = found.has_gap && called.allocates == Nothing;
    return found;
}

// The runtime puts one in front of an async method that it suspends itself. It has no IL of its
// own.
bool is_thunk_of(const Method& caller, const Method& callee) {
    return &caller != &callee && caller.token == callee.token &&
           caller.function.name == callee.function.name;
}

class Placer {
public:
    Placer(const CompiledBody& body, const CallGroup& group, const Called& called,
           Assemblies& assemblies)
        : il_(body), group_(&group), assemblies_(&assemblies), stretch_(il_, group.own()),
          reach_(assemblies, called, !body.has_tree, stretch_.bounds().is_dispatch) {}

    // Of the instructions that lead to what is called. Empty if none does.
    std::vector<Frames> paths() {
        // Without a tree, a call in one branch cannot be told from an inlined one in another.
        const bool skips_direct = !il_.body().has_tree && stretch_.has_branches();
        for (const bool is_bounded : {true, false}) {
            for (const Reach reach : std::span(kReaches).subspan(skips_direct ? 1 : 0)) {
                if (const Sites sites = sites_at(reach, is_bounded); !sites.empty()) {
                    return paths_of(sites, reach);
                }
            }
        }
        return paths_of(sites_elsewhere(), Reach::Direct);
    }

    // Of the calls that may have led there in ways that the IL does not show.
    std::vector<Frames> paths_to_gap() {
        const IlStretch::Test can_vanish = [&](const IlSite& site) {
            return is_still_call(site) && reach_.can_vanish(code_of(site), *site.step);
        };
        Sites sites = stretch_.sites_within_bounds(can_vanish);
        if (sites.empty()) {
            sites = stretch_.sites(can_vanish);
        }
        std::vector<Frames> paths;
        for (const IlSite& site : sites) {
            paths.push_back(frames_down_to(il_.body(), site.node, site.step->offset));
        }
        return paths;
    }

private:
    AssemblyCode& code_of(const IlSite& site) const { return *il_.method(site.node).code; }

    bool is_still_call(const IlSite& site) const {
        return il_.inlined_at(site).empty() || reach_.is_virtual(code_of(site), *site.step);
    }

    const std::vector<Way>& ways_from(const IlSite& site, Reach reach) {
        const auto [place, is_new] = ways_.try_emplace({site, reach});
        if (is_new && site.step->kind <= IlStep::Kind::Box) {
            if (is_still_call(site)) {
                place->second = reach_.ways_from(code_of(site), *site.step, reach);
            } else if (reach_.allocates_itself(code_of(site), *site.step)) {
                place->second = {{}};
            }
        }
        return place->second;
    }

    bool may_dispatch(const IlSite& site) const {
        if (reach_.is_virtual(code_of(site), *site.step)) {
            return true;
        }
        const Definition target = !il_.body().has_tree && site.step->names_method()
                                      ? assemblies_->find(code_of(site), site.step->token)
                                      : Definition();
        return target && reach_.can_vanish(code_of(site), *site.step) &&
               std::ranges::any_of(target.code->steps_of(target.token), &IlStep::is_call);
    }

    // All calls through objects are one group, so it has those of other methods too.
    Sites members_of(const IlStretch& stretch, Reach reach, bool is_bounded) {
        const IlStretch::Test is_member = [&](const IlSite& site) {
            return !ways_from(site, reach).empty() ||
                   (stretch.bounds().is_dispatch && may_dispatch(site));
        };
        Sites sites =
            is_bounded ? stretch.sites_within_bounds(is_member) : stretch.sites(is_member);
        if (&stretch == &stretch_) {
            std::erase_if(sites,
                          [&](const IlSite& site) { return ways_from(site, reach).empty(); });
        }
        prefer(sites, [&](const IlSite& site) {
            return site.step->constants.are_among(stretch.bounds().constants);
        });
        return sites;
    }

    // The sites that other calls of the group must have.
    std::set<IlSite> taken_sites(Reach reach) {
        std::vector<Sites> others;
        for (CallBounds& bounds : group_->others()) {
            others.push_back(members_of(IlStretch(il_, std::move(bounds)), reach, true));
        }
        std::set<IlSite> taken;
        for (size_t count = SIZE_MAX; count != taken.size();) {
            count = taken.size();
            for (Sites& sites : others) {
                prefer(sites, [&](const IlSite& site) { return !taken.contains(site); });
                if (sites.size() == 1) {
                    taken.insert(sites[0]);
                }
            }
        }
        return taken;
    }

    Sites sites_at(Reach reach, bool is_bounded) {
        Sites sites = members_of(stretch_, reach, is_bounded);
        if (sites.size() > 1) {
            const std::set<IlSite> taken = taken_sites(reach);
            prefer(sites, [&](const IlSite& site) { return !taken.contains(site); });
        }
        return sites;
    }

    // The JIT also merges and moves code without a trace in its map.
    Sites sites_elsewhere() {
        Sites sites;
        for (uint32_t node = 0; node < il_.body().nodes.size(); ++node) {
            for (const IlStep& step : il_.method(node).steps()) {
                if (const IlSite site{node, &step}; !ways_from(site, Reach::Direct).empty() &&
                                                    reach_.is_certain(code_of(site), step)) {
                    sites.push_back(site);
                }
            }
        }
        if (sites.size() > 1) {
            const std::set<IlSite> taken = taken_sites(Reach::Direct);
            prefer(sites, [&](const IlSite& site) { return !taken.contains(site); });
        }
        return sites;
    }

    std::vector<Frames> paths_of(const Sites& sites, Reach reach) {
        std::vector<Frames> paths;
        for (const IlSite& site : sites) {
            for (const Way& way : ways_from(site, reach)) {
                paths.push_back(
                    along(frames_down_to(il_.body(), site.node, site.step->offset), way));
            }
        }
        return paths;
    }

    BodyIl il_;
    const CallGroup* group_;
    Assemblies* assemblies_;
    IlStretch stretch_;
    CallReach reach_;
    std::map<std::pair<IlSite, Reach>, std::vector<Way>> ways_;
};

} // namespace

Placement place_statement(const CompiledBody& body, uint32_t offset) {
    const Statement mapped = body.statement_at(offset);
    return {frames_down_to(body, mapped.node, mapped.il_offset)};
}

Placement place_call(const CompiledBody& body, uint32_t offset, const Called& called,
                     Assemblies& assemblies, const IsSameLine& is_same_line) {
    Placement mapped = place_statement(body, offset);
    const Method* callee = called.method;
    if (!body.has_tree && !mapped.frames[0].known->callees.empty()) {
        return place_in_dynamic(mapped, called, assemblies, is_same_line);
    }
    if (mapped.frames.back().known->steps().empty() ||
        (callee == nullptr && !called.is_import && called.allocates == Nothing)) {
        return mapped;
    }
    const CallGroup group(body, offset, called.allocates != Nothing);
    if (group.is_within_body()) {
        mapped.frames.resize(1);
        return mapped;
    }
    // No import has the name if the function that it calls has jumped on to another.
    if (called.entry_point != 0) {
        if (const auto paths = Placer(body, group, called, assemblies).paths(); !paths.empty()) {
            return {common_part(paths, is_same_line).frames};
        }
    }
    // An allocation comes first, as the helper that makes it may have a name that the IL has too.
    for (const bool as_allocation : {true, false}) {
        const Called own = as_allocation ? Called{nullptr, false, called.allocates, called.type}
                                         : Called{callee, called.is_import};
        if (own.allocates == Nothing && own.method == nullptr && !own.is_import) {
            continue;
        }
        Placer placer(body, group, own, assemblies);
        if (const std::vector<Frames> paths = placer.paths(); !paths.empty()) {
            Placement found = common_part(paths, is_same_line);
            found.has_gap = found.has_gap && own.method != nullptr;
            return found;
        }
        if (own.method != nullptr && !is_runtime_helper(*own.method) &&
            !is_thunk_of(*body.nodes[0].method, *own.method)) {
            const std::vector<Frames> paths = placer.paths_to_gap();
            return {paths.empty() ? mapped.frames : common_part(paths, is_same_line).frames, true};
        }
    }
    return mapped;
}

} // namespace clrscope::symbols
