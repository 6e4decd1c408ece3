#include "property.h"

#include "inspect/address_space.h"
#include "profile/memory.h"

namespace clrscope::test {

namespace {

void set_stack_pointer(auto& registers, Address value) {
    if constexpr (requires { registers.rsp; }) {
        registers.rsp = value;
    } else {
        registers.sp = value;
    }
}

} // namespace

TEST(AddressSpace, AStackEndsWhereAnArenaBegins) {
    constexpr Address kArena = Address{64} << 30U;
    constexpr uint64_t kStack = 4 * kSmallestPage, kHeap = 8 * kSmallestPage, kHeader = 0x30;
    constexpr uint64_t kBlock = 3 * kSmallestPage;
    std::vector<uint64_t> words((kStack + kHeap) / sizeof(uint64_t));
    const auto word = [&](uint64_t offset) -> uint64_t& { return words[(kStack + offset) / 8]; };
    words[0] = 1;
    // A further heap of an arena whose state is elsewhere, with one block in use.
    word(0) = 2 * kArena + kHeader;
    word(16) = kHeap;
    word(kHeader + 8) = kBlock + 1;
    word(kHeader + kBlock + 8) = kHeap - kHeader - kBlock + 1;

    runtime::Image image;
    image.page_size = kSmallestPage;
    image.memory = std::make_shared<SpanMemory>(bytes_of_items(std::span(words)), kArena - kStack);
    image.areas = {{kArena - kStack, kArena + kHeap}};
    image.resident_in = [](runtime::Range range) { return std::vector{range}; };
    set_stack_pointer(image.threads.emplace_back().registers, kArena - kStack + 64);

    const inspect::AddressSpace space = inspect::divide_address_space(image, {});
    EXPECT_EQ(space.parts[static_cast<size_t>(profile::ResidentPart::Stacks)], kStack);
    ASSERT_EQ(space.blocks.size(), 1);
    EXPECT_EQ(space.blocks[0].start, kArena + kHeader + 16);
}

} // namespace clrscope::test
