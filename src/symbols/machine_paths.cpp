#include "symbols/machine_paths.h"

namespace clrscope::symbols {
namespace {

// These keep the work for one call small, in generated methods too.
constexpr size_t kMostPointsFollowed = 512;
constexpr size_t kMostOtherCalls = 256;

bool is_jump(const MachineStep* step) {
    return step != nullptr &&
           (step->kind == MachineStep::Kind::Branch || step->kind == MachineStep::Kind::Jump);
}

bool goes_on(const MachineStep* step) {
    return step == nullptr || step->kind == MachineStep::Kind::Call ||
           step->kind == MachineStep::Kind::Branch;
}

} // namespace

CallGroup::CallGroup(const CompiledBody& body, uint32_t offset, bool by_handle)
    : mapped_(body.statement_at(offset)) {
    const auto call = std::ranges::upper_bound(body.steps, offset, {}, &MachineStep::end);
    if (call == body.steps.end() || call->offset > offset ||
        call->kind != MachineStep::Kind::Call) {
        return;
    }
    first_statement_ = body.statements.empty() ? body.size : body.statements[0].native_offset;
    is_within_body_ = call->target != 0 && call->target < body.size && !call->is_dispatch;
    points_.reserve(body.statements.size() + body.steps.size());
    auto statement = body.statements.begin();
    for (const MachineStep& step : body.steps) {
        for (; statement != body.statements.end() && statement->native_offset <= step.offset;
             ++statement) {
            if (statement->il_offset != kEpilogue) {
                points_.push_back({statement->native_offset, &*statement});
            }
        }
        if (&step == &*call) {
            own_ = points_.size();
        } else if (is_jump(&step)) {
            jumps_.emplace_back(step.target, points_.size());
        }
        points_.push_back(
            {step.offset, nullptr, &step,
             step.kind == call->kind &&
                 (step.target == call->target || (step.is_dispatch && call->is_dispatch)) &&
                 (!by_handle || step.handle == call->handle)});
    }
}

std::vector<uint32_t> CallGroup::earlier(uint32_t point) const {
    std::vector<uint32_t> found;
    const uint32_t lowest = point != 0 ? points_[point - 1].offset + 1 : 0;
    for (const auto& [target, from] : jumps_) {
        if (target >= lowest && target <= points_[point].offset) {
            found.push_back(from);
        }
    }
    if (point != 0 && goes_on(points_[point - 1].step)) {
        found.insert(std::ranges::lower_bound(found, point - 1), point - 1);
    }
    return found;
}

std::vector<uint32_t> CallGroup::later(uint32_t point) const {
    std::vector<uint32_t> found;
    const MachineStep* step = points_[point].step;
    if (goes_on(step)) {
        found.push_back(point + 1);
    }
    if (is_jump(step)) {
        const auto target = std::ranges::lower_bound(points_, step->target, {}, &Point::offset);
        found.push_back(static_cast<uint32_t>(target - points_.begin()));
    }
    std::erase(found, points_.size());
    return found;
}

// To the nearest statement. The point itself is not counted.
CallGroup::Path CallGroup::longest_from(uint32_t point, Way way, Paths& known) const {
    if (const auto [place, is_new] = known.try_emplace(point);
        !is_new || known.size() > kMostPointsFollowed) {
        return place->second;
    }
    std::optional<Path> best;
    for (const uint32_t next : (this->*way)(point)) {
        Path path = points_[next].statement != nullptr ? Path{0, &points_[next]}
                                                       : longest_from(next, way, known);
        path.calls += points_[next].is_member ? 1 : 0;
        if (!best || std::pair(path.end != nullptr, path.calls) >
                         std::pair(best->end != nullptr, best->calls)) {
            best = path;
        }
    }
    return known[point] = best.value_or(Path());
}

CallBounds CallGroup::bounds_of(uint32_t point) const {
    Paths known;
    const Path back = longest_from(point, &CallGroup::earlier, known);
    known.clear();
    const Path on = longest_from(point, &CallGroup::later, known);
    const MachineStep& step = *points_[point].step;
    CallBounds bounds{std::nullopt, {}, back.calls, on.calls, step.constants, step.is_dispatch};
    // Each handler has a prologue too, which does not tell where its IL is.
    if (back.end != nullptr &&
        (back.end->statement->il_offset != kPrologue || back.end->offset == 0)) {
        bounds.start = *back.end->statement;
    } else if (back.end == nullptr && step.offset < first_statement_) {
        bounds.start = Statement{0, 0, kPrologue};
    }
    // Where paths join, the JIT may have merged their last statements and kept the place of one.
    if (on.end != nullptr && earlier(static_cast<uint32_t>(on.end - points_.data())).size() > 1) {
        return bounds;
    }
    for (const Point* end = on.end; end != nullptr && end != points_.data() + points_.size() &&
                                    end->statement != nullptr && end->offset == on.end->offset;
         ++end) {
        bounds.ends.push_back(*end->statement);
    }
    return bounds;
}

CallBounds CallGroup::own() const {
    return own_ ? bounds_of(*own_) : CallBounds{mapped_, {}, 0, 0, {}, false};
}

std::vector<CallBounds> CallGroup::others() const {
    std::vector<CallBounds> all;
    for (uint32_t index = 0; index < points_.size() && all.size() < kMostOtherCalls; ++index) {
        if (points_[index].is_member && index != own_) {
            all.push_back(bounds_of(index));
        }
    }
    return all;
}

} // namespace clrscope::symbols
