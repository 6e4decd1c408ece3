// Different things must have different keys and names, and equal ones the same.

#include "fixtures.h"

#include "base/bytes.h"
#include "formats/profile_file.h"
#include "process/stacks.h"
#include "profile/child_index.h"
#include "profile/comparison.h"
#include "symbols/distinct_names.h"

#include <random>

namespace clrscope::test {
namespace {

using namespace profile;

TEST(DistinctNames, AreEqualOnlyForOneThingAndShortWhereTheyCanBe) {
    for_all([] {
        std::vector<symbols::Spellings> all(pick(1, 8));
        for (symbols::Spellings& each : all) {
            const size_t item = pick(0, 2);
            each = {fmt::format("List<Item{}>", item),
                    fmt::format("List<Space{}.Item{}>", pick(0, 1), item),
                    fmt::format("Lib{}.dll", pick(0, 1))};
        }
        const std::vector<std::string> names = symbols::distinct_names(all);
        for (size_t one = 0; one < all.size(); ++one) {
            bool has_namesake = false;
            for (size_t other = 0; other < all.size(); ++other) {
                const bool is_same = all[one].identity() == all[other].identity();
                ASSERT_EQ(names[one] == names[other], is_same);
                has_namesake = has_namesake || (!is_same && all[one].usual == all[other].usual);
            }
            ASSERT_EQ(names[one] != all[one].usual, has_namesake);
        }
    });
}

TEST(FrameKey, KeepsANameFromItsOffset) {
    const auto key_of = [](const std::string& name, uint32_t offset) {
        process::Frame frame;
        frame.name = name;
        frame.il_offset = offset;
        std::string key;
        process::add_to_key(frame, key);
        return key;
    };
    EXPECT_NE(key_of("Step1", 23), key_of("Step12", 3));
}

TEST(MergedStacks, KeepOverloadsApartWithoutLines) {
    std::vector<process::Thread> threads(2);
    for (uint32_t index = 0; index < threads.size(); ++index) {
        threads[index].frames.push_back({process::FrameKind::Managed, "Shop.Load", 0, 0, 1, index});
    }
    EXPECT_EQ(process::merge_stacks({threads.data(), &threads[1]}).size(), 2U);
}

Analysis folded(std::string_view text) {
    return {formats::read_profile_file(MemoryFile(bytes_of(text)).path(), {}), {}};
}

std::map<std::string, double> changes_of(std::string_view old_text, std::string_view new_text) {
    const Analysis before = folded(old_text);
    const Analysis after = folded(new_text);
    const Comparison comparison(before, after, 0);
    std::map<std::string, double> changes;
    for (const FunctionChange& each : comparison.functions) {
        const PairedTree::Name& name = comparison.tree.names[each.name];
        changes[name.module + "!" + name.text] = each.self.measured.change();
    }
    return changes;
}

TEST(Comparison, PairsNamesakesThoughOneSideHasOnlyOne) {
    using Changes = std::map<std::string, double>;
    EXPECT_EQ(changes_of("A!Box`1[Sales.Item].Add() 5",
                         "A!Box`1[Sales.Item].Add() 5\nA!Box`1[Stock.Item].Add() 7"),
              (Changes{{"A.dll!Box<Sales.Item>.Add", 0}, {"A.dll!Box<Stock.Item>.Add", 7}}));
    EXPECT_EQ(changes_of("A!Util.Run() 5\nB!Util.Run() 9", "A!Util.Run() 9\nB!Util.Run() 5"),
              (Changes{{"A.dll!Util.Run", 4}, {"B.dll!Util.Run", -4}}));
}

TEST(ChildIndex, AddsEachKeyOnceAsItGrows) {
    struct Identity {
        uint64_t operator()(uint64_t row) const { return row; }
    };
    std::mt19937_64 random(22);
    Table<NodeId, uint64_t> rows(1);
    ChildIndex<NodeId, uint64_t, Identity> index(rows);
    std::map<uint64_t, NodeId> known;
    for (int round = 0; round < 20'000; ++round) {
        const uint64_t key = random() % 8000;
        ASSERT_EQ(index.add(key),
                  known.try_emplace(key, static_cast<NodeId>(known.size() + 1)).first->second);
    }
    EXPECT_EQ(rows.size(), known.size() + 1);
}

} // namespace
} // namespace clrscope::test
