#pragma once

#include "heap/dominators.h"
#include "heap/holders.h"
#include "heap/reachable.h"
#include "heap/referrers.h"

namespace clrscope::heap {

// A heap, and what follows from its graph. Each part is worked out when it is first asked for.
class Analysis {
public:
    explicit Analysis(Heap heap) : heap_(std::move(heap)) {}
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;

    const Heap& heap() const { return heap_; }

    const ObjectSet& reachable() {
        return reachable_ ? *reachable_ : reachable_.emplace(find_reachable(heap_));
    }
    const Dominators& dominators() {
        return dominators_ ? *dominators_ : dominators_.emplace(find_dominators(heap_));
    }
    const Holders& holders() { return holders_ ? *holders_ : holders_.emplace(heap_); }
    const Referrers& referrers() { return referrers_ ? *referrers_ : referrers_.emplace(heap_); }

private:
    Heap heap_;
    std::optional<ObjectSet> reachable_;
    std::optional<Dominators> dominators_;
    std::optional<Holders> holders_;
    std::optional<Referrers> referrers_;
};

} // namespace clrscope::heap
