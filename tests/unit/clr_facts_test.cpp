#include "clr/bcl/blocking.h"
#include "clr/bcl/thread_pool.h"
#include "clr/names.h"
#include "clr/versions.h"

#include <gtest/gtest.h>

#include <map>

namespace clrscope::clr {
namespace {

TEST(Versions, EachRowIsFoundByItsNumberAndByItsGcInterface) {
    for (size_t index = 0; index < kVersions.size(); ++index) {
        const Version& row = kVersions[index];
        EXPECT_EQ(row.major, kVersions.front().major + index);
        EXPECT_EQ(&nearest_version(row.major), &row);
        EXPECT_TRUE(is_supported(row.major));
        EXPECT_EQ(std::ranges::count(kVersions, row.gc.calls,
                                     [](const Version& each) { return each.gc.calls; }),
                  1);
    }
}

TEST(Versions, OthersAreRefusedAndReadAsTheNearest) {
    const uint64_t next = kVersions.back().major + 1U;
    EXPECT_FALSE(is_supported(7));
    EXPECT_FALSE(is_supported(next));
    EXPECT_FALSE(is_supported(65'536 + 8));
    EXPECT_EQ(&nearest_version(0), &kVersions.front());
    EXPECT_EQ(&nearest_version(next), &kVersions.back());
    EXPECT_EQ(supported_versions().view(), ".NET 8 to " + std::to_string(next - 1));
}

TEST(BlockingMethods, NoRowHidesALaterOne) {
    for (const bcl::BlockingMethod& row : bcl::kBlockingMethods) {
        EXPECT_EQ(bcl::find_blocking_method(std::string(bcl::kThreading).append(row.name)), &row)
            << row.name;
    }
    EXPECT_EQ(bcl::find_blocking_method("Shop.Monitor.Enter"), nullptr);
}

TEST(MethodSpeller, SpellsAlikeInsideAndOutsideTheTarget) {
    const std::map<std::string_view, std::string_view> cases{
        {".cctor", "static Cart"},
        {"get_Total", "Total.get"},
        {"get_", "get_"},
        {"op_LessThan", "operator <"},
        {"<Add>b__3_1", "Add.lambda#1"},
        {"<<Main>$>g__Log|0_0", "Main.Log"},
        {"IPriced.set_Price", "IPriced.Price.set"}};
    MethodSpeller<std::string> outside;
    MethodSpeller<ShortText<63>> inside{.with_type_arguments = false};
    ASSERT_TRUE(outside.enter("Shop.Cart") && inside.enter("Shop.Cart"));
    for (const auto& [raw, expected] : cases) {
        std::string text;
        ShortText<63> short_text;
        outside.append_member(text, raw);
        inside.append_member(short_text, raw);
        EXPECT_EQ(text, expected);
        EXPECT_EQ(short_text.view(), expected);
    }
}

// An object in which every field is there, and leads to the path that reaches it.
struct FieldPath {
    std::string path;

    explicit operator bool() const { return true; }
    FieldPath operator[](std::string_view field) const { return {path + "." + std::string(field)}; }
    FieldPath if_present(std::string_view field) const { return (*this)[field]; }
    void for_each_item(const auto& visit) const { visit(FieldPath{path + "[]"}); }
    static FieldPath static_field(const bcl::Static& where) { return {std::string(where.field)}; }
};

TEST(ThreadPoolWork, IsSoughtInEveryPlaceThatAWorkerTakesItFrom) {
    std::vector<std::string> places;
    const auto note = [&](const FieldPath& place) { places.push_back(place.path); };
    FieldPath objects;
    bcl::for_each_place_of_work(objects, 1, note, note, note);
    std::ranges::sort(places);
    EXPECT_EQ(places,
              (std::vector<std::string>{
                  "_queues[]", "s_workQueue._assignableWorkItemQueues[]._head",
                  "s_workQueue._nextWorkItemToProcess", "s_workQueue.highPriorityWorkItems._head",
                  "s_workQueue.lowPriorityWorkItems._head", "s_workQueue.workItems._head"}));
}

} // namespace
} // namespace clrscope::clr
