#include "symbols/il_paths.h"

#include <numeric>

namespace clrscope::symbols {
namespace {

// For each vertex, a bit for each number of members that a path to it from one of `starts` has.
template <class Vertex>
std::vector<uint64_t>
counts_on_paths(const std::vector<Vertex>& vertices, std::vector<uint32_t> starts,
                std::vector<uint32_t> Vertex::* way, const std::vector<uint8_t>& members) {
    std::vector<uint64_t> counts(vertices.size());
    for (const uint32_t start : starts) {
        counts[start] = 1;
    }
    for (std::vector<uint32_t> open = std::move(starts); !open.empty();) {
        const uint32_t at = open.back();
        open.pop_back();
        const uint64_t passed = counts[at] << members[at];
        for (const uint32_t next : vertices[at].*way) {
            if ((passed & ~counts[next]) != 0) {
                counts[next] |= passed;
                open.push_back(next);
            }
        }
    }
    return counts;
}

// A compiler puts it after the loop's body, and jumps there first.
bool is_condition_of_loop(const IlSteps& steps, const IlStep& jump, uint32_t target) {
    return target > jump.end && std::ranges::any_of(steps, [&](const IlStep& step) {
               return step.offset >= target && std::ranges::count(step.targets, jump.end) != 0;
           });
}

bool ends_statement(const Method& method, const IlStep& step) {
    return step.kind > IlStep::Kind::Box ||
           (step.names_method() && step.kind != IlStep::Kind::NewObject &&
            !method.code->target_of(step.token).has_result);
}

// The JIT may move an argument into the first statement of the inlined method. These are the steps
// of such arguments, each with its node.
std::vector<IlSite> arguments_within(const BodyIl& il, const Statement& statement) {
    std::vector<IlSite> sites;
    bool is_first = il.earliest_part_of(statement) == 0;
    for (uint32_t node = statement.node; is_first && node != 0;) {
        const InlineNode& own = il.body().nodes[node];
        const Method& caller = il.method(own.parent);
        const IlSteps& steps = caller.steps();
        auto step = std::ranges::lower_bound(steps, own.call_il_offset, {}, &IlStep::offset);
        if (step == steps.end()) {
            break;
        }
        for (; step != steps.begin() && !ends_statement(caller, step[-1]); --step) {
            sites.push_back({own.parent, &step[-1]});
        }
        is_first = step == steps.begin();
        node = own.parent;
    }
    return sites;
}

// Whether calls that come before it in the IL may come after it in the machine code.
bool may_hold_earlier_calls(const BodyIl& il, const Statement& statement) {
    return statement.il_offset < kEpilogue &&
           (il.earliest_part_of(statement) < statement.il_offset ||
            !arguments_within(il, statement).empty());
}

bool has_count(uint64_t counts, uint32_t count) {
    return count < 64 && (counts >> count & 1U) != 0;
}

} // namespace

BodyIl::BodyIl(const CompiledBody& body) : body_(&body) {
    for (const Statement& each : body.statements) {
        if (each.il_offset < kEpilogue) {
            statements_.emplace_back(each.node, each.il_offset);
        }
    }
    for (uint32_t node = 1; node < body.nodes.size(); ++node) {
        inlined_.push_back({body.nodes[node].parent, body.nodes[node].call_il_offset, node});
    }
    std::ranges::sort(statements_);
    std::ranges::sort(inlined_);
}

std::vector<uint32_t> BodyIl::inlined_at(const IlSite& site) const {
    std::vector<uint32_t> nodes;
    for (auto at = std::ranges::lower_bound(inlined_, std::array{site.node, site.step->offset, 0U});
         at != inlined_.end() && (*at)[0] == site.node && (*at)[1] == site.step->offset; ++at) {
        nodes.push_back((*at)[2]);
    }
    return nodes;
}

std::optional<uint32_t> BodyIl::statement_from(uint32_t node, uint32_t offset) const {
    const auto found = std::ranges::lower_bound(statements_, std::pair(node, offset));
    return found != statements_.end() && found->first == node ? std::optional(found->second)
                                                              : std::nullopt;
}

uint32_t BodyIl::earliest_part_of(const Statement& statement) const {
    const Method& own = method(statement.node);
    const IlSteps& steps = own.steps();
    const auto is_end = [&](const IlStep& step) { return ends_statement(own, step); };
    uint32_t start = statement.il_offset < kEpilogue ? statement.il_offset : 0;
    uint32_t earliest = start;
    auto last =
        std::make_reverse_iterator(std::ranges::lower_bound(steps, start, {}, &IlStep::offset));
    while (last != steps.rend() && last->kind == IlStep::Kind::StoreLocal && last->end == start) {
        const auto store = last;
        last = std::find_if(last + 1, steps.rend(), is_end);
        const uint32_t earlier = last != steps.rend() ? last->end : 0;
        if (statement_from(statement.node, earlier).value_or(start) < start) {
            break;
        }
        start = earlier;
        // Those without a call make no difference.
        earliest = last != store + 1 ? start : earliest;
    }
    return earliest;
}

IlStretch::IlStretch(const BodyIl& il, CallBounds bounds) : il_(&il), bounds_(std::move(bounds)) {
    if (bounds_.start) {
        go_to(std::nullopt, bounds_.start->node, il.earliest_part_of(*bounds_.start), true);
        for (const IlSite& site : arguments_within(il, *bounds_.start)) {
            go_to(std::nullopt, site.node, site.step->offset, true);
        }
        // What both branches start with is moved before them, and keeps the place of one.
        const Statement& start = *bounds_.start;
        for (const IlStep& step : il.method(start.node).steps()) {
            if (step.kind == IlStep::Kind::Branch && step.targets.size() == 1 &&
                (step.end == start.il_offset || step.targets[0] == start.il_offset)) {
                go_to(std::nullopt, start.node,
                      step.end == start.il_offset ? step.targets[0] : step.end, false);
                has_branches_ = true;
            }
        }
    } else {
        // After a switch or in a handler, it may be anywhere.
        for (const IlStep& step : il.method(0).steps()) {
            go_to(std::nullopt, 0, step.offset, true);
        }
        has_branches_ = true;
    }
    for (uint32_t next = 0; next < vertices_.size(); ++next) {
        go_on(next);
    }
}

// `is_in_statement` is true if one that starts at the offset has been passed.
void IlStretch::go_to(std::optional<uint32_t> from, uint32_t node, uint32_t offset,
                      bool is_in_statement) {
    const IlStep* step = step_from(il_->method(node).steps(), offset);
    if (step == nullptr) {
        return go_out(from, node);
    }
    const uint32_t statement =
        il_->statement_from(node, offset + (is_in_statement ? 1 : 0)).value_or(kNoIlOffset);
    const Vertex vertex{node, std::min(statement, step->offset),
                        statement <= step->offset ? nullptr : step};
    const auto [place, is_new] =
        numbers_.try_emplace({node, vertex.offset, vertex.step != nullptr}, vertices_.size());
    if (is_new) {
        vertices_.push_back(vertex);
    }
    if (from) {
        vertices_[*from].later.push_back(place->second);
        vertices_[place->second].earlier.push_back(*from);
    }
}

void IlStretch::go_out(std::optional<uint32_t> from, uint32_t node) {
    if (const InlineNode& own = il_->body().nodes[node];
        node != 0 && own.call_il_offset < kEpilogue) {
        go_to(from, own.parent, own.call_il_offset + 1, false);
    }
}

// The rest of a statement that has inlined others is mapped to its start once more.
bool IlStretch::can_pass(const Vertex& statement) const {
    // The copy of a `finally` block lacks its last statement, an `endfinally` of one byte.
    if (const IlStep* step = step_from(il_->method(statement.node).steps(), statement.offset);
        step != nullptr && step->kind == IlStep::Kind::Jump && step->end == statement.offset + 1) {
        return true;
    }
    if (!bounds_.start) {
        return statement.node != 0;
    }
    const Statement& start = *bounds_.start;
    uint32_t node = statement.node;
    while (node > start.node) {
        node = il_->body().nodes[node].parent;
    }
    if (node == start.node && statement.node != node) {
        return true;
    }
    // What was moved into the start comes before it.
    const bool is_at_entry =
        statement.node != 0 && statement.node < start.node && statement.offset == 0;
    return (is_at_entry || (statement.node == start.node && statement.offset == start.il_offset)) &&
           may_hold_earlier_calls(*il_, start);
}

void IlStretch::go_on(uint32_t from) {
    using Kind = IlStep::Kind;
    const uint32_t node = vertices_[from].node;
    const IlStep* step = vertices_[from].step;
    if (step == nullptr) {
        if (can_pass(vertices_[from])) {
            go_to(from, node, vertices_[from].offset, true);
        }
        return;
    }
    has_branches_ = has_branches_ || step->kind == Kind::Branch;
    for (const uint32_t target : step->targets) {
        go_to(from, node, target, false);
        // The JIT copies a loop's condition to where the loop is entered, often without its place.
        if (step->kind == Kind::Jump &&
            is_condition_of_loop(il_->method(node).steps(), *step, target)) {
            go_to(from, node, target, true);
        }
    }
    const std::vector<uint32_t> inlined = il_->inlined_at({node, step});
    for (const uint32_t each : inlined) {
        go_to(from, each, 0, false);
    }
    if (!inlined.empty() && step->kind != Kind::VirtualCall) {
        return;
    }
    if (step->kind == Kind::Return) {
        go_out(from, node);
    } else if (step->kind != Kind::Jump && step->kind != Kind::End) {
        go_to(from, node, step->end, false);
    }
}

std::vector<IlSite> IlStretch::sites(const Test& is_member) const {
    std::vector<IlSite> found;
    for (const Vertex& vertex : vertices_) {
        if (vertex.step != nullptr && is_member({vertex.node, vertex.step})) {
            found.push_back({vertex.node, vertex.step});
        }
    }
    return found;
}

// For each vertex, the most members on a path to it from one of `starts`; -1 if there is no path.
std::vector<int64_t> IlStretch::most_members(const std::vector<uint32_t>& starts,
                                             std::vector<uint32_t> Vertex::* way,
                                             const std::vector<uint8_t>& members,
                                             uint32_t enough) const {
    std::vector<int64_t> most(vertices_.size(), -1);
    for (const uint32_t start : starts) {
        most[start] = 0;
    }
    for (std::vector<uint32_t> open = starts; !open.empty();) {
        const uint32_t at = open.back();
        open.pop_back();
        const int64_t count = std::min<int64_t>(most[at] + members[at], enough);
        for (const uint32_t next : vertices_[at].*way) {
            if (count > most[next]) {
                most[next] = count;
                open.push_back(next);
            }
        }
    }
    return most;
}

// In a loop each has any number of others before it. Usually the code leaves none of them out.
std::vector<uint32_t> IlStretch::members_with_exact_counts(const std::vector<uint8_t>& members,
                                                           std::vector<uint32_t> ends) const {
    std::vector<uint32_t> starts;
    const bool has_ends = !ends.empty();
    for (uint32_t at = 0; at < vertices_.size(); ++at) {
        if (at == 0 || vertices_[at].earlier.empty()) {
            starts.push_back(at);
        }
        if (!has_ends && vertices_[at].later.empty()) {
            ends.push_back(at);
        }
    }
    const auto from_start = counts_on_paths(vertices_, starts, &Vertex::later, members);
    const auto from_end = counts_on_paths(vertices_, ends, &Vertex::earlier, members);
    std::vector<uint32_t> exact;
    for (uint32_t at = 0; at < vertices_.size(); ++at) {
        if (members[at] != 0 && has_count(from_start[at], bounds_.before) &&
            has_count(from_end[at], bounds_.after)) {
            exact.push_back(at);
        }
    }
    return exact;
}

std::vector<IlSite> IlStretch::sites_within_bounds(const Test& is_member) const {
    std::vector<uint32_t> all(vertices_.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<uint8_t> members;
    members.reserve(vertices_.size());
    for (const Vertex& vertex : vertices_) {
        members.push_back(vertex.step != nullptr && is_member({vertex.node, vertex.step}) ? 1 : 0);
    }
    std::vector<uint32_t> ends;
    for (const Statement& end : bounds_.ends) {
        const auto found = numbers_.find({end.node, end.il_offset, false});
        if (found != numbers_.end() && (!bounds_.start || end.node != bounds_.start->node ||
                                        !can_pass(vertices_[found->second]))) {
            ends.push_back(found->second);
        }
    }
    const auto before = most_members(all, &Vertex::later, members, bounds_.before);
    const auto after =
        most_members(ends.empty() ? all : ends, &Vertex::earlier, members, bounds_.after);
    const auto is_vague = [&](const Statement& each) { return may_hold_earlier_calls(*il_, each); };
    if (has_branches_ && bounds_.start && !is_vague(*bounds_.start) &&
        std::ranges::none_of(bounds_.ends, is_vague)) {
        const std::vector<uint32_t> exact = members_with_exact_counts(members, ends);
        all = exact.empty() ? all : exact;
    }
    std::vector<IlSite> found;
    for (const uint32_t at : all) {
        if (members[at] != 0 && before[at] == bounds_.before && after[at] == bounds_.after) {
            found.push_back({vertices_[at].node, vertices_[at].step});
        }
    }
    return found;
}

} // namespace clrscope::symbols
