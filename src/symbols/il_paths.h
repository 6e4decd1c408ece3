#pragma once

#include "symbols/machine_paths.h"

namespace clrscope::symbols {

// An instruction in the IL of a node of the inlining tree.
struct IlSite {
    uint32_t node = 0;
    const IlStep* step = nullptr;

    bool operator==(const IlSite&) const = default;
    auto operator<=>(const IlSite& other) const {
        return std::pair(node, step->offset) <=> std::pair(other.node, other.step->offset);
    }
};

// The IL of a body as one graph, with that of each inlined method in place of its call.
class BodyIl {
public:
    explicit BodyIl(const CompiledBody& body);

    const CompiledBody& body() const { return *body_; }
    const Method& method(uint32_t node) const { return *body_->nodes[node].method; }
    // The nodes that are inlined for it. A virtual call may have some, and remain for other types.
    std::vector<uint32_t> inlined_at(const IlSite& site) const;
    // Of the mapped statements in a node, the first at or after the offset.
    std::optional<uint32_t> statement_from(uint32_t node, uint32_t offset) const;
    // The JIT may move the statements that only set a local into the one after them, and map them
    // all as that. This is where those start.
    uint32_t earliest_part_of(const Statement& statement) const;

private:
    const CompiledBody* body_;
    // Both are sorted, and start with a node and an offset in it.
    std::vector<std::pair<uint32_t, uint32_t>> statements_;
    std::vector<std::array<uint32_t, 3>> inlined_;
};

// The IL that can run between the start of a machine call's bounds and the next mapped statement.
class IlStretch {
public:
    IlStretch(const BodyIl& il, CallBounds bounds);

    const CallBounds& bounds() const { return bounds_; }
    bool has_branches() const { return has_branches_; }

    using Test = std::function<bool(const IlSite&)>;
    // Those that pass the test, which must hold for all that may be a call of the group.
    std::vector<IlSite> sites(const Test& is_member) const;
    // Those of them that lead to the bounds' end, with enough others before and after.
    std::vector<IlSite> sites_within_bounds(const Test& is_member) const;

private:
    struct Vertex {
        uint32_t node = 0;
        uint32_t offset = 0;
        const IlStep* step = nullptr; // null for a mapped statement
        std::vector<uint32_t> earlier = {};
        std::vector<uint32_t> later = {};
    };

    void go_to(std::optional<uint32_t> from, uint32_t node, uint32_t offset, bool is_in_statement);
    void go_on(uint32_t from);
    void go_out(std::optional<uint32_t> from, uint32_t node);
    bool can_pass(const Vertex& statement) const;
    std::vector<int64_t> most_members(const std::vector<uint32_t>& starts,
                                      std::vector<uint32_t> Vertex::* way,
                                      const std::vector<uint8_t>& members, uint32_t enough) const;
    std::vector<uint32_t> members_with_exact_counts(const std::vector<uint8_t>& members,
                                                    std::vector<uint32_t> ends) const;

    const BodyIl* il_;
    CallBounds bounds_;
    std::vector<Vertex> vertices_;
    std::map<std::tuple<uint32_t, uint32_t, bool>, uint32_t> numbers_;
    bool has_branches_ = false;
};

} // namespace clrscope::symbols
