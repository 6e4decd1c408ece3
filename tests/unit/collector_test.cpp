// The standalone collector's tables, against plain models.

#include "property.h"

#include "base/page_size.h"
#include "gc/check/history.h"
#include "gc/check/ring.h"
#include "gc/sweep/space.h"

#include <sys/mman.h>

#include <map>
#include <set>

namespace clrscope::test {
namespace {

using namespace gc;

// Only addresses: neither the marks nor a space touch the heap.
struct MarkedHeap {
    static constexpr Range kAddresses{0x7000'0000'0008, 0x7000'0020'0000};
    static constexpr size_t kTable = Marks::table_size(kHugePage);

    MarkedHeap() = default;
    MarkedHeap(const MarkedHeap&) = delete;
    MarkedHeap& operator=(const MarkedHeap&) = delete;
    ~MarkedHeap() { munmap(pointer_to(table), kTable); }

    void mark(Range object) {
        marks.mark(object.start, object.size());
        objects[object.start] = object.end;
    }

    Address table = map_table(kTable);
    Marks marks{table, kAddresses.start - kWord};
    std::map<Address, Address> objects;
};

size_t pick_size() {
    return kWord * pick(3, pick_flag() ? 12 : 300);
}

TEST(Marks, SearchesAgreeWithTheObjects) {
    for_all([] {
        MarkedHeap heap;
        Address end = MarkedHeap::kAddresses.start;
        for (size_t count = pick(0, 20); count != 0; --count) {
            const Address start = end + (pick_flag() ? 0 : pick_size());
            heap.mark({start, end = start + pick_size()});
        }
        const Address from = round_down(pick(MarkedHeap::kAddresses.start, end), kWord);
        const Range range{from, from + kWord * pick(0, 400)};
        Address covered = range.end;
        Address free = range.end;
        Address first = range.end;
        Address last = 0;
        for (Address word = range.end - kWord; word >= range.start; word -= kWord) {
            const auto after = heap.objects.upper_bound(word);
            const bool is_inside = after != heap.objects.begin() && word < std::prev(after)->second;
            ASSERT_EQ(heap.marks.is_covered(word), is_inside);
            (is_inside ? covered : free) = word;
            if (heap.objects.contains(word)) {
                first = word;
                last = std::max(last, word);
            }
        }
        EXPECT_EQ(heap.marks.next_covered(range), covered);
        EXPECT_EQ(heap.marks.next_free(range), free);
        EXPECT_EQ(heap.marks.next_start(range), first);
        EXPECT_EQ(heap.marks.last_start(range), last);
    });
}

// Returns those that are to survive.
std::vector<Range> take_some(Space& space, const MarkedHeap& heap) {
    std::map<Address, Address> in_use = heap.objects;
    std::vector<Range> survivors;
    for (size_t count = pick(0, 30); count != 0; --count) {
        const auto use = pick_flag() ? Space::Runs : Space::Objects;
        const size_t least = pick_size();
        const Range run = space.peek(use, least, least + kWord * pick(0, 100));
        space.take(use, run);
        const auto after = in_use.lower_bound(run.end);
        EXPECT_GE(run.size(), least);
        EXPECT_TRUE(after == in_use.begin() || std::prev(after)->second <= run.start);
        in_use[run.start] = run.end;
        if (pick_flag()) {
            survivors.push_back(pick_flag() ? Range{run.start, run.start + least}
                                            : Range{run.end - least, run.end});
        }
    }
    return survivors;
}

void expect_holes_between_objects(const Space& space, const MarkedHeap& heap) {
    std::map<Address, Address> holes;
    space.for_each_hole(
        [&](Range hole) { EXPECT_TRUE(holes.emplace(hole.start, hole.end).second); });
    std::map<Address, Address> expected;
    Address done = MarkedHeap::kAddresses.start;
    uint64_t marked = 0;
    for (const auto& [start, end] : heap.objects) {
        if (start - done >= Space::kSmallestHole) {
            expected[done] = start;
        }
        marked += end - start;
        done = end;
    }
    expected[done] = MarkedHeap::kAddresses.end;
    EXPECT_EQ(holes, expected);
    EXPECT_EQ(space.marked_bytes(), marked);
}

TEST(Space, NothingIsGivenTwiceOrLost) {
    for_all([] {
        MarkedHeap heap;
        Space space(MarkedHeap::kAddresses);
        for (size_t round = pick(1, 6); round != 0; --round) {
            std::vector<Range> survivors = take_some(space, heap);
            const bool is_full = pick(0, 2) == 0;
            if (is_full) {
                for (const auto& [start, end] : std::exchange(heap.objects, {})) {
                    if (pick_flag()) {
                        survivors.push_back({start, end});
                    }
                }
                heap.marks.clear(MarkedHeap::kAddresses.outer(kHugePage));
            }
            std::ranges::for_each(survivors, [&](Range object) { heap.mark(object); });
            space.sweep(heap.marks, is_full);
            space.tolerate_waste(pick(0, 2000));
            expect_holes_between_objects(space, heap);
        }
    });
}

// The kernel tells, where a read would fault.
bool is_open(Address page) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    const bool can_be_read = write(ends[1], pointer_to(page), 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return can_be_read;
}

TEST(Ring, OnlyWhatIsKeptStaysOpen) {
    for_all([] {
        constexpr size_t kPages = 40;
        const Range addresses = reserve(kPages * page_size());
        Ring ring(addresses);
        std::set<Address> open;
        for (size_t round = pick(1, 8); round != 0; --round) {
            for (size_t count = pick(1, 4); count != 0; --count) {
                const Range room = ring.open(pick(1, 5 * page_size()), page_size());
                for (Address page = room.start; page < room.end; page += page_size()) {
                    ASSERT_TRUE(addresses.contains(page) && open.insert(page).second);
                    ASSERT_EQ(std::exchange(at(page), page), 0U);
                }
            }
            std::erase_if(open, [](Address) { return pick(0, 3) != 0; });
            Vec<Range> kept;
            std::ranges::for_each(
                open, [&](Address page) { append_joined(kept, {page, page + page_size()}); });
            EXPECT_EQ(ring.close_all_but(kept), 0U);
            for (Address page = addresses.start; page < addresses.end; page += page_size()) {
                ASSERT_EQ(is_open(page), open.contains(page));
                ASSERT_TRUE(!open.contains(page) || at(page) == page);
            }
        }
        munmap(pointer_to(addresses.start), addresses.size());
    });
}

TEST(Ring, GoesRoundBeforeItUsesAnAddressAgain) {
    const Range addresses = reserve(4 * page_size());
    Ring ring(addresses);
    for (size_t step = 0; step < 9; ++step) {
        EXPECT_EQ(ring.open(page_size(), page_size()).start,
                  addresses.start + step % 4 * page_size());
        ring.close_all_but({});
    }
    EXPECT_EQ(ring.laps(), 2U);
    EXPECT_TRUE(ring.open(5 * page_size(), page_size()).empty());
}

TEST(History, FindsTheNewestObjectAtAnAddress) {
    for_all([] {
        History history(kMiB);
        const Address wanted = pick(0x1000, 0x4000);
        wire::gc::Sighting expected;
        for (size_t left = pick(1, 5); left != 0; --left) {
            for (Address object = 0x1000 + pick_size(); object < 0x3000; object += pick_size()) {
                const wire::gc::Sighting own{object, pick(16, 3000), kWord * pick(1, 1ULL << 44U),
                                             left};
                history.add(object, own.size, own.type, pick<History::Kind>(0, 2));
                expected = wanted - object < own.size ? own : expected;
                object += own.size;
            }
            history.end_collection();
        }
        const wire::gc::Sighting found = history.find(wanted);
        EXPECT_EQ(
            std::tie(found.address, found.size, found.type, found.collections_ago),
            std::tie(expected.address, expected.size, expected.type, expected.collections_ago));
    });
}

TEST(History, RemembersBuffersLongest) {
    History history(16 * kKiB);
    for (Address start = kMiB; start <= 100 * kMiB; start += kMiB) {
        history.add(start, 100, 0x100, History::Buffer);
        for (Address object = start + 200; object < start + 20'000; object += 24) {
            history.add(object, 16, 0x200, History::Any);
        }
        history.end_collection();
    }
    EXPECT_EQ(history.find(kMiB + 200).type, 0U);
    EXPECT_EQ(history.find(100 * kMiB + 200).type, 0x200U);
    EXPECT_EQ(history.find(kMiB + 99).collections_ago, 100U);
}

} // namespace
} // namespace clrscope::test
