// Which instruction of IL a machine call was made from.

#include "property.h"

#include "symbols/call_placement.h"

#include <numeric>

namespace clrscope::test {
namespace {

using namespace symbols;
using Kind = MachineStep::Kind;

// Methods whose IL is given, in an assembly without metadata.
class Methods {
public:
    std::shared_ptr<Method> add(const Data& il) {
        il_.push_back(il);
        return std::make_shared<Method>(
            Method{{}, static_cast<uint32_t>(il_.size() - 1), "", &code_});
    }

private:
    std::vector<Data> il_;
    SpanMemory memory_{Bytes()};
    AssemblyCode code_{memory_, {}, [this](uint32_t token) { return il_[token]; }};
};

Placement placed(const CompiledBody& body, uint32_t offset, Allocates what) {
    Assemblies assemblies;
    return place_call(body, offset, {nullptr, false, what}, assemblies);
}

// Each statement is ldarg.0, newarr, pop. Its machine code is a call and a jump to the next one's.
TEST(Placement, FindsEachCallWhicheverStatementsAreMappedAndHoweverTheyAreLaidOut) {
    for_all([] {
        constexpr uint32_t kIlSize = 7;
        constexpr uint32_t kCodeSize = 16;
        const auto count = pick<uint32_t>(1, 12);
        std::vector<uint32_t> places(count + 1);
        std::iota(places.begin(), places.end(), 0);
        for (size_t index = 2; index < places.size(); ++index) {
            std::swap(places[index], places[pick(1, index)]);
        }
        Data il;
        CompiledBody body;
        body.size = (count + 1) * kCodeSize;
        body.statements.push_back({0, 0, kPrologue});
        for (uint32_t index = 0; index < count; ++index) {
            const uint32_t start = places[index] * kCodeSize;
            if (pick_flag()) {
                body.statements.push_back({start, 0, index * kIlSize});
            }
            il.insert(il.end(), {0x02, 0x8D, 0, 0, 0, 0, 0x26});
            body.steps.push_back({start + 4, start + 9, Kind::Call, false, 0x10000});
            body.steps.push_back({start + 11, start + 16, Kind::Jump, false,
                                  uint64_t{places[index + 1]} * kCodeSize});
        }
        il.push_back(0x2A);
        body.steps.push_back({places.back() * kCodeSize, places.back() * kCodeSize + 1, Kind::End});
        std::ranges::sort(body.steps, {}, &MachineStep::offset);
        body.order_statements();
        Methods methods;
        body.nodes.push_back({methods.add(il)});
        for (uint32_t index = 0; index < count; ++index) {
            ASSERT_EQ(placed(body, places[index] * kCodeSize + 8, Array).frames.at(0).il_offset,
                      index * kIlSize + 1);
        }
    });
}

TEST(Placement, GivesNoLineToLikeCallsInBranchesThatAreNotMapped) {
    // ldarg.0, brtrue.s; then twice ldarg.0, newarr, ret
    Methods methods;
    CompiledBody body;
    body.nodes.push_back(
        {methods.add({0x02, 0x2D, 7, 0x02, 0x8D, 0, 0, 0, 0, 0x2A, 0x02, 0x8D, 0, 0, 0, 0, 0x2A})});
    body.size = 14;
    body.statements = {{0, 0, 0}};
    body.steps = {{0, 2, Kind::Branch, false, 8},
                  {2, 7, Kind::Call, false, 0x10000},
                  {7, 8, Kind::End},
                  {8, 13, Kind::Call, false, 0x10000},
                  {13, 14, Kind::End}};
    EXPECT_EQ(placed(body, 6, Array).frames.at(0).il_offset, kNoIlOffset);
    body.statements.push_back({8, 0, 3});
    EXPECT_EQ(placed(body, 6, Array).frames.at(0).il_offset, 11U);
    EXPECT_EQ(placed(body, 12, Array).frames.at(0).il_offset, 4U);
}

TEST(Placement, AnAllocationGoesToTheMethodWhoseIlMakesIt) {
    // ldc.i4.5, newarr, call, ldc.i4.1, box, ret. All of it is mapped to the inlined method.
    Methods methods;
    CompiledBody body;
    body.has_tree = true;
    body.nodes = {
        {methods.add({0x1B, 0x8D, 0, 0, 0, 0, 0x28, 0, 0, 0, 0, 0x17, 0x8C, 0, 0, 0, 0, 0x2A})},
        {methods.add({0x2A}), 0, 6}};
    body.statements = {{0, 1, 0}};
    const auto last_of = [&](Allocates what) {
        const Placement found = placed(body, 3, what);
        return std::pair(found.frames.size(), found.frames.back().il_offset);
    };
    EXPECT_EQ(last_of(Array), std::pair(size_t{1}, 1U));
    EXPECT_EQ(last_of(Box), std::pair(size_t{1}, 12U));
    EXPECT_EQ(last_of(Object), std::pair(size_t{2}, 0U));
}

TEST(Placement, GivesAFrameWhateverTheIlAndTheCodeAre) {
    for_all([] {
        Methods methods;
        CompiledBody body;
        const Data code = damaged(
            {0xE8, 0, 1, 0, 0, 0x74, 0xF9, 0xFF, 0x50, 8, 0xEB, 0xF6, 0xE8, 0, 1, 0, 0, 0xC3});
        body.size = static_cast<uint32_t>(code.size());
        body.steps = find_steps_x64(code).value_or(MachineSteps());
        for (auto node = 0U, last = pick<uint32_t>(0, 3); node <= last; ++node) {
            body.nodes.push_back({methods.add(damaged({0x8D, 0, 0, 0, 0, 0x0A, 0x2D, 0xF8, 0x8C, 0,
                                                       0, 0, 0, 0x2B, 0xF6, 0x2A})),
                                  node == 0 ? 0 : pick<uint32_t>(0, node - 1),
                                  pick<uint32_t>(0, 16)});
            body.statements.push_back({pick<uint32_t>(0, 20), node, pick<uint32_t>(0, 20)});
        }
        body.order_statements();
        ASSERT_EQ(placed(body, pick<uint32_t>(0, 20), Anything).frames.at(0).known,
                  body.nodes[0].method.get());
    });
}

} // namespace
} // namespace clrscope::test
