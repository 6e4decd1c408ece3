#include "gc/handles.h"

#include "base/page_size.h"

namespace clrscope::gc {

bool Handles::add_page() {
    if (spare_.empty()) {
        spare_ = reserve(kHugePage);
    }
    const Range room{spare_.start, spare_.start + kSmallestPage};
    if (spare_.empty() || !open_pages(room.outer(page_size())) ||
        !pages_.push(pointer_to<Page>(room.start))) {
        return false;
    }
    spare_.start = room.end;
    auto& handles = at<Page>(room.start).handles;
    for (size_t index = handles.size(); index-- != 0;) {
        handles[index] = {0, address_of(std::exchange(free_, &handles[index])), Handle::kFree};
    }
    return true;
}

Handle* Handles::create(Address object, HandleKind kind, Address extra) {
    const Lock lock(mutex_);
    if (free_ == nullptr && !add_page()) {
        return nullptr;
    }
    Handle* handle = std::exchange(free_, pointer_to<Handle>(free_->extra));
    *handle = {object, extra, kind};
    touch(*handle);
    ++count_;
    return handle;
}

void Handles::destroy(Handle& handle) {
    const Lock lock(mutex_);
    // A program that frees a GCHandle twice must not get it twice.
    if (handle.kind != Handle::kFree) {
        handle = {0, address_of(std::exchange(free_, &handle)), Handle::kFree};
        --count_;
    }
}

void Handles::touch(Handle& handle) {
    at<Page>(round_down(address_of(&handle), kSmallestPage))
        .is_touched.store(true, std::memory_order_relaxed);
}

bool Handles::holds(const Handle* handle) {
    const Lock lock(mutex_);
    const Page* page = pointer_to<Page>(round_down(address_of(handle), kSmallestPage));
    return std::ranges::find(pages_, page) != pages_.end();
}

void Handles::forget_touches() {
    const Lock lock(mutex_);
    for (Page* page : pages_) {
        page->is_touched.store(false, std::memory_order_relaxed);
    }
}

} // namespace clrscope::gc
