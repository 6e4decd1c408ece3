#include "inspect/heap/walk.h"

#include <gtest/gtest.h>

namespace clrscope::inspect {
namespace {

constexpr Address kStart = 0x7F00'0040'0028;
constexpr Address kEnd = kStart + 0x10'0000;

// One thread, whose registers are all zero. So its stack lies at address 0.
class UnclearedRoom : public testing::Test {
public:
    UnclearedRoom() {
        layout.regions.push_back({kStart, kEnd, kEnd, heap::Generation::Zero, 0});
        layout.threads.push_back({.os_id = 7, .is_cooperative = true});
    }

    using Found = std::vector<std::pair<Address, Address>>;

    Found found_on(const std::vector<uint64_t>& stack) const {
        Image image;
        image.threads.push_back({.os_id = 7});
        image.memory = std::make_shared<SpanMemory>(
            Bytes(pointer_to<uint8_t>(address_of(stack.data())), stack.size() * sizeof(uint64_t)));
        Found found;
        for (const Range& room : find_uncleared_room(image, layout)) {
            found.emplace_back(room.start, room.end);
        }
        return found;
    }

    HeapLayout layout;
};

TEST_F(UnclearedRoom, IsALargeObjectOfAThreadThatRuns) {
    const std::vector<uint64_t> stack{1, 0x5000'0058, 0x5001'86F8, 0x1'86B8, 2};
    EXPECT_EQ(found_on(stack), (Found{{0x5000'0058, 0x5001'8710}}));
    EXPECT_EQ(found_on({1, 0x5000'0058, 0x5001'86F8, 3, 0x1'86B8}), Found());
    layout.threads[0].is_cooperative = false;
    EXPECT_EQ(found_on(stack), Found());
}

TEST_F(UnclearedRoom, IsTheEndOfAYoungRegionUntilAContextHasIt) {
    const std::vector<uint64_t> stack{0x2020, 5, kEnd - 0x2020, kEnd - 0x3000};
    EXPECT_EQ(found_on(stack), (Found{{kEnd - 0x2020, kEnd}}));
    layout.allocation_gaps.push_back({kEnd - 0x1000, kEnd});
    EXPECT_EQ(found_on(stack), Found());
}

} // namespace
} // namespace clrscope::inspect
