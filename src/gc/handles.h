#pragma once

#include "base/sync.h"
#include "gc/runtime.h"

namespace clrscope::gc {

using abi::HandleKind;

// The runtime knows a handle as the address of its first word.
struct Handle {
    static constexpr auto kFree = static_cast<HandleKind>(255);

    Address object;
    Address extra; // of a free one, the next free one
    HandleKind kind;
};

// It keeps its object alive, and lets it move.
inline bool is_strong(const Handle& handle, const Runtime& runtime) {
    return handle.kind == HandleKind::Strong || handle.kind == HandleKind::Sized ||
           (handle.kind == HandleKind::Counted &&
            runtime.call<bool>(abi::Call::IsCountedAlive, handle.object));
}

class Handles {
public:
    // Null if there is no memory.
    Handle* create(Address object, HandleKind kind, Address extra);
    void destroy(Handle& handle);
    // After each store, since a young collection skips handles that cannot refer to young objects.
    static void touch(Handle& handle);
    bool holds(const Handle* handle);
    size_t count() const { return count_; }

    // Those that are not null. A thread outside managed code may free one at any time, so `visit`
    // is called under a lock.
    template <class Visit> void for_each(bool touched_only, const Visit& visit) {
        const Lock lock(mutex_);
        for (Page* page : pages_) {
            if (touched_only && !page->is_touched) {
                continue;
            }
            for (Handle& handle : page->handles) {
                if (handle.object != 0) {
                    visit(handle);
                }
            }
        }
    }

    // At the end of a collection, when every object is old.
    void forget_touches();

private:
    struct alignas(kSmallestPage) Page {
        std::array<Handle, (kSmallestPage - kWord) / sizeof(Handle)> handles;
        std::atomic<bool> is_touched;
    };

    bool add_page();

    Mutex mutex_;
    Vec<Page*> pages_;
    Range spare_; // for more pages
    Handle* free_ = nullptr;
    size_t count_ = 0;
};

} // namespace clrscope::gc
