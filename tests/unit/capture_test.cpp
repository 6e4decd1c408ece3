// What turns an agent's notes into rows, and the parts of the agent that decide what they hold.

#include "fixtures.h"

#include "agent/linux/native_blocks.h"
#include "agent/subscriptions.h"
#include "base/page_size.h"
#include "capture/collection_recorder.h"
#include "capture/memory_map.h"
#include "capture/sampling.h"
#include "formats/event_payload.h"
#include "profile/collections.h"
#include "support/text.h"

#include <numeric>

namespace clrscope::test {
namespace {

using namespace capture;
using namespace profile;
using clr::EventId;

class Script {
public:
    Script& at(Nanos time, EventId id, std::vector<uint32_t> words = {}, uint32_t thread = 0) {
        words.resize(64);
        assembler_.add(
            {id, time, ThreadId{thread}, StackId{thread + 1}, bytes_of_items(std::span(words))});
        return *this;
    }
    Script& suspend(Nanos time, uint32_t reason, uint32_t thread = 0) {
        return at(time, EventId::SuspendBegin, {reason}, thread)
            .at(time + 1, EventId::SuspendEnd, {}, thread);
    }
    Script& end(Nanos time, uint32_t number) {
        return at(time, EventId::GcEnd, {number}).at(time, EventId::HeapStats);
    }
    Script& restart(Nanos time) {
        return at(time - 1, EventId::RestartBegin).at(time, EventId::RestartEnd, {}, 9);
    }

    std::map<uint32_t, std::vector<Nanos>> pauses() {
        std::map<uint32_t, std::vector<Nanos>> found;
        for (const auto& each : assembler_.take_finished()) {
            found[each.collection.number] = each.collection.pauses;
        }
        return found;
    }

private:
    formats::CollectionAssembler assembler_;
};

using PauseMap = std::map<uint32_t, std::vector<Nanos>>;

TEST(CollectionAssembler, NestsCollectionsInsideABackgroundOne) {
    Script script;
    script.suspend(100, 1)
        .at(105, EventId::GcStart, {1, 2, 0, 1})
        .at(110, EventId::GcStart, {2, 0, 0, 0})
        .end(140, 2)
        .restart(150);
    script.suspend(200, 1).at(205, EventId::GcStart, {3, 1, 0, 2}).end(215, 3).restart(220);
    script.suspend(300, 6, 5).restart(307);
    EXPECT_EQ(script.pauses(), (PauseMap{{2, {40}}, {3, {20}}}));
    EXPECT_EQ(script.end(400, 1).pauses(), (PauseMap{{1, {10, 7}}}));
}

TEST(CollectionAssembler, IgnoresOtherSuspensionsAndWhatBeganEarlier) {
    Script script;
    script.end(50, 7).restart(60);
    // One thread asks for a suspension while another's, for tiering, is under way.
    script.at(90, EventId::SuspendBegin, {0}, 1)
        .at(95, EventId::SuspendBegin, {1}, 2)
        .at(96, EventId::SuspendEnd, {}, 1)
        .restart(99);
    script.at(100, EventId::SuspendEnd, {}, 2)
        .at(101, EventId::GcStart, {8, 0, 0, 0})
        .end(110, 8)
        .restart(115);
    EXPECT_EQ(script.pauses(), (PauseMap{{8, {20}}}));
}

TEST(Regions, ChangesReplayToEachList) {
    for_all([] {
        RegionMap map;
        std::vector<Region> before;
        for (int round = 0; round < 4; ++round) {
            std::vector<Region> now;
            uint64_t size = 0;
            for (Address start = 1; start <= 8; ++start) {
                if (pick_flag()) {
                    size +=
                        now.emplace_back(Region{start, pick(0, 1), 4, pick<uint8_t>(0, 1)}).size;
                }
            }
            Collection collection;
            collection.changed_regions = map.changes_to(now);
            EXPECT_EQ(collection.changed_regions.empty(), before == now);
            map.advance(collection);
            EXPECT_TRUE(std::ranges::equal(map.regions(), now, {},
                                           [](const auto& item) { return item.second; }));
            EXPECT_EQ(map.by_generation()[0].size + map.by_generation()[1].size, size);
            before = now;
        }
    });
}

std::string entry(Address start, Address end, std::string_view access, std::string_view path,
                  uint64_t kilobytes, std::string_view flags = "rd") {
    return fmt::format(
        "{:x}-{:x} {} 00000000 00:00 0   {}\nSize: 1 kB\nRss:  {} kB\nSwap: 0 kB\nVmFlags: {} \n",
        start, end, access, path, kilobytes, flags);
}

TEST(ResidentMemory, EachKindOfMappingHasItsPart) {
    const auto mappings = os::parse_mappings(
        entry(0x1000, 0x2000, "rw-p", "[heap]", 100) +
        entry(0x400'0000, 0x410'0000, "rw-p", "", 200, "rd nr") +
        entry(0x7F0'1000, 0x800'0000, "rw-p", "",
              7) + // the collector's tables, just below its range
        entry(0x800'0000, 0x840'0000, "rw-p", "", 1000) +
        entry(0x840'0000, 0x880'0000, "---p", "", 0, "dd") +
        entry(0x880'0000, 0x8C0'0000, "rw-p", "", 2000) +
        entry(0x8C0'0000, 0xF000'0000, "---p", "", 0, "dd") +
        entry(0xF100'1000, 0xF200'0000, "rw-p", "", 500) + // a stack, and a large block of malloc
        entry(0xF300'0000, 0xF300'1000, "r-xs", "/memfd:doublemapper (deleted)", 4) +
        entry(0xF400'0000, 0xF400'8000, "r-xp", "/opt/my app/libz.so", 32) +
        entry(0xF500'0000, 0xF500'8000, "rw-p", "", 16, "nr dd") +
        entry(0xF600'0000, 0xF600'8000, "rw-p", "[stack]", 8));
    EXPECT_EQ(mappings.at(9).path, "/opt/my app/libz.so");
    constexpr uint64_t kKilobyte = 1024;
    const MemoryFacts facts{{},
                            1200 * kKilobyte,
                            {0xF180'0000},
                            250 * kKilobyte,
                            460 * kKilobyte,
                            [](Address, Address) { return 40 * kKilobyte; }};
    std::vector<uint64_t> parts = divide_resident(mappings, facts);
    std::ranges::transform(parts, parts.begin(), [](uint64_t bytes) { return bytes / kKilobyte; });
    EXPECT_EQ(parts, (std::vector<uint64_t>{1200, 1800, 0, 4, 48, 710, 50, 32, 16, 7}));
}

TEST(ResidentMemory, PartsAddUpWhateverTheTextAndTheFacts) {
    for_all([] {
        const std::string text = entry(0x1000, 0x9000, "rw-p", "", 12) +
                                 entry(0x9000, 0x10'0000, "---p", "", 0, "dd") +
                                 entry(0x20'0000, 0x30'0000, "rw-p", "[heap]", 5);
        const auto mappings =
            os::parse_mappings(std::string(text_of(damaged(data_of(bytes_of(text))))));
        const MemoryFacts facts{{{pick(0, 0x30'0000), pick(0, 0x1000), 1, 0}},
                                pick_bits(),
                                {pick(0, 0x9000)},
                                pick_bits(),
                                pick_bits(),
                                [](Address, Address) { return pick_bits(); }};
        const std::vector<uint64_t> parts = divide_resident(mappings, facts);
        EXPECT_EQ(std::accumulate(parts.begin(), parts.end(), uint64_t{0}),
                  std::accumulate(
                      mappings.begin(), mappings.end(), uint64_t{0},
                      [](uint64_t sum, const os::Mapping& each) { return sum + each.resident; }));
    });
}

uint64_t bytes_unmapped(agent::Notes& notes) {
    ByteWriter out;
    notes.collect_fates();
    notes.send_fates(out);
    Bytes stream = out.bytes();
    ByteReader fields(wire::take_message(stream).value_or(wire::Received{}).fields);
    uint64_t sum = 0;
    for (size_t count = fields.count(); count > 0; --count) {
        sum +=
            std::array{fields.varint(), fields.varint(), fields.varint(), fields.varint()}.back();
    }
    return sum;
}

TEST(NativeBlocks, EachPageIsUnmappedOnce) {
    const Pages<agent::BlockFilter> filter;
    for_all([&] {
        const Pages<agent::Sampler> sampler;
        sampler->wakeup = -1;
        agent::Notes notes(*sampler, 0);
        agent::NativeBlocks blocks(notes, *filter);
        std::array<bool, 24> pages{};
        for (int step = 0; step < 12; ++step) {
            const size_t first = pick(0, pages.size() - 1);
            const auto range = std::span(pages).subspan(first, pick(1, pages.size() - first));
            const uint64_t size = range.size() * page_size() - pick(0, page_size() - 1);
            const auto known = static_cast<uint64_t>(std::ranges::count(range, true));
            EXPECT_EQ(blocks.unmapped(first * page_size(), size), known != 0);
            EXPECT_EQ(bytes_unmapped(notes), known * page_size());
            std::ranges::fill(range, pick_flag());
            if (range[0]) {
                blocks.mapped(first * page_size(), size);
            }
        }
    });
}

TEST(Needs, BringEachWantedEventExactlyOnce) {
    for_all([] {
        agent::Needs needs;
        std::map<std::pair<std::string, uint64_t>, uint32_t> levels;
        for (size_t count = pick(1, 8); count > 0; --count) {
            const std::string provider = pick_flag() ? "One" : "Other";
            const std::array<uint64_t, 2> keywords{1U << pick(0, 5), 1U << pick(0, 5)};
            const auto level = pick<uint32_t>(1, 5);
            needs.events(provider, keywords[0] | keywords[1], level, pick(0, 5) == 0);
            for (const uint64_t keyword : keywords) {
                levels[{provider, keyword}] = std::max(levels[{provider, keyword}], level);
            }
        }
        for (const auto& wanted : levels) {
            size_t bringing = 0;
            for (const agent::Subscription& each : needs.subscriptions()) {
                if (each.provider.view() == wanted.first.first &&
                    (each.keywords & wanted.first.second) != 0) {
                    ++bringing;
                    EXPECT_GE(each.level, wanted.second);
                }
            }
            EXPECT_EQ(bringing, 1U);
        }
    });
}

TEST(Sampling, BringsWhatAFeatureRestsOnAndListsItLast) {
    using Metrics = std::vector<std::string>;
    Sampling sampling;
    EXPECT_EQ(sampling.metrics(), Metrics{"cpu"});
    sampling.flagged = wire::kLive;
    EXPECT_EQ(sampling.metrics(), (Metrics{"live", "alloc", "gc"}));
    sampling.flagged |= wire::kAllocExact;
    EXPECT_EQ(sampling.features(), wire::kAllocExact | wire::kLive | wire::kGc);
}

void add_wide(ByteWriter& out, std::u16string_view text) {
    out.raw(bytes_of_items(std::span(text)));
    out.fixed(char16_t{0});
}

TEST(EventPayload, FieldsAreNamedAndTheRestIsShownRaw) {
    ByteWriter metadata;
    metadata.fixed(uint32_t{3});
    add_wide(metadata, u"Sold");
    metadata.fixed(std::array<uint32_t, 5>{0, 0, 0, 4, 3}); // keywords, version, level, fields
    for (const auto& [type, name] : {std::pair{18U, u"item"}, {9U, u"change"}, {19U, u"list"}}) {
        metadata.fixed(type);
        add_wide(metadata, name);
    }
    ByteWriter payload;
    add_wide(payload, u"thé");
    payload.fixed(int32_t{-2});
    payload.fixed(uint16_t{0xBEEF});
    const formats::EventKind kind = formats::read_event_kind("Shop", 3, metadata.bytes());
    EXPECT_EQ(kind.name, "Shop/Sold");
    EXPECT_EQ(formats::payload_text(kind, payload.bytes()), "item=\"thé\" change=-2 data=efbe");
    EXPECT_EQ(formats::payload_text(kind, payload.bytes().first(2)), "data=7400");
    for_all([&] {
        const auto broken = formats::read_event_kind("Shop", 3, damaged(data_of(metadata.bytes())));
        EXPECT_TRUE(broken.name.starts_with("Shop/"));
        EXPECT_LT(formats::payload_text(broken, damaged(data_of(payload.bytes()))).size(), 1000U);
    });
}

} // namespace
} // namespace clrscope::test
