#include "formats/event_payload.h"

#include "heap/values.h"
#include "support/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <bit>
#include <ranges>

namespace clrscope::formats {
namespace {

constexpr size_t kMostBytesShown = 64;
// Items can have no size, so that the payload does not limit them.
constexpr size_t kMostValues = 70'000;

std::string system_time_text(ByteReader& in) {
    const auto [year, month, weekday, day, hour, minute, second, milli] =
        in.fixed<std::array<uint16_t, 8>>();
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}", year, month, day, hour, minute,
                       second, milli);
}

// Tenths of microseconds since 1601.
std::string windows_time_text(uint64_t time) {
    constexpr uint64_t kPerSecond = 10'000'000;
    constexpr uint64_t kUntil1970 = 11'644'473'600;
    constexpr uint64_t kUntil3000 = 44'148'153'600;
    const uint64_t seconds = time / kPerSecond;
    return seconds < kUntil1970 || seconds > kUntil3000
               ? std::to_string(time)
               : fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:07}Z",
                             fmt::gmtime(static_cast<time_t>(seconds - kUntil1970)),
                             time % kPerSecond);
}

std::string sid_text(ByteReader& in, size_t before) {
    if (before != 0 && in.fixed<uint32_t>() == 0) {
        return "";
    }
    in.take(elapsed(sizeof(uint32_t), before));
    const auto [revision, count] = in.fixed<std::array<uint8_t, 2>>();
    std::string text = fmt::format("S-{}-{}", revision, in.fixed<std::array<uint8_t, 6>>().back());
    for (size_t index = 0; index < count && in.ok(); ++index) {
        text += fmt::format("-{}", in.fixed<uint32_t>());
    }
    return text;
}

std::string sized_text(ByteReader& in) {
    ByteReader units(in.take(in.fixed<uint16_t>()));
    return wide_text(units);
}

std::string ipv6_text(ByteReader& in) {
    auto groups = in.fixed<std::array<uint16_t, 8>>();
    std::ranges::transform(groups, groups.begin(),
                           [](uint16_t each) { return std::rotl(each, 8); });
    return fmt::format("{:x}", fmt::join(groups, ":"));
}

template <class T> std::string number_text(ByteReader& in) {
    return fmt::format("{}", in.fixed<T>());
}

// Nothing for a type whose size is not known.
std::optional<std::string> scalar_text(const EventField& field, ByteReader& in) {
    using enum FieldType;
    switch (field.type) {
    case Boolean:
        return in.fixed<uint32_t>() != 0 ? "true" : "false";
    case Boolean8:
        return in.byte() != 0 ? "true" : "false";
    case SByte:
        return number_text<int8_t>(in);
    case Byte:
        return number_text<uint8_t>(in);
    case Int16:
        return number_text<int16_t>(in);
    case Char:
    case UInt16:
        return number_text<uint16_t>(in);
    case Int32:
        return number_text<int32_t>(in);
    case UInt32:
        return number_text<uint32_t>(in);
    case Int64:
    case FileTime:
        return number_text<int64_t>(in);
    case UInt64:
        return number_text<uint64_t>(in);
    case VarInt:
        return std::to_string(in.zigzag());
    case VarUInt:
        return std::to_string(in.varint());
    case Hex32:
        return format_address(in.fixed<uint32_t>());
    case Hex64:
        return format_address(in.fixed<uint64_t>());
    case Single:
        return number_text<float>(in);
    case Double:
        return number_text<double>(in);
    case SystemTime:
        return system_time_text(in);
    case Guid:
        return heap::guid_text(in.fixed<clr::Guid>());
    case String:
        return wide_text(in);
    case Utf8Unit:
        return std::string(text_of(in.take(1)));
    case WindowsTime:
        return windows_time_text(in.fixed<uint64_t>());
    case NarrowString:
        return std::string(in.zero_terminated());
    case SizedString:
        return sized_text(in);
    case Sid:
        return sid_text(in, field.length);
    case Ipv4:
        return fmt::format("{}", fmt::join(in.fixed<std::array<uint8_t, 4>>(), "."));
    case Ipv6:
        return ipv6_text(in);
    case Port:
        return std::to_string(std::rotl(in.fixed<uint16_t>(), 8));
    default:
        return std::nullopt;
    }
}

std::string joined(const std::vector<EventValue>& values, std::string_view separator) {
    std::string text;
    for (const EventValue& value : values) {
        text += fmt::format("{0}{1}{2}{3}{4}{3}", text.empty() ? "" : separator, value.name,
                            value.name.empty() ? "" : "=", value.is_string ? "\"" : "", value.text);
    }
    return text;
}

class ValueReader {
public:
    explicit ValueReader(Bytes payload) : payload_(payload) {}

    bool append(const std::vector<EventField>& fields, ByteReader& in,
                std::vector<EventValue>& values) {
        // A later version of an event has more fields.
        return std::ranges::all_of(fields, [&](const EventField& field) {
            return !in.at_end() && ++count_ < kMostValues && append_one(field, in, values);
        });
    }

    // The end of the arrays that lie behind the fields.
    size_t reach() const { return reach_; }

private:
    bool append_one(const EventField& field, ByteReader& in, std::vector<EventValue>& values) {
        if (field.type == FieldType::Object) {
            return append(field.members, in, values);
        }
        const bool is_array = !field.members.empty();
        const auto text = is_array ? array_text(field, in, values) : scalar_text(field, in);
        if (text && in.ok()) {
            values.push_back(
                {field.name, *text,
                 is_array ? is_character(field.members[0].type) : is_string(field.type)});
        }
        return text && in.ok();
    }

    static bool is_string(FieldType type) {
        return type == FieldType::String || type == FieldType::NarrowString ||
               type == FieldType::SizedString;
    }

    static bool is_character(FieldType type) {
        return type == FieldType::Char || type == FieldType::Utf8Unit;
    }

    std::optional<std::string> array_text(const EventField& field, ByteReader& in,
                                          const std::vector<EventValue>& earlier) {
        if (!field.counted_by.empty()) {
            const auto found = std::ranges::find(earlier | std::views::reverse, field.counted_by,
                                                 &EventValue::name);
            const auto count =
                found != earlier.rend() ? parse_number<uint32_t>(found->text) : std::nullopt;
            return count ? items_text(field, in, *count) : std::nullopt;
        }
        if (field.type == FieldType::Array || field.type == FieldType::FixedArray) {
            return items_text(field, in,
                              field.type == FieldType::Array ? in.fixed<uint16_t>() : field.length);
        }
        const auto [offset, size] = in.fixed<std::array<uint16_t, 2>>();
        ByteReader whole(payload_);
        whole.take(offset + (field.type == FieldType::RelativeArray ? in.position() : 0));
        ByteReader items(whole.take(size));
        reach_ = std::max(reach_, whole.position());
        return whole.ok() ? items_text(field, items, std::nullopt) : std::nullopt;
    }

    // Without a count, all that are there.
    std::optional<std::string> items_text(const EventField& field, ByteReader& in,
                                          std::optional<size_t> count) {
        const FieldType type = field.members[0].type;
        if (type == FieldType::Utf8Unit) {
            const std::string_view text = text_of(in.take(count.value_or(in.remaining())));
            return std::string(text.substr(0, text.find('\0')));
        }
        if (type == FieldType::Char) {
            ByteReader units(in.take(count ? 2 * *count : in.remaining()));
            return wide_text(units);
        }
        std::vector<EventValue> items;
        for (size_t index = 0; count ? index < *count : !in.at_end(); ++index) {
            if (!append(field.members, in, items)) {
                return std::nullopt;
            }
        }
        return fmt::format("[{}]", joined(items, ","));
    }

    Bytes payload_;
    size_t count_ = 0;
    size_t reach_ = 0;
};

} // namespace

std::vector<EventValue> payload_values(const EventKind& kind, Bytes payload) {
    ByteReader in(payload);
    std::vector<EventValue> values;
    ValueReader(payload).append(kind.fields, in, values);
    return values;
}

std::string payload_text(const EventKind& kind, Bytes payload) {
    ByteReader in(payload);
    std::vector<EventValue> values;
    ValueReader reader(payload);
    reader.append(kind.fields, in, values);
    // Events that describe themselves store a bool in one byte, and their metadata does not say so.
    std::string text = in.ok() ? joined(values, " ") : "";
    if (const Bytes rest = payload.subspan(in.ok() ? std::max(in.position(), reader.reach()) : 0);
        !rest.empty()) {
        text += fmt::format("{}data={}{}", text.empty() ? "" : " ",
                            to_hex(rest.first(std::min(rest.size(), kMostBytesShown))),
                            rest.size() > kMostBytesShown ? "…" : "");
    }
    return text;
}

} // namespace clrscope::formats
