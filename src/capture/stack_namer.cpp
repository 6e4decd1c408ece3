#include "capture/stack_namer.h"

namespace clrscope::capture {

void StackNamer::learn(wire::Type type, ByteReader& fields) {
    const symbols::CodeMap::Change change = code_.learn(type, fields);
    auto stale = known_in_order_.lower_bound(change.start);
    while (stale != known_in_order_.end() && *stale < change.end) {
        known_.erase(*stale);
        stale = known_in_order_.erase(stale);
    }
    for (const symbols::Inlining& inlining : change.inlinings) {
        builder_->inlining(inlining);
    }
}

StackNamer::Known StackNamer::locate(Address address, Address callee) {
    const auto found = known_.find(address);
    if (found != known_.end() && (found->second.callee_known || callee == 0)) {
        return found->second;
    }
    const symbols::Location location = code_.resolve(address, callee);
    const auto kind = location.frames.front().function.kind;
    const bool stub = kind == profile::FunctionKind::Stub;
    const bool managed =
        stub || kind == profile::FunctionKind::Managed || kind == profile::FunctionKind::Dynamic;
    known_in_order_.insert(address);
    return known_[address] = {builder_->location(location), stub, managed, callee != 0};
}

profile::StackId StackNamer::stack(Bytes addresses, bool truncated, bool in_gc) {
    locations_.clear();
    // The runtime ships without symbols, so nothing else in the stack would show the collector.
    // Its marker goes above the native frames at the leaf.
    const auto mark_gc = [&] {
        if (std::exchange(in_gc, false) && !locations_.empty()) {
            locations_.push_back(builder_->marker(profile::kGcMarker));
        }
    };
    Address callee = 0;
    for (ByteReader reader(addresses); reader.remaining() >= sizeof(Address);) {
        const auto address = reader.fixed<Address>();
        const Known known = locate(address, callee);
        if (known.managed) {
            mark_gc();
        }
        locations_.push_back(known.location);
        callee = known.managed && !known.stub ? address : 0;
    }
    mark_gc();
    if (truncated || locations_.empty()) {
        locations_.push_back(builder_->marker(profile::kTruncatedMarker));
    }
    std::ranges::reverse(locations_);
    return builder_->stack(locations_);
}

} // namespace clrscope::capture
