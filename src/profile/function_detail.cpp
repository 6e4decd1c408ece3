#include "profile/function_detail.h"

#include "clr/names.h"
#include "profile/depth_first.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

#include <fmt/format.h>

#include <functional>

namespace clrscope::profile {
namespace {

constexpr size_t kMostCandidatesListed = 8;

std::vector<Neighbour> neighbours(const Profile& profile, const CallTree& tree, FunctionId function,
                                  bool callers) {
    using Key = std::tuple<FunctionId, bool, bool>;
    const auto is_gap = [&](NodeId id) {
        return id != NodeId::Root &&
               profile.functions[tree.nodes[id].function].stands_for_missing_calls();
    };
    const auto key_of = [&](NodeId id) -> std::optional<Key> {
        const Node& node = tree.nodes[id];
        const NodeId above = is_gap(node.parent) ? tree.nodes[node.parent].parent : node.parent;
        const FunctionId caller = tree.nodes[above].function;
        if (above == NodeId::Root || (callers ? node.function : caller) != function || is_gap(id)) {
            return std::nullopt;
        }
        return Key{callers ? caller : node.function, node.inlined, above != node.parent};
    };
    OncePerStack<Key> sums;
    walk_depth_first(
        tree.nodes,
        [&](NodeId id) {
            if (const auto key = key_of(id)) {
                sums.enter(*key, tree.nodes[id].total);
            }
        },
        [&](NodeId id) {
            if (const auto key = key_of(id)) {
                sums.leave(*key);
            }
        });
    std::vector<Neighbour> result;
    sums.for_each([&](const Key& key, uint64_t weight) {
        result.push_back({std::get<0>(key), std::get<1>(key), weight, std::get<2>(key)});
    });
    std::ranges::stable_sort(result, std::greater{}, &Neighbour::weight);
    return result;
}

void add_lines(const Profile& profile, const Selection& selection, FunctionDetail& detail) {
    using Key = std::pair<FileId, uint32_t>;
    const auto totals = stack_totals(profile, selection);
    const auto for_each_line = [&](StackId id, const auto& use) {
        const auto& frames = profile.locations[profile.stacks[id].location].frames;
        for (const Frame& frame : frames) {
            if (frame.function == detail.function && frame.file != FileId::None &&
                totals[id] != 0) {
                use(Key{frame.file, frame.line}, &frame == &frames.back());
            }
        }
    };
    const auto own = self_weights(profile, selection);
    OncePerStack<Key> sums;
    walk_depth_first(
        profile.stacks,
        [&](StackId id) {
            for_each_line(id, [&](const Key& key, bool is_last) {
                sums.enter(key, totals[id]);
                detail.lines[key].self += is_last ? own[id] : 0;
            });
        },
        [&](StackId id) { for_each_line(id, [&](const Key& key, bool) { sums.leave(key); }); });
    sums.for_each([&](const Key& key, uint64_t weight) { detail.lines[key].total = weight; });
}

std::string without_blanks(std::string text) {
    std::erase(text, ' ');
    return text;
}

// Those with samples, heaviest first, and then labels and those that are known only as inlined.
std::vector<FunctionId> findable_functions(const Profile& profile,
                                           const Table<FunctionId, FunctionTotals>& totals) {
    std::vector<FunctionId> functions = rank_functions(profile, totals, &FunctionTotals::total);
    totals.for_each([&](FunctionId id, const FunctionTotals& sums) {
        if (sums.total != 0 && profile.functions[id].is_label()) {
            functions.push_back(id);
        }
        for (const InlinedHere& item : sums.inlined_here) {
            functions.push_back(item.function);
        }
    });
    return functions;
}

// A name that a report has shortened, as a pattern.
std::string shortened_pattern(const std::string& name) {
    constexpr std::string_view kCut = "…";
    std::string pattern = escaped(name, "[]*?\\");
    for (size_t at = pattern.find(kCut); at != std::string::npos; at = pattern.find(kCut)) {
        pattern.replace(at, kCut.size(), "*");
    }
    return pattern;
}

// One for each name, and few more than can be listed.
std::vector<FunctionId> best_fits(const Profile& profile, const std::vector<FunctionId>& functions,
                                  const std::string& wanted) {
    const std::string pattern = shortened_pattern(wanted);
    const std::array<std::function<bool(const std::string&)>, 5> tests{
        [&](const std::string& name) { return name == wanted; },
        [&](const std::string& name) {
            std::string plain;
            const size_t parameters = std::min(name.find('('), name.size());
            clr::append_without_type_arguments(plain, name.substr(0, parameters));
            return std::ranges::any_of(
                std::array{name, plain + name.substr(parameters)}, [&](const std::string& each) {
                    return without_blanks("." + each).ends_with(without_blanks("." + wanted));
                });
        },
        [&](const std::string& name) { return matches_glob(pattern, name); },
        [&](const std::string& name) { return matches_glob(wanted, name); },
        [&](const std::string& name) { return contains(to_lower(name), to_lower(wanted)); }};
    std::vector<FunctionId> found;
    std::set<std::string_view> names;
    for (const auto* fits = tests.begin(); fits != tests.end() && found.empty(); ++fits) {
        for (const FunctionId id : functions) {
            const std::string& name = profile.functions[id].name;
            // The JIT's time for a method is not that method, nor is the frame for its test.
            const bool is_meant = wanted.starts_with('[') ||
                                  !(name.starts_with(kJitPrefix) || name.starts_with(kTestPrefix));
            if (found.size() <= kMostCandidatesListed && is_meant && (*fits)(name) &&
                names.insert(name).second) {
                found.push_back(id);
            }
        }
    }
    return found;
}

std::string names_of(const Profile& profile, const std::vector<FunctionId>& functions) {
    constexpr size_t kLongestCandidate = 120;
    std::vector<std::string> names;
    names.reserve(functions.size());
    for (const FunctionId id : functions) {
        names.push_back(names.size() == kMostCandidatesListed
                            ? "…"
                            : symbols::shortened(profile.functions[id].name, kLongestCandidate));
    }
    return fmt::format("{}", fmt::join(names, "; "));
}

} // namespace

Table<StackId, uint64_t> self_weights(const Profile& profile, const Selection& selection) {
    Table<StackId, uint64_t> own(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (const uint64_t weight = selection.by_stack[id].total; weight != 0) {
            const FunctionId last = profile.locations[stack.location].frames.back().function;
            own[profile.functions[last].is_label() ? stack.parent : id] += weight;
        }
    });
    return own;
}

FunctionId find_function(const Profile& profile, const Table<FunctionId, FunctionTotals>& totals,
                         const std::string& wanted) {
    const std::vector<FunctionId> functions = findable_functions(profile, totals);
    const std::vector<FunctionId> found = best_fits(profile, functions, wanted);
    if (found.size() == 1) {
        return found[0];
    }
    if (!found.empty()) {
        fail("'{}' fits several functions; give one of: {}", wanted, names_of(profile, found));
    }
    const size_t open = wanted.find('(');
    if (const auto others = open != std::string::npos && open != 0
                                ? best_fits(profile, functions, wanted.substr(0, open))
                                : found;
        !others.empty()) {
        fail("no sampled function matches '{}'. With that name there is: {}", wanted,
             names_of(profile, others));
    }
    fail("no sampled function matches '{}'. A filter such as --mine may hide it, or it may be "
         "inlined. `report --json` lists them all.",
         wanted);
}

std::vector<Neighbour> nearest_managed_callers(const Profile& profile, const CallTree& tree,
                                               FunctionId function) {
    std::map<FunctionId, uint64_t> weights;
    for (const Node& node : tree.nodes) {
        NodeId above = node.function == function && node.self != 0 ? node.parent : NodeId::Root;
        while (above != NodeId::Root &&
               !profile.functions[tree.nodes[above].function].is_method_or_marker()) {
            above = tree.nodes[above].parent;
        }
        if (above != NodeId::Root) {
            weights[tree.nodes[above].function] += node.self;
        }
    }
    std::vector<Neighbour> callers;
    callers.reserve(weights.size());
    for (const auto& [caller, weight] : weights) {
        callers.push_back({caller, false, weight});
    }
    std::ranges::stable_sort(callers, std::greater{}, &Neighbour::weight);
    return callers;
}

FunctionDetail function_detail(const Profile& profile, const Selection& selection,
                               const CallTree& tree,
                               const Table<FunctionId, FunctionTotals>& totals,
                               FunctionId function) {
    FunctionDetail detail{function,
                          neighbours(profile, tree, function, true),
                          neighbours(profile, tree, function, false),
                          {},
                          {}};
    for (const FunctionId caller : rank_functions(profile, totals, &FunctionTotals::self)) {
        for (const InlinedHere& item : totals[caller].inlined_here) {
            if (profile.functions[item.function].name == profile.functions[function].name) {
                detail.inlined_into.push_back({caller, item.certain});
                break;
            }
        }
    }
    add_lines(profile, selection, detail);
    return detail;
}

} // namespace clrscope::profile
