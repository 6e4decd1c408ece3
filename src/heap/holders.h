#pragma once

#include "heap/reachable.h"

namespace clrscope::heap {

// The shortest path from a root to every reachable object, with paths of the same fields and types
// merged into a tree. A stack or the finalizer queue is named only where nothing lasting holds the
// object. A path that goes round, as in a linked list, is folded.
class Holders {
public:
    using NodeId = uint32_t;
    static constexpr NodeId kNoNode = UINT32_MAX;

    // The objects that are reached by one path.
    struct Node {
        NodeId parent = kNoNode;
        uint32_t step = 0; // the name of its root or field
        TypeId type = 0;
        ObjectId example = kNoObject;
        uint32_t root = 0; // of the example
        uint32_t count = 0;
        uint64_t bytes = 0;
        bool is_of_several_threads = false; // whose stacks or thread-static fields are the roots
    };

    // From the objects of `from`, this field leads back to those of `to`.
    struct Loop {
        NodeId to;
        NodeId from;
        uint32_t step;
    };

    // No path goes on from the objects of `cut`.
    explicit Holders(const Heap& heap, const ObjectSet* cut = nullptr);

    // Each after its parent.
    const std::vector<Node>& nodes() const { return nodes_; }
    // No node if the object is dead.
    NodeId node_of(ObjectId object) const { return node_of_[object]; }
    const std::string& step_name(NodeId node) const { return steps_[nodes_[node].step]; }
    // From the root down.
    std::vector<NodeId> path_to(NodeId node) const;
    // The ways from the node's objects to more of them, such as "Next" or "Children._items[]".
    std::vector<std::string> loops_of(NodeId node) const;
    // "static Shop.Cache.Items._entries[].value", cut in the middle if it is long.
    std::string path_text(NodeId node) const;

private:
    class Builder;

    std::vector<Node> nodes_;
    std::vector<Loop> loops_; // by `to`
    std::vector<std::string> steps_;
    os::Column<NodeId> node_of_;
};

} // namespace clrscope::heap
