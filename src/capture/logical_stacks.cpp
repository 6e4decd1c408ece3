#include "capture/logical_stacks.h"

#include "clr/bcl/await_kinds.h"
#include "clr/bcl/task_methods.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

using namespace profile;
using wire::LinkKind;

template <class Row> std::vector<Row> rows_of(Bytes bytes) {
    std::vector<Row> rows;
    for (ByteReader in(bytes); in.remaining() >= sizeof(Row);) {
        rows.push_back(in.fixed<Row>());
    }
    return rows;
}

// Whether two chains have the same methods, and lead to the same request.
bool are_alike(const RawContext& context, size_t one, size_t other) {
    const auto facts_of = [&](const wire::Link& link) {
        const auto* request = link.request != 0 ? &context.requests[link.request - 1U] : nullptr;
        return std::tuple(link.type, link.state, request != nullptr ? request->start : 0,
                          request != nullptr ? request->span : 0);
    };
    const std::vector<wire::Link>& links = context.links;
    for (size_t step = 0;
         step < links.size() && one != other && std::max(one, other) < links.size() &&
         facts_of(links[one]) == facts_of(links[other]);
         ++step) {
        one = links[one].awaiter;
        other = links[other].awaiter;
    }
    return one == other;
}

std::string_view marker_for(uint16_t end) {
    return end == wire::Link::kNobody    ? kNotAwaitedMarker
           : end == wire::Link::kBlocked ? kBlockingWaitMarker
           : end == wire::Link::kSeveral ? kSeveralAwaitersMarker
                                         : kLostAwaiterMarker;
}

} // namespace

RawContext::RawContext(ByteReader& fields)
    : span(fields.varint()), activity(fields.varint()), links(rows_of<wire::Link>(fields.blob())),
      sightings(rows_of<wire::Sighting>(fields.blob())),
      requests(rows_of<wire::RequestFacts>(fields.blob())),
      scope(rows_of<char16_t>(fields.blob())) {
    if (activity > requests.size() || std::ranges::any_of(links, [&](const wire::Link& link) {
            return link.request > requests.size();
        })) {
        *this = {};
        fields.fail();
    }
}

std::vector<LocationId> LogicalStacks::Frames::whole() const {
    std::vector<LocationId> all;
    for (size_t index = 0; index < physical.size(); ++index) {
        all.push_back(physical[index]);
        all.insert(all.end(), left[index].begin(), left[index].end());
    }
    return all;
}

void LogicalStacks::meet(LocationId id, const symbols::Location& location) {
    const auto [place, is_new] = traits_.try_emplace(id);
    if (!is_new) {
        return;
    }
    Traits& own = place->second;
    const symbols::Frame& first = location.frames.front();
    own.is_native = first.function.kind >= profile::FunctionKind::Native;
    symbols::Location folded = location;
    std::erase_if(folded.frames, [](const symbols::Frame& frame) {
        return clr::bcl::is_plumbing(frame.function.name);
    });
    if (!folded.frames.empty()) {
        own.folded = builder_->location(folded);
        own.last_name = folded.frames.back().function.name;
        own.is_single = folded.frames.size() == 1;
        folded.frames.pop_back();
    }
    if (!folded.frames.empty() && location.frames.size() > 1) {
        own.without_last = builder_->location(folded);
    }
    for (const symbols::Frame& frame : location.frames) {
        const std::string& name = frame.function.name;
        own.runs_task = own.runs_task || clr::bcl::runs_task(name);
        own.runs_job = own.runs_job || clr::bcl::runs_job(name);
        own.dispatches = own.dispatches || clr::bcl::dispatches(name);
        own.serves_requests = own.serves_requests || clr::bcl::serves_requests(name);
        own.waits_for_task = own.waits_for_task || clr::bcl::waits_for_task(name);
        own.may_leave = own.may_leave || clr::bcl::may_leave(name);
    }
    own.is_task_library = clr::bcl::is_task_library(first.function.name);
    own.resumes = clr::bcl::resumes(location.frames.back().function.name);
    if (location.is_move_next && !clr::bcl::is_plumbing(first.function.name)) {
        own.machine_name = first.function.name;
        own.module = first.function.module;
        own.token = first.token;
    }
}

const LogicalStacks::Traits& LogicalStacks::traits(LocationId id) const {
    static const Traits kOfMarker;
    const auto found = traits_.find(id);
    return found != traits_.end() ? found->second : kOfMarker;
}

const LogicalStacks::Awaiter& LogicalStacks::awaiter(const wire::Link& link) {
    const auto [place, is_new] = awaiters_.try_emplace({link.type, link.state});
    if (is_new && link.type == 0) {
        place->second.location = builder_->marker(kUnloadableMarker);
    } else if (is_new && link.kind == LinkKind::Resumption) {
        const symbols::Location location = code_->resolve(link.type);
        place->second = {builder_->location(location), nullptr,
                         location.frames.back().function.name,
                         std::ranges::any_of(location.frames, [](const symbols::Frame& frame) {
                             return clr::bcl::serves_requests(frame.function.name);
                         })};
    } else if (is_new) {
        place->second = {builder_->location(code_->await_in(link.type, link.state)),
                         code_->method_of(link.type)};
        place->second.name = place->second.method ? place->second.method->function.name : "";
    }
    return place->second;
}

void LogicalStacks::forget(Address start, Address end) {
    awaiters_.erase(awaiters_.lower_bound({start, INT32_MIN}),
                    awaiters_.lower_bound({end, INT32_MIN}));
}

// Whether what lies under this frame is only what happened to start it.
bool LogicalStacks::is_root(std::span<const LocationId> physical, size_t index) const {
    const Traits& own = traits(physical[index]);
    if (!own.runs_task) {
        return own.dispatches || own.runs_job ||
               (own.token != 0 && index != 0 && traits(physical[index - 1]).resumes);
    }
    // A thread that waits for a task may run it itself.
    for (; index != 0 && traits(physical[index - 1]).is_task_library; --index) {
        if (traits(physical[index - 1]).waits_for_task) {
            return false;
        }
    }
    return true;
}

// The object that a frame works on is in a register, in that frame, or in one that has saved the
// register since. Other words may be stale. Of several candidates it is the one that lies in
// [outermost, innermost], or else the one at all places where the same code has always had it.
template <class Matches>
std::optional<size_t> LogicalStacks::held_by(const Frames& frames, size_t outermost,
                                             size_t innermost, const Matches& matches) {
    constexpr size_t kMostKnown = 20'000;
    std::set<size_t> anywhere;
    std::map<size_t, Places> near;
    for (const wire::Sighting& each : frames.context->sightings) {
        const size_t index = each.frame + frames.markers;
        if (each.link == wire::Sighting::kEndOfSearch && index >= outermost) {
            return std::nullopt;
        }
        if (index >= outermost && each.link < frames.context->links.size() &&
            matches(frames.context->links[each.link])) {
            anywhere.insert(each.link);
            if (index <= innermost) {
                near[each.link].emplace(index - outermost, each.offset);
            }
        }
    }
    if (near.empty()) {
        return anywhere.size() == 1 ? std::optional(*anywhere.begin()) : std::nullopt;
    }
    if (usual_places_.size() >= kMostKnown) {
        usual_places_.clear();
    }
    const auto up_to = [&](size_t index) {
        return elapsed(elapsed(frames.markers, index) * sizeof(Address), frames.addresses.size());
    };
    const uint64_t code = absl::HashOf(
        text_of(frames.addresses.first(up_to(outermost)).subspan(up_to(innermost + 1))));
    if (near.size() == 1) {
        const Places& own = near.begin()->second;
        std::erase_if(usual_places_.try_emplace(code, own).first->second,
                      [&](const auto& place) { return !own.contains(place); });
        return near.begin()->first;
    }
    const auto usual = usual_places_.find(code);
    const auto found = std::ranges::find_if(near, [&](const auto& candidate) {
        return usual != usual_places_.end() && !usual->second.empty() &&
               std::ranges::includes(candidate.second, usual->second);
    });
    if (found != near.end()) {
        return found->first;
    }
    // A collection leaves the old copy of what it moves, and words that are dead still point there.
    const size_t first = near.begin()->first;
    return std::ranges::all_of(
               near,
               [&](const auto& other) { return are_alike(*frames.context, first, other.first); })
               ? std::optional(first)
               : std::nullopt;
}

std::optional<size_t> LogicalStacks::link_of_root(const Frames& frames, size_t root) {
    const Traits& own = traits(frames.physical[root]);
    if (own.runs_task) {
        return held_by(frames, root, root,
                       [](const wire::Link& link) { return link.kind == LinkKind::Work; });
    }
    if (own.runs_job) {
        return held_by(frames, root - std::min<size_t>(root, 1), root,
                       [&links = frames.context->links](const wire::Link& link) {
                           // A dead word can point to one whose task has ended.
                           return link.kind == LinkKind::Job &&
                                  (link.awaiter >= links.size() ||
                                   links[link.awaiter].awaiter != wire::Link::kLost);
                       });
    }
    if (own.dispatches) {
        // Its task is in other words of the frame too, without the methods.
        const bool has_methods =
            std::ranges::any_of(frames.context->sightings, [&](const wire::Sighting& each) {
                return each.frame + frames.markers == root &&
                       each.link < frames.context->links.size() &&
                       frames.context->links[each.link].kind == LinkKind::Resumption;
            });
        return held_by(frames, root, root, [&](const wire::Link& link) {
            return link.kind == (has_methods ? LinkKind::Resumption : LinkKind::Promise);
        });
    }
    // The box is held by its own MoveNext, or by the frame into which that is inlined.
    size_t outermost = root - 1;
    while (outermost != 0 && !traits(frames.physical[outermost]).folded) {
        --outermost;
    }
    // Only as it is suspended or ends, which the task library does, has it another state.
    const bool is_running = root + 1 < frames.physical.size() && !own.may_leave &&
                            !traits(frames.physical[root + 1]).may_leave;
    const auto is_named = [&](const wire::Link& link) {
        const symbols::Method* method =
            link.kind == LinkKind::Machine ? awaiter(link).method.get() : nullptr;
        return method != nullptr && method->token == own.token && method->function.module &&
               own.module && *method->function.module == *own.module;
    };
    const bool has_name = std::ranges::any_of(frames.context->links, is_named);
    const auto is_own = [&](const wire::Link& link) {
        return has_name ? is_named(link) : link.kind == LinkKind::Machine && link.type == 0;
    };
    const auto is_own_and_running = [&](const wire::Link& link) {
        return link.state == wire::Link::kRunning && is_own(link);
    };
    return is_running && std::ranges::any_of(frames.context->links, is_own_and_running)
               ? held_by(frames, outermost, root, is_own_and_running)
               : held_by(frames, outermost, root, is_own);
}

// A connection's method that has not been suspended yet is in no chain.
void LogicalStacks::find_served_request(const Frames& frames, size_t first) {
    for (size_t index = first; index < frames.physical.size(); ++index) {
        const auto link =
            traits(frames.physical[index]).serves_requests
                ? held_by(frames, index, index,
                          [](const wire::Link& each) { return each.kind == LinkKind::Connection; })
                : std::nullopt;
        if (const size_t number = link ? frames.context->links[*link].request : 0; number != 0) {
            result_.request = &frames.context->requests[number - 1];
        }
    }
}

void LogicalStacks::add_chain(const RawContext& context, size_t first, bool with_first) {
    uint16_t end = wire::Link::kLost;
    size_t steps = 0;
    chain_names_.clear();
    for (size_t index = first; index < context.links.size() && steps < context.links.size();
         index = end = context.links[index].awaiter, ++steps) {
        const wire::Link& link = context.links[index];
        const bool is_resumption = link.kind == LinkKind::Resumption;
        if (is_resumption || (link.kind == LinkKind::Machine && (with_first || steps != 0))) {
            const Awaiter& own = awaiter(link);
            result_.locations.push_back(own.location);
            chain_names_.emplace_back(own.name);
        }
        if (link.request != 0 && result_.request == nullptr &&
            (!is_resumption || awaiter(link).serves_requests)) {
            result_.request = &context.requests[link.request - 1];
        }
    }
    // The agent may not know the way to the loop yet.
    const bool is_in_loop = !chain_names_.empty() && clr::bcl::is_loop_worker(chain_names_.back());
    end = end == wire::Link::kNobody && is_in_loop ? wire::Link::kLost : end;
    result_.locations.push_back(builder_->marker(marker_for(end)));
    std::ranges::reverse(result_.locations);
}

void LogicalStacks::add_folded(std::span<const LocationId> physical, std::span<const Left> left) {
    const Traits* last = nullptr;
    for (const LocationId& id : physical) {
        const Traits& own = traits(id);
        // A method that starts a state machine has the same name as it.
        if (last != nullptr && own.token != 0 && last->last_name == own.machine_name &&
            (last->token == 0 || !last->is_single)) {
            result_.locations.pop_back();
            if (last->without_last) {
                result_.locations.push_back(*last->without_last);
            }
        }
        // Time in the plumbing itself stays there.
        const bool stays = !traits_.contains(id) || &id == &physical.back();
        if (stays || own.folded) {
            result_.locations.push_back(stays ? id : own.folded.value_or(id));
            last = &own;
        }
        // What plumbing has lost is plumbing too, but the purpose of native frames stays.
        if (const Left lost = left[static_cast<size_t>(&id - physical.data())];
            !lost.empty() && (&id == &physical.back()
                                  ? own.folded == id
                                  : traits((&id)[1]).is_native ||
                                        (own.folded == id && !traits((&id)[1]).is_task_library))) {
            result_.locations.insert(result_.locations.end(), lost.begin(), lost.end());
            last = nullptr;
        } else if (!lost.empty() && lost.back() == builder_->marker(symbols::kAgentMarker)) {
            result_.locations.push_back(lost.back());
            last = nullptr;
        }
    }
}

const LogicalStacks::Result& LogicalStacks::of_thread(const Frames& frames) {
    result_.locations.clear();
    result_.request = nullptr;
    const std::span<const LocationId> physical = frames.physical;
    const RawContext* context = frames.context;
    size_t root = physical.size();
    while (root != 0 && !is_root(physical, root - 1)) {
        --root;
    }
    const size_t first = root != 0 ? root - 1 : 0;
    result_.has_root = root != 0;
    if (const auto link =
            root != 0 && context != nullptr ? link_of_root(frames, first) : std::nullopt) {
        add_chain(*context, *link, false);
    } else if (root != 0) {
        result_.locations.push_back(builder_->marker(kLostAwaiterMarker));
    }
    if (context != nullptr && result_.request == nullptr) {
        find_served_request(frames, first);
    }
    add_folded(physical.subspan(first), frames.left.subspan(first));
    return result_;
}

const LogicalStacks::Result& LogicalStacks::of_await(const RawContext& context) {
    result_.locations.clear();
    result_.request = nullptr;
    add_chain(context, context.links.empty() ? 0 : context.links[0].awaiter, true);
    const Address type = context.links.empty() ? 0 : context.links[0].type;
    result_.locations.push_back(
        builder_->marker(std::string(kAwaitPrefix) +
                         std::string(clr::bcl::await_kind(
                             type != 0 ? code_->class_of(type).name : "", chain_names_))));
    return result_;
}

} // namespace clrscope::capture
