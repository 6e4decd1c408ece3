// From a task to the one that awaits it, through the wrappers of the class library.

#include "agent/signal/object_reader.h"
#include "clr/bcl/tasks.h"

namespace clrscope::agent {
namespace {

using wire::Link;

// An awaiter that has given up leaves a gap in the list.
Address sole_item(ObjectReader& objects, Address list, const Shape& shape, uint16_t& end) {
    constexpr size_t kLongest = 64;
    const Address items = objects.at(list, shape.own);
    const size_t length = objects.at<uint32_t>(items, clr::layout::kLength);
    Address found = 0;
    for (size_t index = 0; index < std::min(length, kLongest); ++index) {
        const Address item = objects.at(items, clr::layout::kItems + index * sizeof(Address));
        if (item != 0 && std::exchange(found, item) != 0) {
            end = Link::kSeveral;
            return 0;
        }
    }
    end = found == 0 && length <= kLongest ? Link::kNobody : end;
    return length <= kLongest ? found : 0;
}

Address unwrap(ObjectReader& objects, Address continuation, uint16_t& end) {
    constexpr size_t kDeepestWrapping = 8;
    end = continuation == 0 ? Link::kNobody : Link::kLost;
    for (size_t depth = 0; continuation != 0 && depth < kDeepestWrapping; ++depth) {
        // The methods of a chain are mostly suspended one after the other.
        objects.window().expect_run(objects.is_in_heap(continuation) ? continuation : 0);
        const Shape& shape = objects.shape_of(continuation);
        if (shape.role == Role::Task || shape.role == Role::PooledBox) {
            return continuation;
        }
        const auto* way = std::ranges::find(bcl::kWaysToAwaiter, shape.role, bcl::role_of);
        end = shape.role == Role::Event ? Link::kBlocked : end;
        continuation = shape.role == Role::List ? sole_item(objects, continuation, shape, end)
                       : way != bcl::kWaysToAwaiter.end() ? objects.field(continuation, *way)
                                                          : 0;
    }
    return 0;
}

} // namespace

Address awaiter_of(ObjectReader& objects, Address object, const Shape& shape, uint16_t& end) {
    end = Link::kLost;
    if (shape.role == Role::LoopState || shape.loop != 0) {
        const Address state =
            shape.loop != 0 ? objects.at(objects.machine_of(object, shape), shape.loop) : object;
        return objects.as(Role::Task, objects.field(state, Field::SourceTask));
    }
    if (shape.role == Role::FileJob) {
        const Address source = objects.place_of(object, Field::FileJobSource);
        return unwrap(objects, objects.at(source, bcl::kSourceAwaiterOffset), end);
    }
    if (shape.consumer != 0) {
        return unwrap(objects, objects.at(objects.at(object, shape.machine), shape.consumer), end);
    }
    if (shape.role == Role::PooledBox) {
        return unwrap(objects, objects.at(object, shape.own), end);
    }
    // A task that has ended has let go of its awaiters.
    const Address continuation = objects.field(object, Field::TaskContinuation);
    return (objects.field<uint32_t>(object, Field::TaskFlags) & bcl::kTaskEnded) == 0
               ? unwrap(objects, continuation, end)
               : 0;
}

} // namespace clrscope::agent
