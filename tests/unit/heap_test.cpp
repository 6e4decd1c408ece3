#include "clr/names.h"
#include "heap/growth.h"
#include "heap/paths.h"
#include "heap/retainers.h"
#include "heap/values.h"
#include "heap_fixtures.h"
#include "support/text.h"
#include "symbols/reflection_names.h"

#include "heap/choice.h"
#include <map>
#include <set>

namespace clrscope::heap {
namespace {

using test::for_all;
using test::random_heap;
using Objects = std::set<ObjectId>;

Objects reached_without(const Heap& heap, ObjectId gone) {
    Objects reached;
    std::vector<ObjectId> pending;
    std::ranges::transform(heap.roots, std::back_inserter(pending), &Root::object);
    while (!pending.empty()) {
        const ObjectId object = pending.back();
        pending.pop_back();
        if (object != kNoObject && object != gone && reached.insert(object).second) {
            std::ranges::copy(heap.edges(object), std::back_inserter(pending));
        }
    }
    return reached;
}

// By the definition: what is lost when the object is.
Objects retained_by(const Heap& heap, ObjectId object) {
    Objects lost = reached_without(heap, kNoObject);
    for (const ObjectId kept : reached_without(heap, object)) {
        lost.erase(kept);
    }
    return lost;
}

uint64_t bytes_in(const Heap& heap, const Objects& objects) {
    uint64_t bytes = 0;
    for (const ObjectId object : objects) {
        bytes += heap.size(object);
    }
    return bytes;
}

void check_dominators(Analysis& analysis) {
    const Heap& heap = analysis.heap();
    std::vector<Objects> retained;
    std::map<std::string, Objects> by_name;
    for (ObjectId object = 0; object < heap.count(); ++object) {
        retained.push_back(retained_by(heap, object));
        by_name[heap.type(object).name].insert(retained.back().begin(), retained.back().end());
    }
    for (ObjectId object = 0; object < heap.count(); ++object) {
        ObjectId nearest = kNoObject;
        for (ObjectId other = 0; other < heap.count(); ++other) {
            if (other != object && retained[other].contains(object) &&
                (nearest == kNoObject || retained[other].size() < retained[nearest].size())) {
                nearest = other;
            }
        }
        ASSERT_EQ(analysis.dominators().dominator[object], nearest) << object;
        ASSERT_EQ(analysis.dominators().retained[object], bytes_in(heap, retained[object]));
        ASSERT_EQ(analysis.reachable().has(object), !retained[object].empty());
    }
    for (const TypeTotal& row : total_by_type(analysis, false, true).types) {
        ASSERT_EQ(row.retained, bytes_in(heap, by_name[row.name])) << row.name;
    }
}

TEST(Dominators, EqualTheDefinition) {
    for_all([] {
        for (int round = 0; round < 5; ++round) {
            Analysis analysis(random_heap());
            check_dominators(analysis);
        }
    });
}

// It overflows the stack of a recursive search, and takes Semi-NCA a quadratic time.
TEST(Dominators, ALongChainThatSharesManyObjectsWithARoot) {
    constexpr ObjectId kLength = 300'000;
    constexpr ObjectId kOther = 2 * kLength;
    Heap heap;
    heap.types.push_back({"Any", 0x100, Shape::Plain, 24, 0, false, {}, {}});
    heap.tags = os::Column<uint32_t>(kOther + 1, make_tag(kFirstRealType, 0));
    for (ObjectId object = 0; object <= kOther; ++object) {
        heap.positions.push(3 * (object + 1));
        heap.first_edges.push(static_cast<EdgeId>(heap.targets.size()));
        if (object + 1 < kLength) {
            heap.targets.push(object + 1);
        } else if (object + 1 == kLength || object == kOther) {
            for (ObjectId shared = kLength; shared < kOther; ++shared) {
                heap.targets.push(shared);
            }
        }
    }
    heap.first_edges.push(static_cast<EdgeId>(heap.targets.size()));
    heap.roots = {{0}, {kOther}};
    const Dominators found = find_dominators(heap);
    EXPECT_EQ(found.retained[0], kLength * 24);
    EXPECT_EQ(found.retained[kOther], 24);
    EXPECT_EQ(found.dominator[kLength + 7], kNoObject);
}

TEST(Heap, EveryAddressLeadsToItsObject) {
    for_all([] {
        const Heap heap = random_heap();
        for (ObjectId object = 0; object < heap.count(); ++object) {
            const Address start = heap.address(object);
            EXPECT_EQ(heap.object_at(start), heap.is_filler(object) ? kNoObject : object);
            EXPECT_EQ(heap.object_at(start + kWord), kNoObject);
            EXPECT_EQ(heap.object_around(start + heap.extent(object) - 1), object);
        }
        for (const Region& region : heap.regions) {
            EXPECT_EQ(heap.object_around(region.start - 1), kNoObject);
            EXPECT_EQ(heap.object_around(region.end), kNoObject);
        }
    });
}

TEST(Paths, EveryLiveObjectHasOneAndNoOtherHas) {
    for_all([] {
        Analysis analysis(random_heap());
        const Heap& heap = analysis.heap();
        for (ObjectId object = 0; object < heap.count(); ++object) {
            const auto paths = paths_to_object(analysis, object, 10);
            ASSERT_EQ(!paths.empty(), analysis.reachable().has(object));
            ASSERT_EQ(!paths.empty(), analysis.holders().node_of(object) != Holders::kNoNode);
            for (const Path& path : paths) {
                EXPECT_EQ(path.steps.front().object, path.root.object);
                EXPECT_EQ(path.steps.back().object, object);
                for (size_t at = 1; at < path.steps.size(); ++at) {
                    EXPECT_TRUE(path.steps[at].repeats > 1 ||
                                std::ranges::count(heap.edges(path.steps[at - 1].object),
                                                   path.steps[at].object) != 0);
                }
            }
        }
    });
}

TEST(Paths, MergedOnesAndTheTreeOfRetainersAddUpToWhatIsAlive) {
    for_all([] {
        Analysis analysis(random_heap());
        const Totals totals = total_by_type(analysis, true, false);
        const TypePaths all =
            paths_to_types(analysis, types_named(analysis.heap().types, "*"), 999);
        Amount merged;
        for (const Path& path : all.paths) {
            merged.add({path.count, path.bytes});
        }
        uint64_t retained = 0;
        for (const Retainer& top : find_retainers(analysis, kNoObject, 999)) {
            retained += top.retained;
        }
        EXPECT_EQ(merged.count, totals.counted.count);
        EXPECT_EQ(merged.bytes, totals.counted.bytes);
        EXPECT_EQ(retained, totals.counted.bytes);
        EXPECT_EQ(all.dead, totals.dead.count);
    });
}

TEST(Paths, TheRootOfAMergedOneLeadsToItsExample) {
    for_all([] {
        Heap made = random_heap();
        // One thread-static field, of several threads.
        for (uint32_t thread = 0; Root & root : made.roots) {
            root = {root.object, RootKind::ThreadStatic, false, false, ++thread};
        }
        Analysis analysis(std::move(made));
        const Heap& heap = analysis.heap();
        for (Holders::NodeId node = 0; node < analysis.holders().nodes().size(); ++node) {
            const Path path = merged_path(heap, analysis.holders(), node);
            Objects reached{path.root.object};
            for (size_t round = 0; round < heap.count(); ++round) {
                for (const ObjectId object : Objects(reached)) {
                    for (EdgeId edge = heap.first_edges[object];
                         edge < heap.first_edges[object + 1]; ++edge) {
                        reached.insert(heap.targets[edge] != kNoObject ? heap.targets[edge]
                                                                       : object);
                    }
                }
            }
            EXPECT_TRUE(reached.contains(path.steps.back().object));
        }
    });
}

TEST(Paths, ARetainerRetainsAllObjectsOfItsPathAndOtherPathsAreReal) {
    for_all([] {
        Analysis analysis(random_heap());
        const Heap& heap = analysis.heap();
        const Holders& holders = analysis.holders();
        for (Holders::NodeId node = 0; node < holders.nodes().size(); ++node) {
            Path path = merged_path(heap, holders, node);
            add_ownership(analysis, node, true, path);
            const Objects retained =
                path.retainer != kNoObject ? retained_by(heap, path.retainer) : Objects();
            for (ObjectId object = 0; path.retainer != kNoObject && object < heap.count();
                 ++object) {
                EXPECT_TRUE(holders.node_of(object) != node || retained.contains(object));
            }
            uint64_t on_others = 0;
            for (const Path& other : path.others) {
                on_others += other.count;
                EXPECT_EQ(heap.type_id(other.steps.back().object), holders.nodes()[node].type);
            }
            EXPECT_LE(on_others, path.shared.value_or(0));
            EXPECT_LE(path.shared.value_or(0), path.count);
        }
    });
}

TEST(Values, AReferenceIsThatOfTheGraphAndAnyObjectCanBeDescribed) {
    for_all([] {
        const Heap heap = random_heap();
        HeapValues values(heap);
        for (ObjectId object = 0; object < heap.count(); ++object) {
            if (heap.is_filler(object)) {
                continue;
            }
            const ObjectId next = heap.follow(object, "Next");
            EXPECT_EQ(follow_path(values[object], "Next").place.address(),
                      !values[object].has("Next") ? heap.address(object)
                      : next == kNoObject         ? 0
                                                  : heap.address(next));
            EXPECT_EQ(describe("", values[object], {9, 9}).type, heap.type(object).name);
        }
    });
}

TEST(Retainers, EachRetainsItsOwnBytesAndItsChildren) {
    for_all([] {
        Analysis analysis(random_heap());
        const RetainerTree tree(analysis, kNoObject, UINT32_MAX);
        for (uint32_t id = 0; id < tree.size(); ++id) {
            const Retainer node = tree.describe(id, 0, SIZE_MAX, 1);
            uint64_t parts = node.bytes;
            for (const Retainer& child : node.children) {
                EXPECT_EQ(tree.parent_of(child.id), id);
                parts += child.retained;
            }
            EXPECT_EQ(parts, node.retained);
        }
    });
}

TEST(Growth, IsNothingFromItselfAndAddsUpFromAnother) {
    for_all([] {
        Analysis before(random_heap());
        Analysis after(random_heap());
        const Growth none = compare(make_baseline(before), before);
        EXPECT_TRUE(none.types.empty() && none.paths.empty());
        const Growth growth = compare(make_baseline(before), after);
        int64_t bytes = 0;
        for (const TypeChange& row : growth.types) {
            bytes += row.change.bytes();
        }
        EXPECT_EQ(bytes, growth.total.bytes());
    });
}

TEST(Types, AreNamedByTheirEndOrAPattern) {
    std::vector<Type> types = filler_types();
    for (const char* name : {"Order", "Shop.Order", "Shop.Reorder", "Shop.Order[]", "System.Byte[]",
                             "Lib.List<Shop.Order>", "Lib.List<int>.Node"}) {
        types.emplace_back().name = name;
    }
    const auto named = [&](std::string_view pattern) {
        std::string marks;
        for (const bool is_named : types_named(types, pattern)) {
            marks += is_named ? 'x' : '.';
        }
        return marks.substr(kFirstRealType);
    };
    EXPECT_EQ(named("Order"), "x......");
    EXPECT_EQ(named("Order[]"), "...x...");
    EXPECT_EQ(named("byte[]"), "....x..");
    EXPECT_EQ(named("List"), ".....x.");
    EXPECT_EQ(named("Node"), "......x");
    EXPECT_EQ(named("Shop.*der"), ".xx....");
    EXPECT_EQ(named("[free]"), ".......");
}

TEST(Names, OfTheRuntimeBecomeThoseOfCSharp) {
    const auto name = [](std::string_view text) {
        const auto parsed = symbols::parse_reflection_name(text);
        return parsed ? symbols::csharp_name(*parsed) : "no";
    };
    EXPECT_EQ(name("A.Map`2+Entry[[System.Int32, Core],[A.Box`1[[A.B[,], Lib]], Lib]][]"),
              "A.Map<int, Box<B[,]>>.Entry[]");
    EXPECT_EQ(name("A.Odd\\+\\[Name"), "A.Odd+[Name");
    EXPECT_EQ(name("System.Byte*[]"), "System.Byte*[]");
    EXPECT_EQ(name("A`1[[B, Lib]"), "no");
    std::string deep;
    for (int level = 0; level < 100'000; ++level) {
        deep += "A`1[[";
    }
    EXPECT_EQ(name(deep), "no");
    EXPECT_EQ(symbols::method_from_reflection("A.B+<Run>d__1.MoveNext()"), "A.B.Run");
    EXPECT_EQ(symbols::method_from_reflection("A.B`1[[System.Int32, A.Lib]]..ctor(A.C)"),
              "A.B<int>.B");
    EXPECT_EQ(symbols::method_from_reflection("A.B.Get[[A.C, Lib]](Int32)"), "A.B.Get");
    EXPECT_EQ(clr::source_field_name("<Total>k__BackingField"), "Total");
    EXPECT_EQ(clr::source_field_name("<order>5__2"), "order");
    EXPECT_EQ(clr::source_field_name("<>9__0_0"), "<>9__0_0");
}

TEST(Values, AtTheirLimits) {
    const auto text = [](FieldKind kind, std::array<uint64_t, 2> words) {
        SpanMemory memory(bytes_of_items(std::span<const uint64_t>(words)));
        const Value value = decode(kind, memory, 0);
        return kind == FieldKind::Decimal ? std::get<Digits>(value).text
                                          : std::get<std::string>(value);
    };
    EXPECT_EQ(text(FieldKind::Decimal, {0xFFFFFFFF'00000000, UINT64_MAX}),
              "79228162514264337593543950335");
    EXPECT_EQ(text(FieldKind::Decimal, {0x80030000, 5}), "-0.005");
    EXPECT_EQ(text(FieldKind::DateTime, {0}), "0001-01-01T00:00:00");
    EXPECT_EQ(text(FieldKind::DateTime, {3'155'378'975'999'999'999}),
              "9999-12-31T23:59:59.9999999");
    EXPECT_EQ(text(FieldKind::TimeSpan, {uint64_t{1} << 63U}), "-10675199.02:48:05.4775808");
    EXPECT_EQ(text(FieldKind::Char, {0xD800}), "\uFFFD");
    EXPECT_EQ(parse_address("00007f12abcdef00"), 0x7F12ABCDEF00);
    EXPECT_EQ(parse_address("Face"), std::nullopt);
}

} // namespace
} // namespace clrscope::heap
