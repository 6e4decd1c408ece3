// The small parts that the rest builds on, those of the signal handler among them.

#include "property.h"

#include "agent/signal/rule_cache.h"
#include "agent/signal/sample_queue.h"
#include "agent/system/self_memory.h"
#include "base/key_map.h"
#include "base/page_size.h"
#include "base/pages.h"
#include "base/short_text.h"
#include "cli/quantities.h"
#include "clr/rich_debug_info.h"
#include "support/text.h"

#include <map>
#include <sstream>
#include <thread>

namespace clrscope::test {
namespace {

using namespace agent;
using namespace std::string_view_literals;

TEST(Bytes, NumbersAreLeb128) {
    ByteWriter out;
    out.varint(127);
    out.varint(624'485);
    out.zigzag(-1);
    out.zigzag(1);
    out.zigzag(INT64_MIN);
    EXPECT_EQ(to_hex(out.bytes()), "7fe58e260102ffffffffffffffffff01");
}

TEST(Bytes, ReadBackAsWrittenAndFailWhenCut) {
    for_all([] {
        const uint64_t number = pick_bits();
        const auto difference = static_cast<int64_t>(pick_flag() ? pick_bits() : ~pick_bits());
        const std::string text = pick_text();
        ByteWriter out;
        out.varint(number);
        out.zigzag(difference);
        out.text(text);
        for (size_t size = 0; size <= out.size(); ++size) {
            ByteReader in(out.bytes().first(size));
            const std::tuple read{in.varint(), in.zigzag(), std::string(in.text())};
            ASSERT_EQ(in.ok(), size == out.size());
            ASSERT_TRUE(!in.ok() || read == std::tuple(number, difference, text));
        }
    });
}

TEST(Bytes, NumbersOutOfRangeFailTheReader) {
    const auto fails = [](const Data& data, auto read) {
        ByteReader in(data);
        return (in.*read)() == 0 && !in.ok() && in.at_end();
    };
    EXPECT_TRUE(fails({0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1},
                      &ByteReader::varint));
    EXPECT_TRUE(fails({0x81, 0x80, 0x80, 0x80, 0x10, 0}, &ByteReader::varint32));
    EXPECT_TRUE(fails({3, 0, 0}, &ByteReader::count));
}

TEST(KeyMap, BehavesAsAnOrderedMapDoes) {
    for_all([] {
        // Few keys, so that the same ones are put and erased; enough to make the map grow.
        std::vector<uint64_t> keys(pick(1, 100));
        std::ranges::generate(keys, [] { return pick_bits() | 1U; });
        KeyMap<size_t> map;
        std::map<uint64_t, size_t> model;
        for (size_t turn = pick(0, 250); turn > 0; --turn) {
            const uint64_t key = keys[pick(0, keys.size() - 1)];
            if (turn % 4 == 1) {
                map.erase(key);
                model.erase(key);
            } else {
                ASSERT_TRUE(map.put(key, turn));
                model[key] = turn;
            }
        }
        ASSERT_EQ(map.size(), model.size());
        for (const uint64_t key : keys) {
            const size_t* found = map.find(key);
            ASSERT_EQ(found != nullptr ? *found : 0, model[key]);
        }
    });
}

TEST(KeyMap, HasNoKeyZeroAndCanBeCleared) {
    KeyMap<int> map;
    ASSERT_TRUE(map.put(5, 1));
    EXPECT_FALSE(map.put(0, 1));
    EXPECT_EQ(map.find(0), nullptr);
    map.clear();
    ASSERT_TRUE(map.put(6, 1));
    EXPECT_EQ(map.find(5), nullptr);
    EXPECT_EQ(map.size(), 1U);
}

TEST(ShortText, TurnsUtf16IntoUtf8) {
    EXPECT_EQ(ShortText<32>().append_utf16(u"\x7F\u07FF\u0800€😀\U0010FFFF").view(),
              "\x7F\u07FF\u0800€😀\U0010FFFF");
    EXPECT_EQ(ShortText<32>().append_utf16(u"\xDC00x\xD800y\xD800").view(), "\uFFFDx\uFFFDy\uFFFD");
    EXPECT_EQ(ShortText<32>().append_utf16(u"a\0b"sv).view(), "a");
}

TEST(ShortText, CutsOffWhatDoesNotFit) {
    EXPECT_STREQ(ShortText<4>().append_utf16(u"a😀b").c_str(), "a");
    EXPECT_STREQ(ShortText<5>().append_utf16(u"a😀b").c_str(), "a😀");
    EXPECT_STREQ(ShortText<4>().append_number(0).append("abcdef").c_str(), "0abc");
    EXPECT_STREQ(ShortText<20>().append_number(UINT64_MAX).c_str(), "18446744073709551615");
}

TEST(Printable, EscapesWhatCouldDriveATerminal) {
    EXPECT_EQ(printable("Größe<T> 😀"), "Größe<T> 😀");
    EXPECT_EQ(printable("\x1B[2J\n\0\x7F\xC2\x9B"sv), R"(\x1b[2J\x0a\x00\x7f\x9b)");
    const std::string direction_override{'\xE2', '\x80', '\xAE'};
    EXPECT_EQ(printable(direction_override), "\\u202e");
}

TEST(Printable, EscapesWhatIsNotUtf8) {
    EXPECT_EQ(printable("\xC0\xAF"), R"(\xc0\xaf)");
    EXPECT_EQ(printable("\xED\xA0\x80"), R"(\xed\xa0\x80)");
    EXPECT_EQ(printable("\xF4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");
    EXPECT_EQ(printable("\xE2\x82x\xE2"), R"(\xe2\x82x\xe2)");
}

TEST(Printable, CutsByCharacters) {
    EXPECT_EQ(printable("äöü", 3), "äöü");
    EXPECT_EQ(printable("äöüß", 3), "äö…");
}

TEST(Duration, TakesUnitsAndSums) {
    EXPECT_EQ(cli::parse_duration("30"), 30 * kSecond);
    EXPECT_EQ(cli::parse_duration("0.1s"), 100 * kMillisecond);
    EXPECT_EQ(cli::parse_duration("250ms"), 250 * kMillisecond);
    EXPECT_EQ(cli::parse_duration("1.5m"), 90 * kSecond);
    EXPECT_EQ(cli::parse_duration("2min"), 120 * kSecond);
    EXPECT_EQ(cli::parse_duration("1d1h30m"), 91'800 * kSecond);
    EXPECT_EQ(cli::parse_duration("1h1d"), 90'000 * kSecond);
    EXPECT_EQ(cli::parse_duration("0.5d1d"), 129'600 * kSecond);
}

TEST(Duration, RefusesAllElse) {
    for (const char* text : {"", "s", "-1s", "1h30", "5x", "5 s", "1e3", "nan", "inf", "366d",
                             "1..2", "1sec", "d", "1hd", "1d30"}) {
        EXPECT_EQ(cli::parse_duration(text), std::nullopt) << text;
    }
}

// The runtime's side of the format.
class NibbleWriter {
public:
    void number(uint32_t value) {
        std::ostringstream octal;
        octal << std::oct << value;
        for (const char digit : octal.str()) {
            nibbles_.push_back(static_cast<uint8_t>(8 + digit - '0'));
        }
        nibbles_.back() -= 8;
    }

    void difference(uint32_t& previous, uint32_t value) {
        const auto change = static_cast<int32_t>(value - std::exchange(previous, value));
        number(static_cast<uint32_t>(change < 0 ? -change * 2 + 1 : change * 2));
    }

    void pointer(uint64_t value) {
        for (int index = 0; index < 16; ++index, value /= 16) {
            nibbles_.push_back(static_cast<uint8_t>(value % 16));
        }
    }

    Data bytes() const {
        Data data((nibbles_.size() + 1) / 2);
        for (size_t at = 0; at < nibbles_.size(); ++at) {
            data[at / 2] |= static_cast<uint8_t>(nibbles_[at] * (at % 2 == 0 ? 1 : 16));
        }
        return data;
    }

private:
    Data nibbles_;
};

struct InlineTree {
    std::vector<clr::InlineNode> nodes;
    std::vector<clr::InlineMapping> mappings;

    Data encoded() const {
        constexpr auto kPrologue = static_cast<uint32_t>(-2);
        NibbleWriter out;
        out.number(static_cast<uint32_t>(nodes.size()));
        out.number(static_cast<uint32_t>(mappings.size()));
        clr::InlineNode last_node{0, kPrologue, 0, 0};
        for (const clr::InlineNode& node : nodes) {
            out.pointer(node.function);
            out.difference(last_node.call_il_offset, node.call_il_offset);
            out.difference(last_node.child, node.child);
            out.difference(last_node.sibling, node.sibling);
        }
        clr::InlineMapping last{0, 0, kPrologue};
        for (const clr::InlineMapping& mapping : mappings) {
            out.number(mapping.native_offset - last.native_offset);
            last.native_offset = mapping.native_offset;
            out.difference(last.node, mapping.node);
            out.difference(last.il_offset, mapping.il_offset);
            out.number(16);
        }
        return out.bytes();
    }
};

InlineTree pick_inline_tree() {
    InlineTree tree{std::vector<clr::InlineNode>(pick(1, 6)),
                    std::vector<clr::InlineMapping>(pick(0, 6))};
    const auto pick_node = [&] { return pick<uint32_t>(0, tree.nodes.size() - 1); };
    const auto pick_il_offset = [] { return pick<uint32_t>(0, pick_flag() ? 9 : 70'000) - 3; };
    for (clr::InlineNode& node : tree.nodes) {
        node = {pick_bits(), pick_il_offset(), pick_node(), pick_node()};
    }
    uint32_t offset = 0;
    for (clr::InlineMapping& mapping : tree.mappings) {
        offset += pick<uint32_t>(0, 600);
        mapping = {offset, pick_node(), pick_il_offset()};
    }
    return tree;
}

TEST(RichDebugInfo, DecodesWhatTheRuntimeEncodes) {
    for_all([] {
        const InlineTree tree = pick_inline_tree();
        clr::RichDebugInfo info;
        ASSERT_TRUE(clr::decode_rich_debug_info(tree.encoded(), tree.nodes[0].function, info));
        const InlineTree decoded{{info.nodes.begin(), info.nodes.end()},
                                 {info.mappings.begin(), info.mappings.end()}};
        EXPECT_EQ(decoded.encoded(), tree.encoded());
    });
}

TEST(RichDebugInfo, RefusesWhatDoesNotAddUp) {
    for_all([] {
        InlineTree tree = pick_inline_tree();
        const clr::FunctionId root = tree.nodes[0].function;
        clr::RichDebugInfo info;
        Data data = tree.encoded();
        EXPECT_FALSE(clr::decode_rich_debug_info(data, root + 1, info));
        const Bytes cut = Bytes(data).first(pick(0, data.size() - 1));
        EXPECT_FALSE(clr::decode_rich_debug_info(cut, root, info));
        data.push_back(0);
        EXPECT_FALSE(clr::decode_rich_debug_info(data, root, info));

        tree.mappings.push_back({10'000, 0, 0});
        const std::array links{&tree.nodes.back().child, &tree.nodes.back().sibling,
                               &tree.mappings.back().node};
        *links[pick(0, 2)] = static_cast<uint32_t>(tree.nodes.size());
        EXPECT_FALSE(clr::decode_rich_debug_info(tree.encoded(), root, info));
    });
}

template <class T> struct Zeroed : Pages<T> {
    Zeroed() {
        if (!*this) {
            throw std::bad_alloc();
        }
    }
};

constexpr size_t kQueueSize = 1024;
using Queue = SampleQueue<kQueueSize>;

bool push(Queue& queue, Bytes record) {
    const auto place = queue.reserve(record.size());
    if (place) {
        std::ranges::copy(record, place->bytes.begin());
        queue.commit(place->position);
    }
    return place.has_value();
}

std::vector<Data> take_all(Queue& queue) {
    std::vector<Data> records;
    queue.drain(queue.head(),
                [&](uint64_t, Bytes bytes) { records.emplace_back(bytes.begin(), bytes.end()); });
    return records;
}

TEST(SampleQueue, KeepsRecordsInOrderOverManyLaps) {
    for_all([] {
        const Zeroed<Queue> queue;
        std::vector<Data> waiting;
        for (uint8_t turn = 1; turn < 60; ++turn) {
            const Data record(pick(1, 300), turn);
            if (push(*queue, record)) {
                waiting.push_back(record);
            } else {
                ASSERT_FALSE(waiting.empty());
            }
            const size_t action = pick(0, 7);
            if (action < 2) {
                ASSERT_EQ(take_all(*queue), std::exchange(waiting, {}));
            }
            if (action % 4 == 1) {
                queue->rewind();
            }
        }
        EXPECT_EQ(take_all(*queue), waiting);
        EXPECT_EQ(queue->used(), 0U);
    });
}

TEST(SampleQueue, WaitsForARecordThatIsStillBeingWritten) {
    const Zeroed<Queue> queue;
    // On the second lap, the first one's header is in the same place.
    ASSERT_TRUE(push(*queue, Data(kQueueSize - 16)));
    EXPECT_FALSE(push(*queue, Data(1)));
    take_all(*queue);
    const uint64_t unfinished = queue->reserve(8).value_or(Queue::Reservation{}).position;
    ASSERT_TRUE(push(*queue, Data(8)));
    EXPECT_FALSE(queue->drain(queue->head(), [](uint64_t, Bytes) { ADD_FAILURE(); }));
    queue->commit(unfinished);
    EXPECT_EQ(take_all(*queue).size(), 2U);
}

TEST(SampleQueue, RewindsOnlyWhenEmpty) {
    const Zeroed<Queue> queue;
    ASSERT_TRUE(push(*queue, Data(304)));
    take_all(*queue);
    ASSERT_TRUE(push(*queue, Data(16)));
    queue->rewind();
    EXPECT_EQ(queue->head(), 352U);
    take_all(*queue);
    queue->rewind();
    EXPECT_EQ(queue->head(), kQueueSize);
    EXPECT_EQ(queue->used(), 0U);
}

TEST(SampleQueue, LosesAndTearsNothingWithSeveralProducers) {
    constexpr uint8_t kProducers = 4;
    constexpr size_t kRecordsEach = 5'000;
    const auto record_of = [](uint8_t producer, size_t index) {
        Data record(2 + index % 90, static_cast<uint8_t>(index));
        record[0] = producer;
        return record;
    };
    const Zeroed<Queue> queue;
    const Nanos deadline = monotonic_now() + 60 * kSecond;
    // A sleep, since a yield would cost a whole time slice on a busy machine.
    const auto wait = [&] {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        return monotonic_now() < deadline;
    };
    std::array<std::jthread, kProducers> producers;
    for (uint8_t producer = 0; producer < kProducers; ++producer) {
        producers[producer] = std::jthread([&, producer] {
            for (size_t index = 0; index < kRecordsEach && monotonic_now() < deadline; ++index) {
                while (!push(*queue, record_of(producer, index)) && wait()) {
                }
            }
        });
    }
    std::array<size_t, kProducers> next{};
    size_t count = 0;
    size_t intact = 0;
    while (count < kProducers * kRecordsEach && wait()) {
        for (const Data& record : take_all(*queue)) {
            const auto producer = static_cast<uint8_t>(record[0] % kProducers);
            intact += record == record_of(producer, next[producer]++) ? 1 : 0;
            ++count;
        }
        queue->rewind();
    }
    EXPECT_EQ(intact, kProducers * kRecordsEach);
}

class RuleCacheTest : public testing::Test {
protected:
    static unwind::Registers frame_at(Address pc, bool after_call = true) {
        return {pc, {}, 0, after_call};
    }

    void put(Address pc, int32_t size, Lifetime lifetime = Lifetime::Forever) const {
        cache->put(frame_at(pc), unwind::Rule::frame(size), cache->stamp(lifetime));
    }

    // Zero if there is no rule.
    int32_t size_at(const unwind::Registers& frame,
                    Lifetime shortest = Lifetime::UntilLibraryChange) const {
        unwind::Rule rule;
        return cache->find(frame, shortest, rule) ? rule.cfa_offset : 0;
    }

    Zeroed<RuleCache> cache;
};

TEST_F(RuleCacheTest, GivesTheLatestRuleOfAnAddress) {
    EXPECT_EQ(size_at(frame_at(0, false)), 0);
    for (int32_t size = 8; size <= 32; size += 8) {
        put(100, size);
        EXPECT_EQ(size_at(frame_at(100)), size);
    }
    EXPECT_EQ(size_at(frame_at(100, false)), 0);
    EXPECT_EQ(size_at(frame_at(101)), 0);
}

TEST_F(RuleCacheTest, ExpiresOneLifetimeAtATime) {
    put(100, 8);
    put(200, 16, Lifetime::UntilAssemblyUnload);
    put(300, 24, Lifetime::UntilMethodUnload);
    cache->expire(Lifetime::UntilMethodUnload);
    EXPECT_EQ(size_at(frame_at(100)), 8);
    EXPECT_EQ(size_at(frame_at(200)), 16);
    EXPECT_EQ(size_at(frame_at(300)), 0);
    put(300, 32, Lifetime::UntilMethodUnload);
    EXPECT_EQ(size_at(frame_at(300)), 32);
}

TEST_F(RuleCacheTest, IgnoresARuleWorkedOutBeforeAnUnload) {
    const Stamp early = cache->stamp(Lifetime::UntilAssemblyUnload);
    cache->expire(Lifetime::UntilAssemblyUnload);
    cache->put(frame_at(100), unwind::Rule::frame(8), early);
    EXPECT_EQ(size_at(frame_at(100)), 0);
}

TEST_F(RuleCacheTest, HidesRulesThatAreTooShortLived) {
    put(100, 8, Lifetime::UntilLibraryChange);
    EXPECT_EQ(size_at(frame_at(100), Lifetime::UntilMethodUnload), 0);
    EXPECT_EQ(size_at(frame_at(100), Lifetime::UntilLibraryChange), 8);
}

TEST_F(RuleCacheTest, ForgetsButNeverMixesUpWhenFull) {
    constexpr int32_t kCount = 200'000;
    for (int32_t pc = 1; pc <= kCount; ++pc) {
        put(static_cast<Address>(pc), pc);
    }
    int32_t kept = 0;
    for (int32_t pc = 1; pc <= kCount; ++pc) {
        const int32_t size = size_at(frame_at(static_cast<Address>(pc)));
        ASSERT_TRUE(size == 0 || size == pc) << pc;
        kept += size != 0 ? 1 : 0;
    }
    EXPECT_GT(kept, 60'000);
}

TEST(SelfMemory, ReadsUpToAnUnreadablePage) {
    // More than a pipe holds.
    constexpr size_t kReadable = 20 * kLargestPage;
    const Zeroed<std::array<uint8_t, kReadable + kLargestPage>> pages;
    const auto readable = std::span(*pages).first(kReadable);
    for (size_t at = 0; at < kReadable; ++at) {
        readable[at] = static_cast<uint8_t>(at % 251);
    }
    // Not munmap, since another mapping could take its place.
    ASSERT_EQ(mprotect(pages->data() + kReadable, page_size(), PROT_NONE), 0);
    const Address end = address_of(readable.data()) + kReadable;
    SelfMemory memory;
    for (const size_t size :
         {size_t{0}, size_t{1}, page_size() - 1, page_size(), page_size() + 1, kReadable - 7}) {
        Data out(size + 100);
        ASSERT_EQ(memory.read_some(end - size, out), size);
        EXPECT_TRUE(std::ranges::equal(Bytes(out).first(size), readable.last(size))) << size;
    }
    EXPECT_FALSE(memory.get<uint64_t>(end - 4));
    EXPECT_FALSE(memory.get<uint64_t>(0));
    EXPECT_EQ(memory.get<uint8_t>(end - kReadable + 5), 5);
}

} // namespace
} // namespace clrscope::test
