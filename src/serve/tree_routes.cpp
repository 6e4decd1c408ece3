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

// Each node follows its parent, and is [parent, function, category, total, self, inlined,
// the baseline's total, the baseline's self]. With a baseline, each also has its change.
class Nodes {
public:
    Nodes(const Subject& subject, std::string search)
        : parts_(subject.baseline ? std::optional(subject.parts()) : std::nullopt),
          search_(std::move(search)) {}

    size_t size() const { return nodes_.size(); }

    Json& add(const Branch& branch, int64_t parent, const std::vector<Branch>& children) {
        std::array<uint64_t, 2> self = branch.total;
        for (const Branch& child : children) {
            self = {self[0] - child.total[0], self[1] - child.total[1]};
        }
        if (parts_) {
            changes_.push_back(change_json(parts_->of(branch.total[1], branch.total[0])));
        }
        return nodes_.emplace_back(
            Json::array({parent, place_of(branch), index_of(branch.category), branch.total[0],
                         self[0], branch.inlined[0], branch.total[1], self[1]}));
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

struct Pending {
    Branch branch;
    int64_t parent;
    uint64_t id; // of its path
};

// The heaviest last.
void rank(std::vector<Branch>& branches) {
    std::ranges::sort(branches, [](const Branch& one, const Branch& other) {
        return std::tie(one.total, other.function->name, other.key) <
               std::tie(other.total, one.function->name, one.key);
    });
}

// It counts frames that are too narrow to be sent too.
uint64_t weight_found(const Grouped& grouped, const std::string& search) {
    const Profile& profile = grouped.analysis->profile;
    Table<FunctionId, uint8_t> found(profile.functions.size());
    profile.functions.for_each([&](FunctionId id, const Function& function) {
        found[id] = grouped.functions[id].total != 0 &&
                    is_found(search, function, profile.modules[function.module]);
    });
    return weight_through(grouped.tree, found);
}

Json finished(Nodes& nodes, const Subject& subject, const std::string& search) {
    Json json = nodes.finish();
    json["found"] = search.empty() ? Json() : Json(weight_found(*subject.grouped, search));
    return json;
}

// It follows `focus`, a path of keys, as far as the selection has it.
Json flame_json(const Subject& subject, const Request& request) {
    const Branches branches = subject.branches(request.has("leaves"));
    const std::string search = to_lower(request.text("search"));
    Nodes nodes(subject, search);
    Branch focus = branches.root();
    for (const std::string& key : split(request.text("focus"), '.')) {
        std::vector<Branch> children = branches.split(focus);
        const auto next =
            std::ranges::find(children, key, [](const Branch& each) { return key_text(each.key); });
        if (next == children.end()) {
            break;
        }
        nodes.add(focus, static_cast<int64_t>(nodes.size()) - 1, children);
        focus = std::move(*next);
    }
    const auto depth = static_cast<int64_t>(nodes.size());
    const std::array least{focus.total[0] / formats::kNarrowestFrame,
                           focus.total[1] / formats::kNarrowestFrame};
    // Level by level, so that only the deepest frames are lost at the limit.
    std::deque<Pending> pending{{std::move(focus), depth - 1, 0}};
    for (; !pending.empty() && nodes.size() < kMostNodes; pending.pop_front()) {
        std::vector<Branch> children = branches.split(pending.front().branch);
        const auto place = static_cast<int64_t>(nodes.size());
        nodes.add(pending.front().branch, pending.front().parent, children);
        std::erase_if(children, [&](const Branch& child) {
            return child.total[0] <= least[0] && child.total[1] <= least[1];
        });
        rank(children);
        std::ranges::reverse(children);
        for (Branch& child : children) {
            pending.push_back({std::move(child), place, 0});
        }
    }
    Json json = finished(nodes, subject, search);
    json["focus"] = depth;
    json["cut"] = !pending.empty();
    return json;
}

// In the order of its rows. A node also has its id, and how many children it has. `toggled` has the
// ids of those that are not as they are from the start.
Json tree_json(const Subject& subject, const Request& request) {
    const Branches branches = subject.branches(request.has("leaves"));
    const std::string search = to_lower(request.text("search"));
    const std::vector<std::string> ids = split(request.text("toggled"), '.');
    const std::set<std::string> toggled(ids.begin(), ids.end());
    Nodes nodes(subject, search);
    std::vector<Pending> pending{{branches.root(), -1, 0}};
    const uint64_t whole = pending[0].branch.total[0];
    while (!pending.empty()) {
        const Pending row = std::move(pending.back());
        pending.pop_back();
        std::vector<Branch> children = branches.split(row.branch);
        const auto place = static_cast<int64_t>(nodes.size());
        Json& node = nodes.add(row.branch, row.parent, children);
        node.push_back(key_text(row.id));
        node.push_back(children.size());
        // From the leaves, the callers of a hot function are many rows that say little.
        const bool starts_open = !request.has("leaves") && row.branch.total[0] > whole / kOpenFrom;
        if ((place != 0 && starts_open == toggled.contains(key_text(row.id))) ||
            nodes.size() + pending.size() >= kMostNodes) {
            continue;
        }
        rank(children);
        for (Branch& child :
             std::span(children).last(std::min(children.size(), kMostRowsUnderOne))) {
            const uint64_t id = (std::rotl(row.id, 23) ^ child.key) * 0x9E3779B97F4A7C15U;
            pending.push_back({std::move(child), place, id});
        }
    }
    return finished(nodes, subject, search);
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
