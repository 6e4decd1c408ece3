#include "agent/libraries.h"

namespace clrscope::agent {
namespace {

Library* holder_of(Vec<Library>& libraries, Address address) {
    Library* found = std::ranges::find_if(libraries, [&](const Library& library) {
        return library.start <= address && address < library.end;
    });
    return found == libraries.end() ? nullptr : found;
}

bool same(const Library& one, const Library& other) {
    return one.start == other.start && one.build_id == other.build_id &&
           one.path.view() == other.path.view();
}

} // namespace

bool Libraries::begin_list(uint64_t loads, uint64_t unloads) {
    any_unloaded_ = std::exchange(unloads_, unloads) != unloads && loads_ != 0;
    changed_ = std::exchange(loads_, loads) != loads || any_unloaded_;
    if (changed_) {
        before_.swap(now_);
        now_.clear();
    }
    return changed_;
}

void Libraries::add(Library library) {
    if (const Library* known = holder_of(before_, library.start); known && same(*known, library)) {
        library.described = known->described && !library.can_unload;
    }
    now_.push(library);
}

void Libraries::end_batch() {
    if (!std::exchange(changed_, false)) {
        return;
    }
    before_.clear();
    // An ambiguous address may have displaced a library on the client's side.
    for (Library& library : now_) {
        library.described = library.described && !library.can_unload;
    }
}

Libraries::Found Libraries::find(Address address) {
    Library* now = holder_of(now_, address);
    Library* before = holder_of(before_, address);
    if (now == nullptr) {
        return {before, before != nullptr, false};
    }
    return {now, false, before != nullptr && !same(*before, *now)};
}

} // namespace clrscope::agent
