#include "heap/paths.h"
#include <map>

namespace clrscope::heap {
namespace {

// A search from one object back to the roots, which ends at the objects of lasting ones.
class BackwardSearch {
public:
    BackwardSearch(Analysis& analysis, ObjectId goal)
        : heap_(&analysis.heap()), goal_(goal), reached_(heap_->count()), onward_(heap_->count()) {
        ObjectSet ends(heap_->count());
        for (const Root& root : heap_->roots) {
            if (is_lasting(root.kind)) {
                ends.add(root.object);
            }
        }
        os::Column<ObjectId> queue;
        queue.push(goal);
        reached_.add(goal);
        for (size_t next = 0; next < queue.size(); ++next) {
            const ObjectId object = queue[next];
            if (object != goal && ends.has(object)) {
                continue;
            }
            for (const EdgeId edge : analysis.referrers().edges_to(object)) {
                if (const ObjectId source = source_of(*heap_, edge); reached_.add(source)) {
                    onward_[source] = {edge, onward_[object].distance + 1};
                    queue.push(source);
                }
            }
        }
    }

    std::optional<uint32_t> distance_from(ObjectId object) const {
        return reached_.has(object) ? std::optional(onward_[object].distance) : std::nullopt;
    }

    Path path_from(const Root& root) const {
        Path path{root, {{"", root.object, 1, {}, 1}}, 1, heap_->size(goal_)};
        for (ObjectId at = root.object; at != goal_;) {
            const EdgeId edge = onward_[at].edge;
            std::string field = heap_->edge_name(at, edge);
            at = heap_->targets[edge];
            Step& last = path.steps.back();
            if (field == last.field && heap_->type_id(at) == heap_->type_id(last.object)) {
                last.object = at;
                ++last.repeats;
            } else {
                path.steps.push_back({std::move(field), at, 1, {}, 1});
            }
        }
        return path;
    }

    // The runtime keeps the values of static fields in arrays, which it holds by handles.
    bool only_holds_a_static(const Root& root) const {
        if (root.kind != RootKind::Handle || root.object == goal_ ||
            heap_->type(root.object).shape != Shape::Array) {
            return false;
        }
        const ObjectId next = heap_->targets[onward_[root.object].edge];
        return std::ranges::any_of(heap_->roots, [&](const Root& other) {
            return other.kind < RootKind::Handle && other.object == next;
        });
    }

private:
    struct Onward {
        EdgeId edge;
        uint32_t distance;
    };

    const Heap* heap_;
    ObjectId goal_;
    ObjectSet reached_;
    os::Column<Onward> onward_;
};

// The runtime lets go of an unloading context when its loader dies. So what holds the loader is
// what holds the context.
void lead_on_to_context(const Heap& heap, const UnloadingContext& unloading, Path& path) {
    path.steps.push_back({"[its load context]", unloading.context, path.count, {}, 1});
    path.bytes = path.count * heap.size(unloading.context);
}

std::vector<Path> paths_to_unloading_contexts(Analysis& analysis, Holders::NodeId node) {
    const Holders& holders = analysis.holders();
    // By the text of the path, since each context has types of its own.
    std::map<std::string, std::vector<UnloadingContext>> by_loader;
    uint64_t count = 0;
    for (const UnloadingContext& each : analysis.heap().unloading_contexts) {
        if (holders.node_of(each.context) == node &&
            holders.node_of(each.loader) != Holders::kNoNode) {
            by_loader[holders.path_text(holders.node_of(each.loader))].push_back(each);
            ++count;
        }
    }
    std::vector<Path> paths;
    for (const auto& [text, contexts] : by_loader) {
        Path& path = paths.emplace_back(
            merged_path(analysis.heap(), holders, holders.node_of(contexts[0].loader)));
        path.count = contexts.size();
        lead_on_to_context(analysis.heap(), contexts[0], path);
    }
    std::ranges::stable_sort(paths, std::greater(), &Path::count);
    if (const uint64_t rest = holders.nodes()[node].count - count; count != 0 && rest != 0) {
        Path& path = paths.emplace_back(merged_path(analysis.heap(), holders, node));
        path.bytes = path.bytes / path.count * rest;
        path.count = path.steps.back().count = rest;
    }
    return paths;
}

} // namespace

std::vector<Path> paths_to_object(Analysis& analysis, ObjectId object, size_t most) {
    const auto& contexts = analysis.heap().unloading_contexts;
    if (const auto unloading = std::ranges::find(contexts, object, &UnloadingContext::context);
        unloading != contexts.end() && analysis.reachable().has(unloading->loader) &&
        std::ranges::count(contexts, unloading->loader, &UnloadingContext::context) == 0) {
        std::vector<Path> paths = paths_to_object(analysis, unloading->loader, most);
        for (Path& path : paths) {
            lead_on_to_context(analysis.heap(), *unloading, path);
        }
        return paths;
    }
    const BackwardSearch search(analysis, object);
    const std::vector<Root>& roots = analysis.heap().roots;
    std::vector<std::tuple<bool, uint32_t, size_t>> ranked;
    for (size_t index = 0; index < roots.size(); ++index) {
        if (const auto distance = search.distance_from(roots[index].object)) {
            ranked.emplace_back(!is_lasting(roots[index].kind), *distance, index);
        }
    }
    std::ranges::sort(ranked);
    std::vector<Path> paths;
    for (size_t at = 0; at < ranked.size() && paths.size() < most; ++at) {
        const Root& root = roots[std::get<2>(ranked[at])];
        const bool is_repeat = std::ranges::any_of(paths, [&](const Path& path) {
            return path.root.object == root.object && path.root.name == root.name;
        });
        if (!is_repeat && !search.only_holds_a_static(root)) {
            paths.push_back(search.path_from(root));
        }
    }
    return paths;
}

Path merged_path(const Heap& heap, const Holders& holders, Holders::NodeId node) {
    const Holders::Node& end = holders.nodes()[node];
    Path path{heap.roots[end.root], {}, end.count, end.bytes};
    path.is_of_several_threads = end.is_of_several_threads;
    for (const Holders::NodeId id : holders.path_to(node)) {
        const Holders::Node& each = holders.nodes()[id];
        path.steps.push_back({path.steps.empty() ? "" : holders.step_name(id), each.example,
                              each.count, holders.loops_of(id), 1});
    }
    return path;
}

TypePaths paths_to_types(Analysis& analysis, const std::vector<bool>& types, size_t most) {
    const Heap& heap = analysis.heap();
    const auto& nodes = analysis.holders().nodes();
    TypePaths result;
    std::vector<Holders::NodeId> ends;
    for (Holders::NodeId id = 0; id < nodes.size(); ++id) {
        if (types[nodes[id].type]) {
            ends.push_back(id);
            result.alive += nodes[id].count;
            result.alive_bytes += nodes[id].bytes;
        }
    }
    for (ObjectId object = 0; object < heap.count(); ++object) {
        result.dead += types[heap.type_id(object)] ? 1 : 0;
    }
    result.dead -= result.alive;
    result.path_count = ends.size();
    std::ranges::stable_sort(ends, std::greater(), [&](auto id) { return nodes[id].bytes; });
    constexpr size_t kPathsLookedInto = 3;
    for (size_t at = 0; at < std::min(most, ends.size()); ++at) {
        std::vector<Path> paths = paths_to_unloading_contexts(analysis, ends[at]);
        if (paths.empty()) {
            paths.push_back(merged_path(heap, analysis.holders(), ends[at]));
            add_ownership(analysis, ends[at], at < kPathsLookedInto, paths[0]);
        }
        result.path_count += paths.size() - 1;
        std::ranges::move(paths, std::back_inserter(result.paths));
    }
    result.paths.resize(std::min(most, result.paths.size()));
    return result;
}

} // namespace clrscope::heap
