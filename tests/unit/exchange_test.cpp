// Other tools' formats, and the comparison of two profiles.

#include "fixtures.h"
#include "heap_fixtures.h"

#include "formats/exports.h"
#include "formats/gcdump.h"
#include "formats/profile_file.h"
#include "heap/totals.h"
#include "profile/comparison.h"
#include "support/text.h"
#include "symbols/reflection_names.h"

#include <random>

namespace clrscope::test {
namespace {

using namespace formats;
using namespace profile;

std::string written(const std::function<void(Output&)>& write) {
    const MemoryFile file;
    Output out(file.fd());
    write(out);
    out.flush();
    return file.contents();
}

Analysis analysis_of(std::string_view text, const std::string& metric = "") {
    return {read_profile_file(MemoryFile(bytes_of(text)).path(), {.metric = metric}), {}};
}

std::string refusal_of(std::string_view text) {
    return error_of([&] { analysis_of(text); });
}

std::string refolded(std::string_view text) {
    return written([&](Output& out) { write_folded(analysis_of(text), {}, out); });
}

std::map<std::string, std::pair<uint64_t, uint64_t>> sums_of(const Analysis& analysis) {
    std::map<std::string, std::pair<uint64_t, uint64_t>> sums;
    analysis.functions.for_each([&](FunctionId id, const FunctionTotals& totals) {
        if (totals.total != 0) {
            sums[analysis.name_of(id)] = {totals.self, totals.total};
        }
    });
    return sums;
}

std::string repeated(std::string_view text, size_t times) {
    std::string all;
    for (; times > 0; --times) {
        all += text;
    }
    return all;
}

TEST(Exports, ReadBackWithTheSumsOfEveryFunction) {
    for_all([] {
        Filter filter;
        filter.from = pick(0, 1) * pick(0, kLatestPickedTime / 2);
        const Analysis own(pick_profile(), filter);
        for (const auto write : {write_pprof, write_speedscope}) {
            const std::string text =
                written([&](Output& out) { write(own, {"title", "1", {}}, out); });
            if (own.total() != 0) {
                const Analysis back = analysis_of(text);
                ASSERT_EQ(back.selection.metric, "wall");
                ASSERT_EQ(sums_of(back), sums_of(own));
            }
        }
    });
}

TEST(Folded, ReadsAsPeopleSaveIt) {
    const std::string clean = "main;a b 3\nmain;é 4\n";
    for (const std::string_view text :
         {std::string_view("main;a b 3\r\nmain;é 4"),
          {"\xEF\xBB\xBFmain;a b 3\rmain;é\t4.0\r"},
          {"# a note\n\n  main;a b 1  \nmain;é 4\nmain;a b 2\n\n"},
          {"\xFF\xFEm\0a\0i\0n\0;\0a\0 \0b\0 \0003\0\n\0m\0a\0i\0n\0;\0\xE9\0 \0004\0", 40}}) {
        EXPECT_EQ(refolded(text), clean);
    }
}

TEST(Folded, NamesTheLineThatItCannotRead) {
    EXPECT_PRED2(contains, refusal_of("a 1\nb;c\n"), "line 2 does not end in a weight");
    EXPECT_PRED2(contains, refusal_of("a 1\nb -1\n"), "line 2");
    EXPECT_PRED2(contains, refusal_of("a 1.5\n"), "no whole number");
    EXPECT_PRED2(contains, refusal_of("a 1 2\nb 3 4\n"), "two weights");
}

TEST(Imports, RefuseAbsurdSizesAndDepths) {
    EXPECT_PRED2(contains, refusal_of(repeated("a;", 100'001) + "a 1"), "100,000 frames");
    EXPECT_PRED2(contains, refusal_of("a 4611686018427387904\nb 4611686018427387904"), "2^62");
    EXPECT_PRED2(contains, refusal_of(R"({"a":)" + repeated("[", 100'000)), "deep");
    const std::string head =
        R"({"shared":{"frames":[{"name":"a"}]},"profiles":[{"type":"sampled","unit":"none",)";
    EXPECT_PRED2(contains, refusal_of(head + R"("samples":[[1]],"weights":[1]}]})"),
                 "does not have");
    EXPECT_PRED2(contains, refusal_of(head + R"("samples":[[0]],"weights":[1e300]}]})"),
                 "too large");
}

TEST(Imports, SpellMethodsAsTheSourceDoes) {
    EXPECT_EQ(refolded("Shop!Shop.Cart+<Add>d__1.MoveNext() 1"), "Shop.Cart.Add 1\n");
    EXPECT_EQ(refolded("instance void [Shop] Shop.Cart::Add(int32)[OptimizedTier1] 1"),
              "Shop.Cart.Add 1\n");
    EXPECT_EQ(
        symbols::csharp_name(symbols::raw_method("Shop.Map`2[System.Int32,Shop.Item[]]", "Add")),
        "Shop.Map<int, Item[]>.Add");
}

TEST(Gcdump, KeepsWhatIsReachableWithWhatItRetains) {
    for_all([] {
        heap::Analysis own(random_heap());
        const MemoryFile file(bytes_of(written([&](Output& out) { write_gcdump(own, out); })));
        Input input(file.path());
        heap::Analysis back(read_gcdump(input));
        ASSERT_EQ(back.heap().count(), heap::total_by_type(own, true, false).counted.count);
        for (heap::ObjectId object = 0; object < back.heap().count(); ++object) {
            const heap::ObjectId first = own.heap().object_at(back.heap().address(object));
            ASSERT_NE(first, heap::kNoObject);
            ASSERT_EQ(back.heap().type(object).name, own.heap().type(first).name);
            ASSERT_EQ(back.heap().size(object), own.heap().size(first));
            ASSERT_EQ(back.dominators().retained[object], own.dominators().retained[first]);
        }
    });
}

// Three metrics, and one sample with these values. `usual` is the number of a name, or zero.
std::string default_metric(const std::array<uint8_t, 3>& values, uint8_t usual) {
    Data file{0x0A, 4, 8,    1, 0x10, 4, 0x0A,      2,         8,         2,    0x0A, 2,
              8,    3, 0x12, 5, 0x12, 3, values[0], values[1], values[2], 0x70, usual};
    for (const std::string_view text : {"", "cpu", "exception", "lock_count", "nanoseconds"}) {
        file.insert(file.end(), {0x32, static_cast<uint8_t>(text.size())});
        file.insert(file.end(), text.begin(), text.end());
    }
    return Analysis(read_profile_file(MemoryFile(file).path(), {}), {}).selection.metric;
}

TEST(Pprof, OpensOnAMetricThatHasSamples) {
    EXPECT_EQ(default_metric({0, 4, 0}, 0), "exceptions");
    EXPECT_EQ(default_metric({0, 4, 0}, 3), "exceptions");
    EXPECT_EQ(default_metric({0, 4, 1}, 0), "lock_count");
    EXPECT_EQ(default_metric({9, 4, 1}, 2), "exceptions");
    EXPECT_EQ(default_metric({9, 4, 1}, 0), "cpu");
}

// 200 functions with shares that fall as one over their rank.
Analysis sampled(std::mt19937_64& random, double growth_of_tenth = 1) {
    std::string text;
    for (int rank = 1; rank <= 200; ++rank) {
        std::poisson_distribution<int> samples(2000.0 / rank * (rank == 10 ? growth_of_tenth : 1));
        text += fmt::format("main;g{};f{} {}\n", rank % 7, rank, samples(random));
    }
    return analysis_of(text);
}

std::set<std::string> changed_in(const Comparison& comparison) {
    std::set<std::string> names;
    for (const FunctionChange& each : comparison.functions) {
        if (each.self.verdict == Verdict::More || each.self.verdict == Verdict::Less) {
            names.insert(comparison.name_of(each.name));
        }
    }
    return names;
}

TEST(Comparison, TellsChangeFromChance) {
    std::mt19937_64 random(8);
    size_t false_alarms = 0;
    size_t found = 0;
    size_t covered = 0;
    for (int run = 0; run < 100; ++run) {
        const Analysis before = sampled(random);
        const Analysis same = sampled(random);
        const Analysis grown = sampled(random, 2);
        const Comparison of_same(before, same, 0);
        false_alarms += changed_in(of_same).size() + of_same.moves.size();
        covered += std::abs(of_same.total.net.change()) <= of_same.total.error() ? 1 : 0;
        found += changed_in(Comparison(before, grown, 0)).count("f10");
    }
    EXPECT_LE(false_alarms, 3);
    EXPECT_EQ(found, 100);
    EXPECT_NEAR(static_cast<double>(covered), 95, 4.5);
}

TEST(Comparison, SeesThroughAFrameThatVanishes) {
    const Analysis before =
        analysis_of("m;host 100\nm;host;small 1000\nm;host;small;leaf 2000\nm;other 500");
    const Analysis after = analysis_of("m;host 1100\nm;host;leaf 2000\nm;other 500");
    const Comparison comparison(before, after, 0);
    EXPECT_EQ(changed_in(comparison), std::set<std::string>());
    ASSERT_EQ(comparison.moves.size(), 1);
    EXPECT_EQ(comparison.name_of(comparison.moves[0].edge.second), "small");
    EXPECT_FALSE(comparison.growth_over(0.01));
}

TEST(Comparison, AMethodDoesNotMoveIntoNativeCode) {
    const Analysis before = analysis_of("m;clr.so!? 100\nm;clr.so!?;App.Main;App.Work 1000");
    const Analysis after = analysis_of("m;clr.so!? 1100");
    const Comparison comparison(before, after, 0);
    EXPECT_EQ(comparison.moves.size(), 0);
    EXPECT_EQ(changed_in(comparison), (std::set<std::string>{"App.Work", "clr.so!?"}));
}

TEST(Comparison, WorkThatHasGoneWithItsCalleesHasNotMoved) {
    const Analysis before = analysis_of("m;host 1000\nm;host;set 300\nm;host;set;copy 3000");
    const Analysis after = analysis_of("m;host 1300");
    EXPECT_EQ(Comparison(before, after, 0).moves.size(), 0);
}

TEST(Comparison, TheMarkOfMissingCallsIsNoCaller) {
    const Analysis before = analysis_of("m;host 100\nm;host;[inlined or tail calls];small 1000");
    const Analysis after = analysis_of("m;host 1100");
    const Comparison comparison(before, after, 0);
    ASSERT_EQ(comparison.moves.size(), 1);
    EXPECT_EQ(comparison.name_of(comparison.moves[0].edge.first), "host");
}

TEST(Comparison, ARemovedCallIsAGain) {
    const Analysis before = analysis_of("m;host 100\nm;host;small 1000");
    const Analysis after = analysis_of("m;host 100");
    EXPECT_EQ(changed_in(Comparison(before, after, 0)), std::set<std::string>{"small"});
}

TEST(Comparison, ChangesAddUpToThatOfTheTotal) {
    for_all([] {
        const Analysis before(pick_profile(), {});
        const Analysis after(pick_profile(), {});
        const Comparison comparison(before, after, 0);
        double sum = 0;
        for (const FunctionChange& each : comparison.functions) {
            sum += each.self.net.change();
        }
        ASSERT_EQ(sum, static_cast<double>(after.total()) - static_cast<double>(before.total()));
        ASSERT_EQ(changed_in(Comparison(before, before, 0)), std::set<std::string>());
    });
}

} // namespace
} // namespace clrscope::test
