#include "heap/holders.h"

#include "base/key_map.h"
#include "support/progress_line.h"

#include <absl/container/flat_hash_map.h>

#include "clr/bcl/holders.h"
#include <array>
#include <deque>
#include <utility>

namespace clrscope::heap {
namespace {

// How far up a path a repeat is looked for.
constexpr size_t kLongestLoop = 12;
constexpr size_t kMostLoopsNamed = 4;
constexpr size_t kStepsAtEachEnd = 4;

void append_step(std::string& text, const std::string& step) {
    text += text.empty() || step.starts_with('[') ? step : "." + step;
}

} // namespace

class Holders::Builder {
public:
    Builder(const Heap& heap, const ObjectSet* cut, Holders& result)
        : heap_(&heap), cut_(cut), result_(&result), progress_("finding paths", heap.count()),
          slot_steps_(heap.types.size()) {
        for (const Type& type : heap.types) {
            is_registration_.push_back(type.name == clr::bcl::kRegistration);
        }
    }

    void run() {
        for (uint32_t index = 0; index < heap_->roots.size(); ++index) {
            const Root& root = heap_->roots[index];
            if (index > 0 && !is_lasting(root.kind) && root.kind != heap_->roots[index - 1].kind) {
                spread();
            }
            if (result_->node_of_[root.object] == kNoNode) {
                const uint32_t step = step_named(heap_->root_name(root));
                reach(root.object, node_for({kNoNode, step, heap_->type_id(root.object)}), index);
            }
        }
        spread();
    }

private:
    using Key = std::array<uint32_t, 3>; // parent, step, type

    struct Recent {
        Key key{kNoNode, UINT32_MAX, 0};
        NodeId node = kNoNode;
    };

    // From `start` on, the objects in the queue were reached from this root.
    struct Run {
        size_t start;
        uint32_t root;
    };

    void spread() {
        follow_queue();
        while (!put_off_.empty()) {
            for (const auto& [object, edge, root] : std::exchange(put_off_, {})) {
                if (result_->node_of_[heap_->targets[edge]] == kNoNode) {
                    follow(object, edge, root);
                }
            }
            follow_queue();
        }
    }

    // Whoever can dispose of a registration points into the middle of its token source's list, but
    // it is the source that keeps the list.
    bool is_side_entrance(ObjectId from, ObjectId to) const {
        return is_registration_[heap_->type_id(to)] &&
               !heap_->type(from).name.starts_with(clr::bcl::kPartOfTokenSource);
    }

    void follow(ObjectId object, EdgeId edge, uint32_t root) {
        const NodeId node = result_->node_of_[object];
        const ObjectId target = heap_->targets[edge];
        reach(target, node_for({node, step_of(object, edge), heap_->type_id(target)}), root);
    }

    void follow_queue() {
        for (; next_ < queue_.size(); ++next_) {
            const ObjectId object = queue_[next_];
            if (runs_.size() > 1 && runs_[1].start == next_) {
                runs_.pop_front();
            }
            const uint32_t root = runs_.front().root;
            for (EdgeId edge = heap_->first_edges[object]; edge < heap_->first_edges[object + 1];
                 ++edge) {
                const ObjectId target = heap_->targets[edge];
                if (target == kNoObject || result_->node_of_[target] != kNoNode) {
                    continue;
                }
                if (is_side_entrance(object, target)) {
                    put_off_.emplace_back(object, edge, root);
                } else {
                    follow(object, edge, root);
                }
            }
            progress_.tick();
        }
    }

    void reach(ObjectId object, NodeId id, uint32_t root) {
        Node& node = result_->nodes_[id];
        if (node.count++ == 0) {
            node.example = object;
            node.root = root;
        }
        if (root != node.root && heap_->roots[root].thread != heap_->roots[node.root].thread) {
            node.is_of_several_threads = true;
        }
        node.bytes += heap_->size(object);
        result_->node_of_[object] = id;
        if (cut_ == nullptr || !cut_->has(object)) {
            if (runs_.empty() || runs_.back().root != root) {
                runs_.push_back({queue_.size(), root});
            }
            queue_.push(object);
        }
    }

    uint32_t step_named(const std::string& name) {
        const auto [entry, is_new] =
            step_ids_.try_emplace(name, static_cast<uint32_t>(result_->steps_.size()));
        if (is_new) {
            result_->steps_.push_back(name);
        }
        return entry->second;
    }

    uint32_t step_of(ObjectId object, EdgeId edge) {
        const Type& type = heap_->type(object);
        const uint32_t slot = edge - heap_->first_edges[object];
        if (slot >= heap_->slot_count(object) ||
            (type.item_size != 0 && heap_->named_edge(edge) != nullptr)) {
            return step_named(heap_->edge_name(object, edge, false));
        }
        std::vector<uint32_t>& known = slot_steps_[heap_->type_id(object)];
        known.resize(type.slots.size(), UINT32_MAX);
        uint32_t& step = known[slot < known.size() ? slot : slot % known.size()];
        if (step == UINT32_MAX) {
            step = step_named(heap_->edge_name(object, edge, false));
        }
        return step;
    }

    NodeId node_for(const Key& key) {
        Recent& recent =
            recent_[mix_bits((uint64_t{key[0]} << 32U) ^ (uint64_t{key[1]} << 16U) ^ key[2]) %
                    recent_.size()];
        if (recent.key != key) {
            const auto [entry, is_new] = children_.try_emplace(key, kNoNode);
            if (is_new) {
                entry->second = add_node(key);
            }
            recent = {key, entry->second};
        }
        return recent.node;
    }

    // The third object of one class on a path joins the second. Two alone may be chance, as with a
    // delegate and those that it invokes.
    NodeId add_node(const Key& key) {
        const auto [parent, step, type] = key;
        std::vector<Node>& nodes = result_->nodes_;
        NodeId nearest = kNoNode;
        NodeId above = parent;
        for (size_t distance = 0; above != kNoNode && distance < 2 * kLongestLoop; ++distance) {
            if (nodes[above].type == type && nearest != kNoNode) {
                result_->loops_.push_back({nearest, parent, step});
                return nearest;
            }
            const bool is_carrier = heap_->types[type].shape == Shape::Array && distance > 0;
            if (nodes[above].type == type && distance < kLongestLoop && !is_carrier) {
                nearest = above;
            }
            above = nodes[above].parent;
        }
        nodes.push_back({parent, step, type});
        return static_cast<NodeId>(nodes.size() - 1);
    }

    const Heap* heap_;
    const ObjectSet* cut_;
    Holders* result_;
    ProgressLine progress_;
    os::Column<ObjectId> queue_;
    size_t next_ = 0;
    std::deque<Run> runs_; // from that of `next_` on
    std::vector<std::tuple<ObjectId, EdgeId, uint32_t>> put_off_;
    std::vector<std::vector<uint32_t>> slot_steps_;
    std::vector<bool> is_registration_; // by type
    absl::flat_hash_map<std::string, uint32_t> step_ids_;
    absl::flat_hash_map<Key, NodeId> children_;
    std::array<Recent, 1024> recent_;
};

Holders::Holders(const Heap& heap, const ObjectSet* cut) : node_of_(heap.count(), kNoNode) {
    Builder(heap, cut, *this).run();
    std::ranges::stable_sort(loops_, {}, &Loop::to);
}

std::vector<Holders::NodeId> Holders::path_to(NodeId node) const {
    std::vector<NodeId> path;
    for (; node != kNoNode; node = nodes_[node].parent) {
        path.push_back(node);
    }
    std::ranges::reverse(path);
    return path;
}

std::vector<std::string> Holders::loops_of(NodeId node) const {
    std::vector<std::string> names;
    for (const Loop& loop : std::ranges::equal_range(loops_, node, {}, &Loop::to)) {
        const std::vector<NodeId> path = path_to(loop.from);
        std::string name;
        std::for_each(std::ranges::find(path, node) + 1, path.end(),
                      [&](NodeId each) { append_step(name, step_name(each)); });
        append_step(name, steps_[loop.step]);
        if (names.size() < kMostLoopsNamed && std::ranges::count(names, name) == 0) {
            names.push_back(name);
        }
    }
    return names;
}

std::string Holders::path_text(NodeId node) const {
    const std::vector<NodeId> path = path_to(node);
    std::string text;
    for (size_t at = 0; at < path.size(); ++at) {
        if (at < kStepsAtEachEnd || at + kStepsAtEachEnd >= path.size()) {
            text += at == 1 ? " -> " + step_name(path[at]) : "";
            if (at != 1) {
                append_step(text, step_name(path[at]));
            }
        } else if (at == kStepsAtEachEnd) {
            text += "..";
        }
    }
    return text;
}

} // namespace clrscope::heap
