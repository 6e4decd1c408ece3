#include "fixtures.h"

#include "formats/exports.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"
#include "profile/process_names.h"

#include <set>

namespace clrscope::test {
namespace {

using namespace profile;

using Weights = std::map<std::string, uint64_t>;

// The model: each sample with its frames written out, root first.
struct PlainFrame {
    Frame frame;
    bool inlined;
};
struct PlainSample {
    std::vector<PlainFrame> frames;
    uint64_t weight;
};

std::vector<PlainSample> plain_samples(const Profile& profile, bool merge_nameless = true) {
    std::vector<PlainSample> samples;
    for (const Sample& sample : samples_of(profile, "wall")) {
        std::vector<PlainFrame> frames;
        for (StackId id = sample.stack; id != StackId::Empty; id = profile.stacks[id].parent) {
            const auto& own = profile.locations[profile.stacks[id].location].frames;
            for (size_t index = own.size(); index-- > 0;) {
                frames.insert(frames.begin(), {own[index], index != 0});
            }
        }
        const auto merges = [&](const PlainFrame& one, const PlainFrame& other) {
            return merge_nameless && one.frame.function == other.frame.function &&
                   profile.functions[one.frame.function].kind == FunctionKind::Nameless;
        };
        frames.erase(std::unique(frames.begin(), frames.end(), merges), frames.end());
        samples.push_back({frames, sample.weight});
    }
    return samples;
}

std::string label(const Profile& profile, FunctionId function, bool inlined) {
    return profile.functions[function].name + (inlined ? "_[i]" : "");
}

struct PathWeights {
    Weights self;
    Weights total;
};

PathWeights model_paths(const Profile& profile) {
    PathWeights weights;
    for (const PlainSample& sample : plain_samples(profile)) {
        std::string path;
        for (const auto& [frame, inlined] : sample.frames) {
            path += (path.empty() ? "" : ";") + label(profile, frame.function, inlined);
            weights.total[path] += sample.weight;
        }
        weights.self[path] += sample.weight;
    }
    return weights;
}

Weights model_neighbours(const Profile& profile, FunctionId function, bool callers) {
    Weights weights;
    for (const PlainSample& sample : plain_samples(profile)) {
        std::set<std::string> seen;
        for (size_t index = 1; index < sample.frames.size(); ++index) {
            const FunctionId caller = sample.frames[index - 1].frame.function;
            const FunctionId callee = sample.frames[index].frame.function;
            if ((callers ? callee : caller) == function) {
                seen.insert(
                    label(profile, callers ? caller : callee, sample.frames[index].inlined));
            }
        }
        for (const std::string& name : seen) {
            weights[name] += sample.weight;
        }
    }
    return weights;
}

Weights weights_of(const Profile& profile, const std::vector<Neighbour>& neighbours) {
    EXPECT_TRUE(std::ranges::is_sorted(neighbours, std::greater{}, &Neighbour::weight));
    Weights weights;
    for (const Neighbour& item : neighbours) {
        weights[label(profile, item.function, item.inlined)] = item.weight;
    }
    return weights;
}

FunctionDetail detail_of(const Analysis& analysis, FunctionId function) {
    return function_detail(analysis.profile, analysis.selection, analysis.tree, analysis.functions,
                           function);
}

std::string folded_text(const Analysis& analysis) {
    const MemoryFile file;
    formats::Output out(file.fd());
    formats::write_folded(analysis, {}, out);
    out.flush();
    return file.contents();
}

// Builds a profile with one thread, from stacks given root first.
class Builder {
public:
    Builder() {
        profile.settings.metrics = {"cpu"};
        add_process(10, {"./Shop"});
    }

    // Later samples belong to it.
    void add_process(uint32_t pid, const Arguments& arguments) {
        Process process;
        process.pid = pid;
        process.arguments = arguments;
        thread_ = profile.threads.add({profile.processes.add(process), pid + 1, "main"});
    }

    FunctionId function(const std::string& name, FunctionKind kind = FunctionKind::Managed,
                        const std::string& path = "/app/Shop.dll") {
        return profile.functions.add({name, kind, profile.modules.add({{}, path, "", ""})});
    }

    Sample& sample(const std::vector<FunctionId>& functions, uint64_t weight) {
        StackId stack = StackId::Empty;
        for (const FunctionId id : functions) {
            stack = profile.stacks.add({stack, profile.locations.add({{Frame{id}}, 0})});
        }
        return profile.samples["cpu"].emplace_back(1, Sample{weight, weight, stack, thread_})[0];
    }

    Profile profile;

private:
    ThreadId thread_{};
};

Filter between(Nanos from, Nanos to) {
    return {"", "", "", from, to};
}

TEST(CallTree, AgreesWithTheModel) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        Table<NodeId, std::string> paths(1);
        PathWeights found;
        analysis.tree.nodes.for_each([&](NodeId id, const Node& node) {
            if (id == NodeId::Root) {
                return;
            }
            ASSERT_LT(node.parent, id);
            paths.add((node.parent == NodeId::Root ? "" : paths[node.parent] + ";") +
                      label(analysis.profile, node.function, node.inlined));
            EXPECT_TRUE(found.total.emplace(paths[id], node.total).second);
            if (node.self != 0) {
                found.self[paths[id]] = node.self;
            }
        });
        const PathWeights expected = model_paths(analysis.profile);
        EXPECT_EQ(found.self, expected.self);
        EXPECT_EQ(found.total, expected.total);
        EXPECT_EQ(analysis.tree.nodes[NodeId::Root].total, analysis.total());
    });
}

TEST(CallTree, TakesTheDeepestStacks) {
    Builder builder;
    const FunctionId even = builder.function("Even");
    const FunctionId odd = builder.function("Odd");
    std::vector<FunctionId> stack;
    for (int pair = 0; pair < 8'000; ++pair) {
        stack.insert(stack.end(), {even, odd});
    }
    builder.sample(stack, 7);
    const Analysis analysis(builder.profile, {});
    EXPECT_EQ(analysis.functions[even].total, 7U);
    EXPECT_EQ(analysis.functions[even].self, 0U);
    EXPECT_EQ(analysis.functions[odd].self, 7U);
    EXPECT_EQ(hot_path(analysis.tree).size(), stack.size());
    EXPECT_EQ(weights_of(analysis.profile, detail_of(analysis, odd).callers),
              (Weights{{"Even", 7}}));
    EXPECT_EQ(split(folded_text(analysis), ';').size(), stack.size());
}

TEST(CallTree, CountsTruncatedStacks) {
    Builder builder;
    const FunctionId marker = builder.function("[truncated]", FunctionKind::Marker, "");
    const FunctionId work = builder.function("Work");
    builder.sample({marker, work, work}, 3);
    builder.sample({work}, 10);
    const Analysis analysis(builder.profile, {});
    EXPECT_EQ(analysis.tree.truncated.total, 3U);
    EXPECT_EQ(analysis.tree.truncated.samples, 1U);
}

TEST(CallTree, HotPathEndsWhereMostTimeIsSpent) {
    Builder builder;
    const FunctionId main = builder.function("Main");
    const FunctionId light = builder.function("Light");
    const FunctionId heavy = builder.function("Heavy");
    builder.sample({main, light}, 30);
    builder.sample({main, heavy}, 50);
    builder.sample({main, heavy, light}, 20);
    const Analysis analysis(builder.profile, {});
    const std::vector<NodeId> path = hot_path(analysis.tree);
    ASSERT_EQ(path.size(), 2U);
    EXPECT_EQ(analysis.tree.nodes[path[1]].function, heavy);
}

TEST(CallTree, SortsRunningTimeIntoCategories) {
    Builder builder;
    const FunctionId user = builder.function("Main");
    const FunctionId linq = builder.function("Sum", FunctionKind::Managed, "/app/System.Linq.dll");
    const FunctionId shared = builder.function(
        "Load", FunctionKind::Managed, "/dotnet/shared/Microsoft.NETCore.App/8.0.1/Other.dll");
    const FunctionId stub = builder.function("[stub]", FunctionKind::Stub, "");
    const FunctionId gc = builder.function("[gc]", FunctionKind::Marker, "");
    const FunctionId jit = builder.function("compile", FunctionKind::Native, "/x/libclrjit.so");
    const FunctionId libc = builder.function("memcpy", FunctionKind::Native, "/lib/libc.so.6");
    // Each weight is a bit of its own, so a wrong sum tells which stack went astray.
    builder.sample({libc, user}, 1);
    builder.sample({user, stub}, 2);
    builder.sample({user, jit, libc, user}, 4);
    builder.sample({user, linq}, 8);
    builder.sample({user, shared, stub}, 16);
    builder.sample({user, gc, libc}, 32);
    builder.sample({user, jit, libc}, 64);
    builder.sample({user, libc}, 128);
    builder.sample({user, libc}, 256).blocked = true;
    const std::array<uint64_t, kCategoryNames.size()> expected{1 + 2 + 4, 8 + 16, 32, 64, 128};
    EXPECT_EQ(Analysis(builder.profile, {}).tree.running_by_category, expected);
}

TEST(FunctionTotals, CountEachStackOnce) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        const FunctionId function = pick_id(analysis.profile.functions);
        FunctionTotals expected;
        for (const PlainSample& sample : plain_samples(analysis.profile)) {
            const auto outermost = std::ranges::find_if(sample.frames, [&](const PlainFrame& item) {
                return item.frame.function == function;
            });
            if (outermost != sample.frames.end()) {
                expected.total += sample.weight;
                expected.inlined += outermost->inlined ? sample.weight : 0;
                expected.self +=
                    sample.frames.back().frame.function == function ? sample.weight : 0;
            }
        }
        EXPECT_EQ(analysis.functions[function].self, expected.self);
        EXPECT_EQ(analysis.functions[function].total, expected.total);
        EXPECT_EQ(analysis.functions[function].inlined, expected.inlined);
    });
}

TEST(FunctionTotals, ListOnlyInlinedMethodsThatShowNoFrame) {
    Builder builder;
    const FunctionId caller = builder.function("Shop.Cart.Total");
    const FunctionId called = builder.function("Shop.Item.Price");
    const FunctionId declared = builder.function("Shop.IItem.Price");
    const FunctionId vanished = builder.function("Shop.Item.Tax");
    builder.sample({caller, called}, 5);
    builder.profile.inlinings = {
        {caller, declared, false}, {caller, vanished, false}, {caller, vanished, true}};
    const Analysis analysis(builder.profile, {});
    const auto& listed = analysis.functions[caller].inlined_here;
    ASSERT_EQ(listed.size(), 1U);
    EXPECT_EQ(listed[0].function, vanished);
    EXPECT_TRUE(listed[0].certain);
}

TEST(FunctionDetail, CallersAndCalleesAgreeWithTheModel) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        const Profile& profile = analysis.profile;
        const FunctionId function = pick_id(profile.functions);
        const FunctionDetail detail = detail_of(analysis, function);
        EXPECT_EQ(weights_of(profile, detail.callers), model_neighbours(profile, function, true));
        EXPECT_EQ(weights_of(profile, detail.callees), model_neighbours(profile, function, false));
    });
}

TEST(FunctionDetail, LinesAgreeWithTheModel) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        const FunctionId function = pick_id(analysis.profile.functions);
        const auto line = pick<uint32_t>(1, 3);
        const auto is_here = [&](const PlainFrame& item) {
            return item.frame.function == function && item.frame.file != FileId::None &&
                   item.frame.line == line;
        };
        LineWeight expected;
        for (const PlainSample& sample : plain_samples(analysis.profile, false)) {
            expected.total += std::ranges::any_of(sample.frames, is_here) ? sample.weight : 0;
            expected.self += is_here(sample.frames.back()) ? sample.weight : 0;
        }
        const LineWeight found = detail_of(analysis, function).lines[{FileId{1}, line}];
        EXPECT_EQ(found.self, expected.self);
        EXPECT_EQ(found.total, expected.total);
    });
}

TEST(FunctionDetail, FindsAFunctionByItsClosestName) {
    Builder builder;
    const FunctionId add = builder.function("Shop.Cart.Add");
    const FunctionId add_all = builder.function("Shop.Cart.AddAll");
    builder.function("Shop.Idle.Add");
    builder.sample({add_all, add}, 1);
    const Analysis analysis(builder.profile, {});
    const auto find = [&](const std::string& name) {
        return find_function(analysis.profile, analysis.functions, name);
    };
    EXPECT_EQ(find("Shop.Cart.Add"), add);
    EXPECT_EQ(find("Add"), add);
    EXPECT_EQ(find("*All"), add_all);
    EXPECT_EQ(find("addall"), add_all);
    EXPECT_PRED2(contains, error_of([&] { find("Cart"); }), "fits several");
    EXPECT_PRED2(contains, error_of([&] { find("Idle"); }), "no sampled function");
}

TEST(FunctionDetail, DoesNotPassOverAGenericMethodOfTheSameName) {
    Builder builder;
    const FunctionId generic = builder.function("Shop.Cart.Add<List<Item>>");
    builder.sample({generic, builder.function("Shop.Stock.Add")}, 1);
    const Analysis analysis(builder.profile, {});
    EXPECT_EQ(find_function(analysis.profile, analysis.functions, "Cart.Add"), generic);
    EXPECT_PRED2(contains,
                 error_of([&] { find_function(analysis.profile, analysis.functions, "Add"); }),
                 "fits several");
}

TEST(Folded, AgreesWithTheModelAndSumsToTheTotal) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        Weights found;
        uint64_t sum = 0;
        for (const std::string& line : split(folded_text(analysis), '\n')) {
            const size_t space = line.rfind(' ');
            const uint64_t weight = std::stoull(line.substr(space));
            found[line.substr(0, space)] = weight;
            sum += weight;
        }
        EXPECT_EQ(found, model_paths(analysis.profile).self);
        EXPECT_EQ(sum, analysis.total());
    });
}

TEST(Folded, NamesCannotBreakTheFormat) {
    Builder builder;
    builder.sample({builder.function("a;b"), builder.function("c\nd 9")}, 5);
    EXPECT_EQ(folded_text(Analysis(builder.profile, {})), "a:b;c\\x0ad 9 5\n");
}

TEST(Selection, AdjoiningTimeRangesSumToTheWhole) {
    for_all([] {
        const Profile profile = pick_profile();
        const std::vector<Sample> samples = samples_of(profile, "wall");
        const Nanos cut = pick_flag() ? samples[0].time : pick(0, kLatestPickedTime);
        Weight expected;
        for (const Sample& sample : samples) {
            expected += {sample.weight, sample.blocked ? sample.weight : 0, 0};
        }
        Weight sum = select(profile, between(0, cut)).weight;
        sum += select(profile, between(cut, UINT64_MAX)).weight;
        EXPECT_EQ(sum.total, expected.total);
        EXPECT_EQ(sum.blocked, expected.blocked);
    });
}

TEST(Selection, TakesThePartOfABlockedSampleInTheRange) {
    Builder builder;
    Sample& sample = builder.sample({builder.function("Wait")}, 400);
    sample.time = 1000;
    sample.count = 40;
    sample.blocked = true;
    EXPECT_EQ(select(builder.profile, between(700, 800)).weight.total, 100U);
    EXPECT_EQ(select(builder.profile, between(700, 800)).weight.samples, 10U);
    EXPECT_EQ(select(builder.profile, between(0, 650)).weight.blocked, 50U);
    EXPECT_EQ(select(builder.profile, between(0, 600)).weight.samples, 0U);
    EXPECT_EQ(select(builder.profile, between(1000, 2000)).weight.total, 0U);
}

TEST(Selection, ChoosesProcessesAndThreads) {
    Builder builder;
    const FunctionId work = builder.function("Work");
    builder.sample({work}, 1);
    builder.add_process(20, {"dotnet", "build"});
    builder.sample({work}, 2);
    builder.add_process(30, {"dotnet", "Worker.dll"});
    builder.sample({work}, 4);
    const auto total = [&](const std::string& metric, const std::string& process,
                           const std::string& thread) {
        return select(builder.profile, {metric, process, thread}).weight.total;
    };
    EXPECT_EQ(total("", "", ""), 1U + 4U);
    EXPECT_EQ(total("", "*", "ma*"), 1U + 2U + 4U);
    EXPECT_EQ(total("cpu", "20", ""), 2U);
    EXPECT_EQ(total("", "", "31"), 4U);
    EXPECT_PRED2(contains, error_of([&] { total("wall", "", ""); }), "--wall");
    EXPECT_PRED2(contains, error_of([&] { total("", "Other", ""); }), "Worker (30)");
    EXPECT_PRED2(contains, error_of([&] { total("", "Shop", "31"); }), "no thread matches");
}

TEST(ProcessNames, NameTheProgramAndNotItsHost) {
    EXPECT_EQ(program_name({"./Shop", "Other.dll"}), "Shop");
    EXPECT_EQ(program_name({"/usr/bin/dotnet", "bin/Shop.Web.dll", "--urls"}), "Shop.Web");
    EXPECT_EQ(program_name({"dotnet", "exec", "--depsfile", "a.json", "Host.dll"}), "Host");
    EXPECT_EQ(program_name({"dotnet", "test", "Tests.dll"}), "dotnet test");
    EXPECT_EQ(program_name({"dotnet"}), "dotnet");
    EXPECT_EQ(program_name({}), "dotnet");
}

TEST(ProcessNames, TellTheToolsOfTheSdk) {
    EXPECT_TRUE(is_sdk_tool({"dotnet", "run"}));
    EXPECT_TRUE(is_sdk_tool({"dotnet", "/usr/share/dotnet/sdk/8.0.100/MSBuild.dll"}));
    EXPECT_FALSE(is_sdk_tool({"dotnet", "/home/me/sdk/samples/Shop.dll"}));
    EXPECT_FALSE(is_sdk_tool({"./Shop", "run"}));
    EXPECT_FALSE(is_sdk_tool({}));
}

TEST(ProcessNames, MatchByIdOrPattern) {
    const Arguments arguments{"dotnet", "/app/Shop.dll"};
    for (const char* pattern : {"42", "Shop", "shop.dll", "Sh*"}) {
        EXPECT_TRUE(matches_process(pattern, 42, arguments)) << pattern;
    }
    for (const char* pattern : {"4", "Sho", "dotnet", "app"}) {
        EXPECT_FALSE(matches_process(pattern, 42, arguments)) << pattern;
    }
}

} // namespace
} // namespace clrscope::test
