#include "capture/stack_namer.h"

#include "clr/bcl/methods.h"

namespace clrscope::capture {
namespace {

// What a hash table of 2 MB holds.
constexpr size_t kMostRemembered = 114'000;
// 4 MB
constexpr size_t kMostFramesInNotes = 200'000;

} // namespace

// The innermost frames of a stack that work for the events that clrscope has asked for.
struct StackNamer::AgentFrames {
    // From the innermost on. It is the last of `frames`.
    void add(const Known& known, size_t frames) {
        // The JIT can map any call to an inlined event beside it, so there the callee must agree.
        if (known.until_agent && (known.is_tracing_itself || count == up_to_managed)) {
            count = frames;
            entry = *known.until_agent;
        }
        serves_listener = serves_listener || known.serves_listener;
        up_to_managed = known.managed ? frames : up_to_managed;
    }

    size_t count = 0;
    Entry entry = {}; // what stands for them
    bool serves_listener = false;
    size_t up_to_managed = 0; // the frames so far, without native ones at the end
};

void StackNamer::learn(wire::Type type, ByteReader& fields) {
    const symbols::CodeMap::Change change = code_.learn(type, fields);
    auto stale = known_in_order_.lower_bound(change.start);
    while (stale != known_in_order_.end() && stale->first < change.end) {
        known_.erase(Call(*stale));
        forget_stacks();
        stale = known_in_order_.erase(stale);
    }
    types_.erase(change.type);
    if (contexts_) {
        contexts_->forget(change.start, change.end);
    }
    for (const symbols::Inlining& inlining : change.inlinings) {
        builder_->inlining(inlining);
    }
}

const StackNamer::Known& StackNamer::locate(Address address, const symbols::Callee& callee) {
    if (const auto found = known_.find(Call(address, callee)); found != known_.end()) {
        return found->second;
    }
    // A call that is in a stub or in the JIT for now is where it was when its callee was seen.
    const auto [first, end] = known_in_order_.equal_range(address);
    const auto seen =
        std::find_if(first, end, [](const auto& each) { return each.second.function != 0; });
    const bool borrows = callee == symbols::Callee() && seen != end;
    if (callee.function != 0 && seen == end) {
        known_.erase(Call(address, {}));
    }
    symbols::Location location = code_.resolve(address, borrows ? seen->second : callee);
    if (borrows) {
        location.left.clear();
    }
    std::vector<profile::LocationId> left;
    left.reserve(location.left.size());
    for (const symbols::Frame& frame : location.left) {
        left.push_back(builder_->location({{frame}}));
    }
    const symbols::Function& function = location.frames.front().function;
    const bool managed = function.kind == profile::FunctionKind::Stub ||
                         function.kind == profile::FunctionKind::Managed ||
                         function.kind == profile::FunctionKind::Dynamic;
    known_in_order_.emplace(address, callee);
    CodeRecorder::Version* version = machine_code_.place(address, location);
    Known known{location_of(location),
                managed,
                function.name.starts_with(clr::bcl::kExceptionDispatch),
                code_.as_callee(address, callee),
                *left_lists_.insert(std::move(left)).first,
                managed ? symbols::role_as_caller(location.frames.back().function.name)
                        : code_.role_of(address),
                &*compilations_.insert(code_.compilation_at(address)).first,
                version};
    if (managed && enables_event_sources_) {
        note_tracing(std::move(location), known);
    }
    return known_[{address, callee}] = known;
}

profile::LocationId StackNamer::location_of(const symbols::Location& location) {
    const profile::LocationId id = builder_->location(location);
    if (contexts_) {
        contexts_->meet(id, location);
    }
    return id;
}

StackNamer::Entry StackNamer::agent_entry() {
    return {with_marker({}, std::string(symbols::kAgentMarker)).front(), {}};
}

void StackNamer::note_tracing(symbols::Location location, Known& known) {
    using clr::bcl::Tracing;
    const auto first = [](const std::vector<symbols::Frame>& frames, Tracing part) {
        const auto found = std::ranges::find(frames, part, [](const symbols::Frame& frame) {
            return clr::bcl::part_in_tracing(frame.function.name);
        });
        return static_cast<size_t>(found - frames.begin());
    };
    const std::string marker(symbols::kAgentMarker);
    known.serves_listener = first(location.frames, Tracing::ForListener) < location.frames.size();
    if (const size_t inlined = first(location.frames, Tracing::ForSession); inlined == 0) {
        known.until_agent = agent_entry();
        known.is_tracing_itself = true;
    } else if (inlined < location.frames.size()) {
        location.frames.resize(inlined);
        known.until_agent = {location_of(location), with_marker({}, marker)};
    } else if (const size_t left = first(location.left, Tracing::ForSession);
               left < location.left.size()) {
        known.until_agent = {known.location, with_marker(known.left.first(left), marker)};
    }
}

profile::StackId StackNamer::with_context(profile::StackId physical, const Raw& raw,
                                          bool is_blocked) {
    return contexts_->with_context(
        physical, {locations_, raw.truncated ? 1U : 0U, raw.addresses, raw.context, left_},
        is_blocked);
}

StackNamer::Named StackNamer::sampled(const Raw& raw, State state, bool wants_context) {
    constexpr std::array kLeaves{Leaf::Keep, Leaf::Explain, Leaf::MarkAsGc};
    const auto physical = stack(raw, kLeaves[profile::index_of(state)], {});
    return {physical, contexts_ && wants_context
                          ? with_context(physical, raw, state == State::Blocked)
                          : physical};
}

StackNamer::Named StackNamer::of_note(const Raw& raw, Leaf leaf, const symbols::Callee& last,
                                      Label label) {
    if (!contexts_) {
        const profile::StackId physical = remembered(raw, leaf, last);
        const profile::StackId labelled = label ? builder_->under(physical, *label) : physical;
        return {labelled, labelled};
    }
    if (frames_in_notes_ >= kMostFramesInNotes) {
        forget_stacks();
    }
    const auto [place, is_new] =
        notes_.try_emplace(absl::HashOf(text_of(raw.addresses), raw.truncated, leaf, last, label));
    NoteStack& known = place->second;
    if (is_new) {
        known.physical = stack(raw, leaf, last);
        if (label) {
            known.physical = builder_->under(known.physical, *label);
            add_frame(*label);
        }
        known.locations = locations_;
        known.left = left_;
        frames_in_notes_ += locations_.size();
    }
    return {known.physical, contexts_->with_context(known.physical,
                                                    {known.locations, raw.truncated ? 1U : 0U,
                                                     raw.addresses, raw.context, known.left},
                                                    false)};
}

void StackNamer::forget_stacks() {
    if (!stacks_.empty() || !notes_.empty()) {
        stacks_.clear();
        notes_.clear();
        frames_in_notes_ = 0;
    }
}

profile::StackId StackNamer::remembered(const Raw& raw, Leaf leaf, const symbols::Callee& last) {
    if (stacks_.size() >= kMostRemembered) {
        stacks_.clear();
    }
    const auto [place, is_new] =
        stacks_.try_emplace(absl::HashOf(text_of(raw.addresses), raw.truncated, leaf, last));
    if (is_new) {
        place->second = stack(raw, leaf, last);
    }
    return place->second;
}

LogicalStacks::Left StackNamer::with_marker(LogicalStacks::Left left, const std::string& marker) {
    if (marker.empty()) {
        return left;
    }
    const auto [place, is_new] = markers_.try_emplace(marker);
    if (is_new) {
        place->second = builder_->marker(marker);
    }
    std::vector<profile::LocationId> all(left.begin(), left.end());
    all.push_back(place->second);
    return *left_lists_.insert(std::move(all)).first;
}

void StackNamer::add_frame(profile::LocationId location, LogicalStacks::Left left) {
    locations_.push_back(location);
    left_.push_back(left);
}

void StackNamer::replace_innermost(size_t count, const Entry& entry) {
    locations_.erase(locations_.begin(), locations_.begin() + static_cast<long>(count) - 1);
    left_.erase(left_.begin(), left_.begin() + static_cast<long>(count) - 1);
    locations_[0] = entry.location;
    left_[0] = entry.left;
}

void StackNamer::mark_agent_frames(const AgentFrames& frames, bool drops) {
    if (frames.count == 0 || frames.serves_listener) {
        return;
    }
    replace_innermost(frames.count, frames.entry);
    if (drops && !left_[0].empty()) {
        left_[0] = left_[0].first(left_[0].size() - 1);
    } else if (drops && locations_.size() > 1) {
        locations_.erase(locations_.begin());
        left_.erase(left_.begin());
    }
}

profile::StackId StackNamer::finish_stack(bool is_truncated) {
    if (is_truncated || locations_.empty()) {
        add_frame(builder_->marker(profile::kTruncatedMarker));
    }
    std::ranges::reverse(locations_);
    std::ranges::reverse(left_);
    profile::StackId stack = profile::StackId::Empty;
    for (size_t index = 0; index < locations_.size(); ++index) {
        stack = builder_->under(stack, locations_[index]);
        for (const profile::LocationId location : left_[index]) {
            stack = builder_->under(stack, location);
        }
    }
    return stack;
}

std::string StackNamer::marker_of(const NativeRun& run, Leaf leaf, bool explains,
                                  const symbols::Role* caller) const {
    if (leaf == Leaf::MarkAsGc && !locations_.empty()) {
        return std::string(profile::kGcMarker);
    }
    return explains ? run.marker(leaf != Leaf::Keep, caller) : "";
}

profile::StackId StackNamer::stack(const Raw& raw, Leaf leaf, const symbols::Callee& last) {
    locations_.clear();
    left_.clear();
    // The runtime ships without symbols, so a marker above each run of native frames says what it
    // is for.
    const bool explains = leaf == Leaf::Explain || leaf == Leaf::MarkAsGc;
    NativeRun run;
    const auto end_run = [&](const symbols::Role* caller) {
        return marker_of(run, leaf, explains, caller);
    };
    symbols::Callee callee = last;
    AgentFrames of_agent;
    bool is_innermost = true;
    const bool is_note = leaf >= Leaf::Drop;
    const bool drops_tracing = leaf == Leaf::DropTracing;
    for (ByteReader reader(raw.addresses); reader.remaining() >= sizeof(Address);) {
        const auto address = reader.fixed<Address>();
        const Known& known = locate(address, callee);
        LogicalStacks::Left left = known.left;
        if (known.managed) {
            left = with_marker(left, end_run(&known.role));
            run = {};
        } else {
            if (run.forget_hook(known.role)) {
                locations_.pop_back();
                left_.pop_back();
            }
            run.add(known.role, *known.compilation);
        }
        if (known.version != nullptr) {
            machine_code_.count(*known.version, address, std::exchange(is_innermost, false),
                                is_note);
        }
        if (known.managed && leaf != Leaf::Keep &&
            (leaf != Leaf::DropDispatch || !known.dispatches)) {
            locations_.resize(explains ? locations_.size() : 0);
            left_.resize(locations_.size());
            leaf = Leaf::Keep;
        }
        add_frame(known.location, left);
        of_agent.add(known, locations_.size());
        callee = known.as_callee;
    }
    if (run.starts_in_agent() && !raw.truncated) {
        replace_innermost(locations_.size(), agent_entry());
        return finish_stack(false);
    }
    mark_agent_frames(of_agent, drops_tracing);
    if (const std::string marker = end_run(nullptr); !marker.empty()) {
        add_frame(with_marker({}, marker).front());
    }
    return finish_stack(raw.truncated);
}

bool StackNamer::ends_in(const Raw& raw, std::string_view start) {
    constexpr size_t kInnermost = 8;
    ByteReader reader(raw.addresses);
    for (size_t managed = 0; managed < kInnermost && reader.remaining() >= sizeof(Address);) {
        for (const symbols::Frame& frame : code_.resolve(reader.fixed<Address>()).frames) {
            if (frame.function.name.starts_with(start)) {
                return true;
            }
            managed += frame.function.kind == profile::FunctionKind::Managed ? 1 : 0;
        }
    }
    return false;
}

StackNamer::Type StackNamer::type(uint64_t id) {
    const auto [place, is_new] = types_.try_emplace(id);
    if (is_new) {
        const symbols::CodeMap::Class named = code_.class_of(id);
        const std::string prefix(profile::kTypePrefix);
        place->second = {builder_->location(symbols::Function{
                             prefix + named.name, profile::FunctionKind::Marker, named.module, 0,
                             named.qualified.empty() ? "" : prefix + named.qualified}),
                         named.made_as, id};
    }
    return place->second;
}

} // namespace clrscope::capture
