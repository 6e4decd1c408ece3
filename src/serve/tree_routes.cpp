// The flame graph and the call tree, cut down to what a screen can show.

#include "formats/exports.h"
#include "reports/json_parts.h"
#include "serve/recording_routes.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>

#include <set>

namespace clrscope::serve {
namespace {

using namespace profile;

constexpr size_t kMostNodes = 50'000;
// A row of the call tree is open from the start if it has this part of the whole.
constexpr uint64_t kOpenFrom = 5;
constexpr size_t kMostRowsUnderOne = 200;

constexpr size_t kMostMatches = 1000;

// A branch, with an id for the functions that lead to it.
struct Pending {
    Branch branch;
    int64_t parent = -1;
    uint64_t id = 0;
};

uint64_t id_under(uint64_t parent, FunctionKey key) {
    return ((std::rotl(parent, 23) ^ key) * 0x9E3779B97F4A7C15U) >> 16U;
}

// Each node follows its parent, and is [parent, function, category, total, self, inlined,
// the baseline's total, the baseline's self, id, number of children]. With a baseline, each also
// has its change.
class Nodes {
public:
    Nodes(const Subject& subject, std::string search)
        : parts_(subject.baseline ? std::optional(subject.parts()) : std::nullopt),
          search_(std::move(search)) {}

    size_t size() const { return nodes_.size(); }

    void add(const Pending& node, const std::vector<Branch>& children) {
        const Branch& branch = node.branch;
        std::array<uint64_t, 2> self = branch.total;
        for (const Branch& child : children) {
            self = {self[0] - child.total[0], self[1] - child.total[1]};
        }
        if (parts_) {
            changes_.push_back(change_json(parts_->of(branch.total[1], branch.total[0])));
        }
        nodes_.push_back(Json::array({node.parent, place_of(branch), index_of(branch.category),
                                      branch.total[0], self[0], branch.inlined[0], branch.total[1],
                                      self[1], key_text(node.id), children.size()}));
    }

    Json finish() {
        return {{"functions", std::move(functions_)},
                {"nodes", std::move(nodes_)},
                {"changes", std::move(changes_)}};
    }

private:
    int64_t place_of(const Branch& branch) {
        if (branch.function == nullptr) {
            return -1;
        }
        const auto [place, is_new] = places_.try_emplace(branch.key, functions_.size());
        if (is_new) {
            Json& json = functions_.emplace_back(
                function_json(branch.key, *branch.function, *branch.module));
            json["found"] = !search_.empty() && is_found(search_, *branch.function, *branch.module);
        }
        return place->second;
    }

    std::optional<PartComparison> parts_;
    std::string search_;
    absl::flat_hash_map<FunctionKey, int64_t> places_;
    Json functions_ = Json::array();
    Json nodes_ = Json::array();
    Json changes_ = Json::array();
};

// The heaviest last.
void rank(std::vector<Branch>& branches) {
    std::ranges::sort(branches, [](const Branch& one, const Branch& other) {
        return std::tie(one.total, other.function->name, other.key) <
               std::tie(other.total, one.function->name, one.key);
    });
}

// The outermost frames under `top` whose function has the text, heaviest first. They count also if
// they are too narrow to be sent.
class Search {
public:
    Search(const Subject& subject, const Request& request, const Branches& branches,
           const Pending& top)
        : text(to_lower(request.text("search"))) {
        if (text.empty()) {
            return;
        }
        const Grouped& grouped = *subject.grouped;
        const Profile& profile = subject.profile();
        Table<FunctionId, uint8_t> found(profile.functions.size());
        profile.functions.for_each([&](FunctionId id, const Function& function) {
            found[id] = grouped.functions[id].total != 0 &&
                        is_found(text, function, profile.modules[function.module]);
        });
        weight_ = weight_through(grouped.tree, found);
        walk(branches, top, nodes_leading_to(grouped.tree, found, request.has("leaves")));
        if (!matches_.empty()) {
            index_ = std::min<size_t>(request.number("match", 0), matches_.size() - 1);
            for (int64_t at = matches_[index_]; at >= 0;
                 at = seen_[static_cast<size_t>(at)].parent) {
                path_.insert(seen_[static_cast<size_t>(at)].id);
            }
        }
    }

    // Whether the match that `match` asks for is this node, or below it.
    bool leads_through(uint64_t id) const { return path_.contains(id); }
    bool is_above_match(uint64_t id) const { return leads_through(id) && id != match_id(); }

    Json json() const {
        return text.empty() ? Json()
                            : Json{{"total", weight_},
                                   {"count", matches_.size()},
                                   {"has_more", has_more_},
                                   {"index", index_},
                                   {"id", matches_.empty() ? "" : key_text(match_id())}};
    }

    std::string text;

private:
    struct Seen {
        int64_t parent;
        uint64_t id;
    };

    uint64_t match_id() const { return seen_[static_cast<size_t>(matches_[index_])].id; }

    void walk(const Branches& branches, const Pending& top, const Table<NodeId, uint8_t>& leads) {
        const auto is_lighter = [](const Pending& one, const Pending& other) {
            return std::pair(one.branch.total[0], one.id) <
                   std::pair(other.branch.total[0], other.id);
        };
        std::vector<Pending> queue{{top.branch, -1, top.id}};
        while (!queue.empty() && matches_.size() < kMostMatches && seen_.size() < kMostNodes) {
            std::ranges::pop_heap(queue, is_lighter);
            const Pending own = std::move(queue.back());
            queue.pop_back();
            const auto place = static_cast<int64_t>(seen_.size());
            seen_.push_back({own.parent, own.id});
            if (place != 0 && is_found(text, *own.branch.function, *own.branch.module)) {
                matches_.push_back(place);
                continue;
            }
            for (Branch& child : branches.split(own.branch)) {
                if (std::ranges::any_of(child.parts, [&](const Branch::Part& part) {
                        return part.side == 0 && leads[part.node] != 0;
                    })) {
                    const uint64_t id = id_under(own.id, child.key);
                    queue.push_back({std::move(child), place, id});
                    std::ranges::push_heap(queue, is_lighter);
                }
            }
        }
        has_more_ = !queue.empty();
    }

    uint64_t weight_ = 0;
    std::vector<Seen> seen_;
    std::vector<int64_t> matches_; // among those
    bool has_more_ = false;
    size_t index_ = 0;
    std::set<uint64_t> path_;
};

// It follows `focus`, a path of keys, as far as the selection has it. A frame has at least one
// part in `narrowest` of that.
Json flame_json(const Subject& subject, const Request& request) {
    const Branches branches = subject.branches(request.has("leaves"));
    Nodes nodes(subject, to_lower(request.text("search")));
    Pending focus{branches.root()};
    for (const std::string& key : split(request.text("focus"), '.')) {
        std::vector<Branch> children = branches.split(focus.branch);
        const auto next =
            std::ranges::find(children, key, [](const Branch& each) { return key_text(each.key); });
        if (next == children.end()) {
            break;
        }
        nodes.add(focus, children);
        const uint64_t id = id_under(focus.id, next->key);
        focus = {std::move(*next), focus.parent + 1, id};
    }
    const size_t depth = nodes.size();
    const Search search(subject, request, branches, focus);
    const uint64_t narrowest =
        std::max<uint64_t>(request.number("narrowest", formats::kNarrowestFrame), 1);
    const std::array least{focus.branch.total[0] / narrowest, focus.branch.total[1] / narrowest};
    // Level by level, so that only the deepest frames are lost at the limit.
    std::deque<Pending> pending{std::move(focus)};
    bool is_cut = false;
    for (; !pending.empty(); pending.pop_front()) {
        const Pending& own = pending.front();
        if (nodes.size() >= kMostNodes && !search.leads_through(own.id)) {
            is_cut = true;
            continue;
        }
        std::vector<Branch> children = branches.split(own.branch);
        const auto place = static_cast<int64_t>(nodes.size());
        nodes.add(own, children);
        std::erase_if(children, [&](const Branch& child) {
            return child.total[0] <= least[0] && child.total[1] <= least[1] &&
                   !search.leads_through(id_under(own.id, child.key));
        });
        rank(children);
        for (Branch& child : children | std::views::reverse) {
            const uint64_t id = id_under(own.id, child.key);
            pending.push_back({std::move(child), place, id});
        }
    }
    Json json = nodes.finish();
    json.update({{"found", search.json()}, {"focus", depth}, {"cut", is_cut}});
    return json;
}

std::set<uint64_t> ids_in(const Request& request, const std::string& name) {
    std::set<uint64_t> ids;
    for (const std::string& text : split(request.text(name), '.')) {
        if (const auto id = parse_number(text, 16)) {
            ids.insert(*id);
        }
    }
    return ids;
}

// In the order of its rows. `opened` and `closed` have the ids of those that the user has opened
// and closed, and `whole` of those that are to have all their children.
Json tree_json(const Subject& subject, const Request& request) {
    const Branches branches = subject.branches(request.has("leaves"));
    const auto opened = ids_in(request, "opened");
    const auto closed = ids_in(request, "closed");
    const auto whole = ids_in(request, "whole");
    std::vector<Pending> pending{{branches.root()}};
    const Search search(subject, request, branches, pending[0]);
    Nodes nodes(subject, search.text);
    const uint64_t total = pending[0].branch.total[0];
    std::set<uint64_t> only_children;
    bool is_cut = false;
    while (!pending.empty()) {
        const Pending row = std::move(pending.back());
        pending.pop_back();
        std::vector<Branch> children = branches.split(row.branch);
        const auto place = static_cast<int64_t>(nodes.size());
        nodes.add(row, children);
        // From the leaves, the callers of a hot function are many rows that say little.
        const bool is_hot = !request.has("leaves") && row.branch.total[0] > total / kOpenFrom;
        const bool is_open = is_hot || opened.contains(row.id) || only_children.contains(row.id) ||
                             search.is_above_match(row.id);
        if (place != 0 && (!is_open || closed.contains(row.id))) {
            continue;
        }
        if (nodes.size() + pending.size() >= kMostNodes) {
            is_cut = true;
            continue;
        }
        rank(children);
        const size_t left_out =
            elapsed(whole.contains(row.id) ? kMostNodes / 10 : kMostRowsUnderOne, children.size());
        for (size_t at = 0; at < children.size(); ++at) {
            const uint64_t id = id_under(row.id, children[at].key);
            if (at >= left_out || search.leads_through(id)) {
                pending.push_back({std::move(children[at]), place, id});
            }
        }
        if (children.size() == 1) {
            only_children.insert(pending.back().id);
        }
    }
    Json json = nodes.finish();
    json.update({{"found", search.json()}, {"cut", is_cut}});
    return json;
}

} // namespace

void add_tree_routes(Recordings& recordings, Routes& routes) {
    routes["recording/flame"] = [&](const Request& request) {
        return flame_json({recordings, request}, request);
    };
    routes["recording/tree"] = [&](const Request& request) {
        return tree_json({recordings, request}, request);
    };
}

} // namespace clrscope::serve
