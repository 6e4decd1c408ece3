#include "heap/reachable.h"

#include "support/progress_line.h"

namespace clrscope::heap {

ObjectSet find_reachable(const Heap& heap, const std::vector<ObjectId>& cut) {
    ProgressLine progress("finding what is alive", heap.count());
    ObjectSet reached(heap.count());
    for (const ObjectId object : cut) {
        reached.add(object);
    }
    os::Column<ObjectId> queue;
    for (const Root& root : heap.roots) {
        if (reached.add(root.object)) {
            queue.push(root.object);
        }
    }
    // Breadth first, so that the processor can wait for several objects at once.
    for (size_t next = 0; next < queue.size(); ++next) {
        for (const ObjectId target : heap.edges(queue[next])) {
            if (target != kNoObject && reached.add(target)) {
                queue.push(target);
            }
        }
        progress.tick();
    }
    return reached;
}

} // namespace clrscope::heap
