#include "gc/verify.h"

#include "gc/link.h"

namespace clrscope::gc {
namespace {

struct Verifier {
    Heap* heap;
    FrozenSegments* frozen;

    // `holder` is zero for a handle.
    void check(const Address& slot, Address holder) const {
        if (slot == 0 || heap->is_sound(slot) || frozen->holds(slot)) {
            return;
        }
        Message message{.news = News::BadReference, .address = address_of(&slot), .value = slot};
        if (holder != 0) {
            message.object = {holder, exact_size_of(holder), at(holder)};
        }
        report_and_abort(message);
    }
};

} // namespace

void verify(Heap& heap, Handles& handles, FrozenSegments& frozen) {
    Verifier verifier{&heap, &frozen};
    heap.for_each_object(
        [](Address object, void* own) {
            for_each_reference(object, size_of(object), [&](const Address& slot) {
                static_cast<Verifier*>(own)->check(slot, object);
            });
            return true;
        },
        &verifier);
    handles.for_each(false, [&](const Handle& handle) { verifier.check(handle.object, 0); });
}

} // namespace clrscope::gc
