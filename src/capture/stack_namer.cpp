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

StackNamer::Known StackNamer::locate(Address address) {
    if (const auto found = known_.find(address); found != known_.end()) {
        return found->second;
    }
    const symbols::Location location = code_.resolve(address);
    const auto kind = location.frames.front().function.kind;
    const bool managed =
        kind >= profile::FunctionKind::Managed && kind <= profile::FunctionKind::Stub;
    known_in_order_.insert(address);
    return known_[address] = {builder_->location(location), managed};
}

profile::StackId StackNamer::stack(Bytes addresses, bool truncated, bool in_gc) {
    locations_.clear();
    if (truncated || addresses.size() < sizeof(Address)) {
        locations_.push_back(builder_->marker(profile::kTruncatedMarker));
    }
    size_t after_managed = locations_.size();
    for (; addresses.size() >= sizeof(Address);
         addresses = addresses.first(addresses.size() - sizeof(Address))) {
        const Known known = locate(ByteReader(addresses.last(sizeof(Address))).fixed<Address>());
        locations_.push_back(known.location);
        after_managed = known.managed ? locations_.size() : after_managed;
    }
    // The runtime ships without symbols, so nothing else in the stack would show the collector.
    if (in_gc && after_managed < locations_.size()) {
        locations_.insert(locations_.begin() + static_cast<long>(after_managed),
                          builder_->marker(profile::kGcMarker));
    }
    return builder_->stack(locations_);
}

} // namespace clrscope::capture
