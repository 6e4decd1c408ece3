#include "heap/retainers.h"

namespace clrscope::heap {
namespace {

constexpr uint32_t kDeepest = 8;
// A child is shown if it has this share of the node at the top of its branch, and of the whole.
constexpr uint64_t kShareOfBranch = 10;
constexpr uint64_t kShareOfWhole = 40;
// Past so many nodes no new one is made below the usual depth.
constexpr size_t kManyNodes = 1'000'000;

} // namespace

RetainerTree::RetainerTree(Analysis& analysis, ObjectId start, uint32_t deepest)
    : heap_(&analysis.heap()), dominators_(&analysis.dominators()), nodes_(1) {
    for (uint32_t index = 0; index < heap_->roots.size(); ++index) {
        root_of_.try_emplace(heap_->roots[index].object, index);
    }
    // Zero is no node.
    os::Column<uint32_t> node_of(heap_->count());
    for (const ObjectId object : dominators_->order) {
        const ObjectId above = dominators_->dominator[object];
        const bool is_top = start == kNoObject ? above == kNoObject : object == start;
        const uint32_t parent = is_top || above == kNoObject ? 0 : node_of[above];
        if (parent != 0 && heap_->type_id(above) == heap_->type_id(object)) {
            // The rest of a linked list or a tree joins its head, which retains it already.
            node_of[object] = parent;
            ++nodes_[parent].count;
            nodes_[parent].bytes += heap_->size(object);
        } else if (is_top || (parent != 0 && nodes_[parent].depth < deepest)) {
            node_of[object] = add(object, parent);
        }
    }
    for (const uint32_t top : nodes_[0].children) {
        nodes_[0].retained += nodes_[top].retained;
    }
}

Retainer RetainerTree::describe(uint32_t id, uint64_t least, size_t most, uint32_t levels) const {
    const Node& node = nodes_[id];
    Retainer result{id,
                    id == 0 ? "" : holder_of(node.example),
                    node.example,
                    node.count,
                    node.bytes,
                    node.retained,
                    {}};
    for (const uint32_t child : largest_children(id, least, levels == 0 ? 0 : most)) {
        result.children.push_back(describe(child, least, most, levels - 1));
    }
    return result;
}

uint32_t RetainerTree::add(ObjectId object, uint32_t parent) {
    const auto root = parent == 0 ? root_of_.find(object) : root_of_.end();
    const Root* own = root == root_of_.end() ? nullptr : &heap_->roots[root->second];
    const Key key{parent, heap_->type_id(object),
                  own == nullptr ? UINT64_MAX
                                 : (uint64_t{own->name} << 8U) | static_cast<uint8_t>(own->kind)};
    if (nodes_.size() >= kManyNodes && nodes_[parent].depth >= kDeepest && !ids_.contains(key)) {
        return 0;
    }
    const auto [entry, is_new] = ids_.try_emplace(key, static_cast<uint32_t>(nodes_.size()));
    if (is_new) {
        nodes_[parent].children.push_back(entry->second);
        nodes_.push_back({parent, nodes_[parent].depth + 1, object, 0, 0, 0, {}});
    }
    Node& node = nodes_[entry->second];
    const uint64_t retained = dominators_->retained[object];
    node.example = retained > dominators_->retained[node.example] ? object : node.example;
    ++node.count;
    node.bytes += heap_->size(object);
    node.retained += retained;
    return entry->second;
}

std::vector<uint32_t> RetainerTree::largest_children(uint32_t id, uint64_t least,
                                                     size_t most) const {
    std::vector<uint32_t> children = nodes_[id].children;
    std::erase_if(children, [&](uint32_t child) { return nodes_[child].retained < least; });
    std::ranges::stable_sort(children, std::greater(),
                             [&](uint32_t child) { return nodes_[child].retained; });
    children.resize(std::min(children.size(), most));
    return children;
}

std::string RetainerTree::holder_of(ObjectId object) const {
    if (const auto root = root_of_.find(object); root != root_of_.end()) {
        return heap_->root_name(heap_->roots[root->second]);
    }
    const ObjectId above = dominators_->dominator[object];
    const auto edges = above == kNoObject ? std::span<const ObjectId>() : heap_->edges(above);
    const auto found = std::ranges::find(edges, object);
    return found == edges.end()
               ? ""
               : heap_->edge_name(
                     above, heap_->first_edges[above] + static_cast<EdgeId>(found - edges.begin()),
                     false);
}

std::vector<Retainer> find_retainers(Analysis& analysis, ObjectId start, size_t most) {
    const RetainerTree tree(analysis, start, kDeepest);
    Retainer whole = tree.describe(0, 0, most, 1);
    for (Retainer& top : whole.children) {
        top = tree.describe(top.id,
                            std::max(top.retained / kShareOfBranch, whole.retained / kShareOfWhole),
                            most, kDeepest);
    }
    return std::move(whole.children);
}

} // namespace clrscope::heap
