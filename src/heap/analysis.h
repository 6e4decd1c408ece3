#pragma once

#include "heap/dominators.h"
#include "heap/holders.h"
#include "heap/reachable.h"
#include "heap/referrers.h"
#include "support/lazy.h"

namespace clrscope::heap {

// A heap, and what follows from its graph. Each part is worked out when it is first asked for, by
// whichever thread does.
class Analysis {
public:
    explicit Analysis(Heap heap);

    const Heap& heap() const { return heap_; }

    const ObjectSet& reachable() {
        return reachable_.get([&] { return find_reachable(heap_); });
    }
    const Dominators& dominators() {
        return dominators_.get([&] { return find_dominators(heap_); });
    }
    const Holders& holders() {
        return holders_.get([&] { return Holders(heap_); });
    }
    const Referrers& referrers() {
        return referrers_.get([&] { return Referrers(heap_); });
    }

private:
    Heap heap_;
    Lazy<ObjectSet> reachable_;
    Lazy<Dominators> dominators_;
    Lazy<Holders> holders_;
    Lazy<Referrers> referrers_;
};

} // namespace clrscope::heap
