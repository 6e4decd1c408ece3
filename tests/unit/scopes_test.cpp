#include "fixtures.h"

#include "formats/recording_reader.h"
#include "formats/recording_writer.h"
#include "profile/merging.h"
#include "profile/scopes.h"

namespace clrscope::test {
namespace {

using namespace profile;

Scope pick_scope() {
    const auto name = [] { return std::string(1, pick<char>('a', 'c')); };
    Scope scope{pick_flag() ? name() : ""};
    for (size_t count = pick(0, 3); count > 0; --count) {
        if (const std::string region = name(); std::ranges::count(scope.regions, region) == 0) {
            scope.regions.push_back(region);
        }
    }
    for (size_t count = pick(0, 2); count > 0; --count) {
        scope.labels[name()] = name();
    }
    return scope;
}

Profile pick_profile_with_scopes() {
    Profile made = pick_profile();
    made.settings = {0, 0, false, {"cpu"}};
    made.settings.has_tests = true;
    made.samples.erase("wall");
    for (size_t count = pick(1, 6); count > 0; --count) {
        made.scopes.add(pick_scope());
    }
    const size_t plain = made.stacks.size();
    for (size_t count = pick(1, 12); count > 0; --count) {
        made.add_variant(made.stacks[pick<StackId>(1, plain - 1)],
                         {.scope = pick_id(made.scopes, 1)});
    }
    made.samples["cpu"] = {pick_samples(made, false)};
    made.test_runs.push_back(
        {pick(0, 100), ProcessId{}, made.texts.add("a"), pick_flag(), pick(0, 100)});
    return made;
}

uint64_t weight_where(const Profile& profile, const std::function<bool(const Scope&)>& is_wanted) {
    uint64_t sum = 0;
    for (const Sample& sample : samples_of(profile, "cpu")) {
        sum +=
            is_wanted(profile.scopes[profile.context_of(sample.stack).scope]) ? sample.weight : 0;
    }
    return sum;
}

TEST(Scopes, SurviveTheFile) {
    for_all([] {
        const Profile made = pick_profile_with_scopes();
        const MemoryFile file;
        formats::write_recording(file.fd(), file.path(), made);
        EXPECT_TRUE(formats::read_recording(file.path()) == made);
    });
}

TEST(Scopes, TheTablesHaveTheSumsOfTheirSamples) {
    for_all([] {
        const Profile made = pick_profile_with_scopes();
        Profile merged = made;
        merge_equal_stacks(merged);
        const Analysis analysis(merged, {});
        const ScopeTotals totals = scope_totals(analysis);
        uint64_t of_tests = totals.outside_tests.of("cpu").total;
        for (const ScopeTotal& test : totals.tests) {
            of_tests += test.of("cpu").total;
            EXPECT_EQ(test.of("cpu").total, weight_where(made, [&](const Scope& scope) {
                          return scope.test == test.path[0];
                      }));
        }
        EXPECT_EQ(of_tests, analysis.total());
        for (const ScopeTotal& region : totals.regions) {
            EXPECT_EQ(region.of("cpu").total, weight_where(made, [&](const Scope& scope) {
                          return std::ranges::mismatch(region.path, scope.regions).in1 ==
                                 region.path.end();
                      }));
        }
    });
}

TEST(Scopes, AFilterKeepsWhatHasAllOfItsParts) {
    for_all([] {
        const Profile made = pick_profile_with_scopes();
        const Scope model = made.scopes[pick_id(made.scopes, 1)];
        Filter filter;
        filter.test = pick_flag() ? model.test : "";
        filter.region = model.regions.empty() ? "" : model.regions.back();
        filter.labels = pick_flag() ? model.labels : Labels{};
        filter.group_by = model.labels.empty() ? "" : model.labels.begin()->first;
        EXPECT_EQ(Analysis(made, filter).total(), weight_where(made, [&](const Scope& scope) {
                      return (filter.test.empty() || scope.test == filter.test) &&
                             (filter.region.empty() ||
                              std::ranges::count(scope.regions, filter.region) != 0) &&
                             std::ranges::includes(scope.labels, filter.labels);
                  }));
    });
}

} // namespace
} // namespace clrscope::test
