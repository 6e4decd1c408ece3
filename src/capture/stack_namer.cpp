#include "capture/stack_namer.h"

namespace clrscope::capture {
namespace {

// What a hash table of 2 MB holds.
constexpr size_t kMostRemembered = 114'000;

} // namespace

void StackNamer::learn(wire::Type type, ByteReader& fields) {
    const symbols::CodeMap::Change change = code_.learn(type, fields);
    auto stale = known_in_order_.lower_bound(change.start);
    while (stale != known_in_order_.end() && *stale < change.end) {
        known_.erase(*stale);
        if (!stacks_.empty()) {
            stacks_.clear();
        }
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

StackNamer::Known StackNamer::locate(Address address, const symbols::Callee& callee) {
    const auto found = known_.find(address);
    if (found != known_.end() && (found->second.callee_known || !callee.is_known())) {
        return found->second;
    }
    const symbols::Location location = code_.resolve(address, callee);
    const auto kind = location.frames.front().function.kind;
    const bool stub = kind == profile::FunctionKind::Stub;
    const bool managed =
        stub || kind == profile::FunctionKind::Managed || kind == profile::FunctionKind::Dynamic;
    known_in_order_.insert(address);
    const profile::LocationId id = builder_->location(location);
    if (contexts_) {
        contexts_->meet(id, location);
    }
    return known_[address] = {
               id, stub, managed, callee.is_known(),
               location.frames.front().function.name.starts_with("System.Runtime.EH.")};
}

profile::StackId StackNamer::with_context(profile::StackId physical, const Raw& raw) {
    return contexts_->with_context(
        physical, {locations_, raw.truncated ? 1U : 0U, raw.addresses, raw.context});
}

StackNamer::Named StackNamer::sampled(const Raw& raw, bool in_gc, bool wants_context) {
    const auto physical = stack(raw, in_gc ? Leaf::MarkAsGc : Leaf::Keep, symbols::Nothing);
    return {physical, contexts_ && wants_context ? with_context(physical, raw) : physical};
}

StackNamer::Named StackNamer::of_note(const Raw& raw, Leaf leaf, symbols::Allocates what,
                                      Label label) {
    auto physical = contexts_ ? stack(raw, leaf, what) : remembered(raw, leaf, what);
    if (label) {
        physical = builder_->under(physical, *label);
    }
    if (contexts_ && label) {
        locations_.push_back(*label);
    }
    return {physical, contexts_ ? with_context(physical, raw) : physical};
}

profile::StackId StackNamer::remembered(const Raw& raw, Leaf leaf, symbols::Allocates what) {
    if (stacks_.size() >= kMostRemembered) {
        stacks_.clear();
    }
    const auto [place, is_new] =
        stacks_.try_emplace(absl::HashOf(text_of(raw.addresses), raw.truncated, leaf));
    if (is_new) {
        place->second = stack(raw, leaf, what);
    }
    return place->second;
}

profile::StackId StackNamer::stack(const Raw& raw, Leaf leaf, symbols::Allocates what) {
    locations_.clear();
    // The runtime ships without symbols, so nothing else in the stack would show the collector.
    // Its marker goes above the native frames at the leaf.
    const auto mark_gc = [&] {
        if (leaf == Leaf::MarkAsGc && !locations_.empty()) {
            locations_.push_back(builder_->marker(profile::kGcMarker));
        }
    };
    symbols::Callee callee{0, what};
    for (ByteReader reader(raw.addresses); reader.remaining() >= sizeof(Address);) {
        const auto address = reader.fixed<Address>();
        const Known known = locate(address, callee);
        if (known.managed && leaf != Leaf::Keep &&
            (leaf != Leaf::DropDispatch || !known.dispatches)) {
            mark_gc();
            locations_.resize(leaf == Leaf::MarkAsGc ? locations_.size() : 0);
            leaf = Leaf::Keep;
        }
        locations_.push_back(known.location);
        callee = {known.managed && !known.stub ? address : 0,
                  leaf == Leaf::Drop ? what : symbols::Nothing};
    }
    mark_gc();
    if (raw.truncated || locations_.empty()) {
        locations_.push_back(builder_->marker(profile::kTruncatedMarker));
    }
    std::ranges::reverse(locations_);
    return builder_->stack(locations_);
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
        place->second = {builder_->marker(std::string(profile::kTypePrefix) + named.name),
                         named.made_as};
    }
    return place->second;
}

} // namespace clrscope::capture
