#include "property.h"

#include "formats/etl/descriptions.h"
#include "formats/etl/xpress.h"
#include "formats/event_payload.h"

namespace clrscope::test {
namespace {

using namespace formats::etl;

// Writes steps as MS-XCA has them, and keeps what they stand for.
class XpressWriter {
public:
    Data packed;
    Data plain;

    void literal(uint8_t value) {
        begin_step(false);
        packed.push_back(value);
        plain.push_back(value);
    }

    void match(size_t distance, size_t length) {
        begin_step(true);
        for (size_t index = 0; index < length; ++index) {
            plain.push_back(plain[plain.size() - distance]);
        }
        length -= 3;
        put((distance - 1) << 3U | std::min<size_t>(length, 7), 2);
        if (length < 7) {
            return;
        }
        const auto half = static_cast<uint8_t>(std::min<size_t>(length - 7, 15));
        if (shared_byte_ != 0) {
            packed[std::exchange(shared_byte_, 0)] |= static_cast<uint8_t>(half << 4U);
        } else {
            shared_byte_ = packed.size();
            packed.push_back(half);
        }
        if (half == 15) {
            put(std::min<size_t>(length - 22, 255), 1);
            put(length <= UINT16_MAX ? length : 0, length >= 277 ? 2 : 0);
            put(length, length > UINT16_MAX ? 4 : 0);
        }
    }

private:
    void put(size_t value, size_t size) {
        for (size_t index = 0; index < size; ++index) {
            packed.push_back(static_cast<uint8_t>(value >> (8 * index)));
        }
    }

    void begin_step(bool is_match) {
        if (steps_ % 32 == 0) {
            flags_ = packed.size();
            put(0, 4);
        }
        const size_t bit = 31 - steps_++ % 32;
        packed[flags_ + bit / 8] |= static_cast<uint8_t>(is_match ? 1U << (bit % 8) : 0);
    }

    size_t steps_ = 0;
    size_t flags_ = 0;
    size_t shared_byte_ = 0;
};

TEST(Xpress, GivesBackWhatWasPacked) {
    for_all([] {
        XpressWriter writer;
        for (size_t steps = pick(1, 80); steps > 0; --steps) {
            if (writer.plain.empty() || pick_flag()) {
                writer.literal(pick<uint8_t>(0, 255));
            } else {
                const size_t longest = pick(0, 60) == 0 ? 70'000 : size_t{10} << pick(0, 5);
                writer.match(pick(1, std::min<size_t>(writer.plain.size(), 8192)),
                             pick(3, longest));
            }
        }
        Data out(writer.plain.size());
        ASSERT_TRUE(unpack_xpress(writer.packed, out));
        EXPECT_EQ(out, writer.plain);
        EXPECT_FALSE(unpack_xpress(Bytes(writer.packed).first(writer.packed.size() - 1), out));
        unpack_xpress(damaged(writer.packed), out);
    });
}

TEST(EtlDescriptions, AnyBytesGiveATextOfLimitedSize) {
    for_all([] {
        const Data payload = pick_bytes(200);
        const formats::EventKind own = read_schema("Own", pick_bytes(200), 0);
        EXPECT_TRUE(own.name.starts_with("Own/"));
        EXPECT_LT(payload_text(own, payload).size(), size_t{20} << 20U);
        if (const auto info = read_event_info(pick_bytes(400))) {
            EXPECT_LT(payload_text(info->kind, payload).size(), size_t{20} << 20U);
        }
    });
}

} // namespace
} // namespace clrscope::test
