#include "heap/dominators.h"

#include "heap/reachable.h"
#include "support/progress_line.h"

#include <deque>
#include <ranges>

namespace clrscope::heap {
namespace {

// An object's place in depth-first order. Zero stands above all roots, and in a list for its end.
using Number = uint32_t;

// A large subtree of the depth-first tree whose top has its lowest semidominator. A search for the
// lowest one on a path can then start at that top, in place of anywhere below it. In a densely
// linked heap that spares nearly all steps, each of which would miss the cache.
class Shortcut {
public:
    Number leads_from(Number start) const { return start - top_ < size_ ? top_ : start; }

    // For each object in turn, from the highest number down.
    void add(Number at, Number parent, Number semi) {
        Children all{parent, at + 1, semi};
        if (!waiting_.empty() && waiting_.back().parent == at) {
            all = {parent, waiting_.back().end, std::min(semi, waiting_.back().lowest)};
            waiting_.pop_back();
        }
        if (const uint64_t size = all.end - at; all.lowest == semi && size * size >= size_) {
            top_ = at;
            size_ = static_cast<Number>(size);
        }
        if (!waiting_.empty() && waiting_.back().parent == parent) {
            waiting_.back().lowest = std::min(waiting_.back().lowest, all.lowest);
        } else {
            waiting_.push_back(all);
        }
    }

private:
    // The subtrees that have been added below one object that has not.
    struct Children {
        Number parent;
        Number end;
        Number lowest;
    };

    Number top_ = 0;
    Number size_ = 0;
    std::deque<Children> waiting_;
};

// Lengauer and Tarjan's algorithm with path compression. Semi-NCA is a little faster, but
// quadratic where the end of a long chain shares many objects with another root.
class Search {
public:
    explicit Search(const Heap& heap)
        : heap_(&heap), progress_("finding dominators", uint64_t{heap.count()} * kPasses) {}

    Dominators run() {
        {
            os::Column<Number> numbers(heap_->count());
            number_objects(numbers);
            list_predecessors(numbers);
        }
        find_semidominators();
        for (Number at = 1; at < objects_.size(); ++at) {
            if (dominator_[at] != semi_[at]) {
                dominator_[at] = dominator_[dominator_[at]];
            }
        }
        parent_ = {};
        semi_ = {};
        label_ = {};
        predecessors_ = {};
        return by_object();
    }

private:
    static constexpr uint64_t kPasses = 4;
    // In a dense graph each edge leads out of the cache. What is this many edges ahead is fetched.
    static constexpr uint32_t kAhead = 16;

    template <class T> static void fetch(const os::Column<T>& column, size_t index) {
        __builtin_prefetch(column.begin() + (index < column.size() ? index : 0));
    }

    void number_objects(os::Column<Number>& numbers) {
        // It stays in the cache, where `numbers` does not.
        ObjectSet entered(heap_->count());
        // Meanwhile `semi_` holds the edge at which to go on, so the search needs no stack.
        const auto enter = [&](ObjectId object, Number parent) {
            const auto number = static_cast<Number>(objects_.size());
            numbers[object] = number;
            objects_.push(object);
            parent_.push(parent);
            semi_.push(heap_->first_edges[object]);
            for (const ObjectId target : heap_->edges(object) | std::views::take(kAhead)) {
                fetch(heap_->first_edges, target);
            }
            progress_.tick();
            return number;
        };
        const auto leave = [&](Number at) {
            const Number parent = parent_[at];
            if (parent > kAhead) {
                fetch(heap_->first_edges, objects_[parent - kAhead] + 1);
                fetch(heap_->targets, semi_[parent - kAhead]);
            }
            return parent;
        };
        objects_.push(kNoObject);
        parent_.push(0);
        semi_.push(0);
        for (const Root& root : heap_->roots) {
            for (Number at = entered.add(root.object) ? enter(root.object, 0) : 0; at != 0;) {
                const EdgeId end = heap_->first_edges[objects_[at] + 1];
                EdgeId edge = semi_[at];
                while (edge < end &&
                       (heap_->targets[edge] == kNoObject || !entered.add(heap_->targets[edge]))) {
                    ++edge;
                }
                semi_[at] = edge + 1;
                at = edge < end ? enter(heap_->targets[edge], at) : leave(at);
            }
        }
    }

    // Calls `expect(from, to)` for many edges, and then `visit(from, to)` for the same.
    template <class Expect, class Visit>
    void for_each_edge(const os::Column<Number>& numbers, const Expect& expect,
                       const Visit& visit) {
        constexpr size_t kBatch = 256;
        std::array<std::pair<Number, Number>, kBatch> batch;
        size_t count = 0;
        const auto flush = [&] {
            const auto edges = std::span(batch).first(std::exchange(count, 0));
            for (auto& [from, to] : edges) {
                expect(from, to = numbers[to]);
            }
            for (const auto& [from, to] : edges) {
                visit(from, to);
            }
        };
        for (ObjectId object = 0; object < heap_->count(); ++object) {
            progress_.tick();
            if (const Number from = numbers[object]; from != 0) {
                for (const ObjectId target : heap_->edges(object)) {
                    fetch(numbers, target);
                    batch[count] = {from, target};
                    count += target != kNoObject ? 1 : 0;
                    if (count == kBatch) {
                        flush();
                    }
                }
            }
        }
        flush();
    }

    // An edge from a lower number is itself a candidate for the semidominator, and is not kept.
    // Until an object's turn, `label_` holds the start of its list.
    void list_predecessors(const os::Column<Number>& numbers) {
        std::ranges::copy(parent_, semi_.begin());
        for (const Root& root : heap_->roots) {
            semi_[numbers[root.object]] = 0;
        }
        label_ = os::Column<Number>(objects_.size());
        const auto expect = [&](Number from, Number to) { fetch(from > to ? label_ : semi_, to); };
        for_each_edge(numbers, expect, [&](Number from, Number to) {
            Number& value = (from > to ? label_ : semi_)[to];
            value = from > to ? value + 1 : std::min(value, from);
        });
        uint32_t total = 0;
        for (uint32_t& count : label_) {
            count = total += count;
        }
        predecessors_ = os::Column<Number>(total);
        for_each_edge(
            numbers, [&](Number from, Number to) { fetch(label_, from > to ? to : 0); },
            [&](Number from, Number to) {
                if (from > to) {
                    predecessors_[--label_[to]] = from;
                }
            });
    }

    // On the way from `start` up to a number of at most `top`, the one with the lowest semi.
    Number lowest_on_path(Number start, Number top) {
        start = shortcut_.leads_from(start);
        Number below = 0;
        Number at = start;
        // The links are turned round on the way up, to find the way down.
        while (parent_[at] > top) {
            below = std::exchange(at, std::exchange(parent_[at], below));
        }
        while (below != 0) {
            const Number next = std::exchange(parent_[below], parent_[at]);
            if (semi_[label_[at]] < semi_[label_[below]]) {
                label_[below] = label_[at];
            }
            at = std::exchange(below, next);
        }
        return label_[start];
    }

    // Until an object's turn, `dominator_` holds the first of those whose semidominator it is, and
    // then the next in the list that it has joined.
    void find_semidominators() {
        dominator_ = os::Column<Number>(objects_.size());
        auto end = static_cast<uint32_t>(predecessors_.size());
        for (auto at = static_cast<Number>(objects_.size() - 1); at > 0; --at) {
            for (Number waiting = dominator_[at]; waiting != 0;) {
                const Number lowest = lowest_on_path(waiting, at);
                waiting = std::exchange(dominator_[waiting], semi_[lowest] < at ? lowest : at);
            }
            const uint32_t first = std::exchange(label_[at], at);
            for (uint32_t index = std::max(first, kAhead); index < end; ++index) {
                const Number start = shortcut_.leads_from(predecessors_[index - kAhead]);
                fetch(parent_, start);
                fetch(label_, start);
            }
            for (uint32_t index = first; index < end && semi_[at] != 0; ++index) {
                semi_[at] = std::min(semi_[at], semi_[lowest_on_path(predecessors_[index], at)]);
            }
            end = first;
            const Number semi = semi_[at];
            shortcut_.add(at, parent_[at], semi);
            dominator_[at] =
                semi == parent_[at] || semi == 0 ? semi : std::exchange(dominator_[semi], at);
            progress_.tick();
        }
    }

    Dominators by_object() {
        Dominators result{{}, os::Column<ObjectId>(heap_->count(), kNoObject), {}};
        for (Number at = 1; at < objects_.size(); ++at) {
            result.dominator[objects_[at]] = objects_[dominator_[at]];
        }
        dominator_ = {};
        result.retained = os::Column<uint64_t>(heap_->count());
        for (size_t at = objects_.size() - 1; at > 0; --at) {
            const ObjectId object = objects_[at];
            result.retained[object] += heap_->size(object);
            if (const ObjectId above = result.dominator[object]; above != kNoObject) {
                result.retained[above] += result.retained[object];
            }
        }
        std::shift_left(objects_.begin(), objects_.end(), 1);
        objects_.resize(objects_.size() - 1);
        result.order = std::move(objects_);
        return result;
    }

    const Heap* heap_;
    ProgressLine progress_;
    Shortcut shortcut_;
    // All by number.
    os::Column<ObjectId> objects_;
    os::Column<Number> parent_;
    os::Column<Number> semi_;
    os::Column<Number> label_;
    os::Column<Number> dominator_;
    os::Column<Number> predecessors_;
};

} // namespace

Dominators find_dominators(const Heap& heap) {
    return Search(heap).run();
}

std::vector<uint64_t> retained_by_group(const Heap& heap, const Dominators& dominators,
                                        const std::vector<uint32_t>& group_of_type) {
    // The objects are laid out so that each is followed by all that it retains.
    os::Column<uint32_t> ends(heap.count());
    for (size_t at = dominators.order.size(); at-- > 0;) {
        const ObjectId object = dominators.order[at];
        ++ends[object];
        if (const ObjectId above = dominators.dominator[object]; above != kNoObject) {
            ends[above] += ends[object];
        }
    }
    os::Column<ObjectId> laid_out(dominators.order.size());
    uint32_t top_end = 0;
    for (const ObjectId object : dominators.order) {
        const ObjectId above = dominators.dominator[object];
        uint32_t& next_place = above == kNoObject ? top_end : ends[above];
        laid_out[next_place] = object;
        next_place += std::exchange(ends[object], next_place + 1);
    }
    std::vector<uint64_t> totals(group_of_type.size());
    std::vector<uint32_t> counted_to(group_of_type.size());
    for (uint32_t place = 0; place < laid_out.size(); ++place) {
        const ObjectId object = laid_out[place];
        if (const uint32_t group = group_of_type[heap.type_id(object)];
            place >= counted_to[group]) {
            totals[group] += dominators.retained[object];
            counted_to[group] = ends[object];
        }
    }
    return totals;
}

} // namespace clrscope::heap
