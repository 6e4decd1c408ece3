#pragma once

#include "agent/signal/context_reader.h"

namespace clrscope::agent {

// Finds one object on the stack of a thread that is in an event. It looks first at the depths at
// which that has lately been, since few kinds of call lead to one event.
class UsualDepths {
public:
    // Calls `is_it(object, shape)` until that is true, and returns whether it was.
    template <class IsIt>
    bool find(ContextReader& reader, const unwind::StackView& stack, const IsIt& is_it) {
        constexpr size_t kBatch = 16;
        ObjectReader& objects = reader.objects();
        std::array<Address, kDepths> usual{};
        for (size_t index = 0; index < kDepths; ++index) {
            Address word = 0;
            stack.read(stack.low() + depths_[index].load(std::memory_order_relaxed), word);
            usual[index] = objects.is_in_heap(word) ? word : 0;
        }
        objects.window().expect(usual);
        if (std::ranges::any_of(usual, [&](Address object) {
                return object != 0 && is_it(object, objects.shape_of(object));
            })) {
            return true;
        }
        bool is_found = false;
        const Address stop =
            reader.search({}, stack, kBatch, [&](Address, Address object, const Shape& shape) {
                return !(is_found = is_it(object, shape));
            });
        if (is_found) {
            depths_[turn_++ % kDepths] = elapsed(stack.low(), stop);
        }
        return is_found;
    }

private:
    static constexpr size_t kDepths = 4;

    std::array<std::atomic<size_t>, kDepths> depths_{};
    std::atomic<size_t> turn_{0};
};

} // namespace clrscope::agent
