#include "formats/event_kind.h"

#include "clr/event_layouts.h"
#include "clr/runtime_events.h"
#include "support/text.h"

#include <map>
#include <sstream>

namespace clrscope::formats {
namespace {

constexpr unsigned kDeepestField = 8;
constexpr uint8_t kFieldsWithArraysTag = 2;

EventField field_of(const std::string& word, uint32_t pointer_size) {
    using enum FieldType;
    constexpr std::string_view kLetters = "bhuqilxstdgyfaS46n";
    constexpr std::array kTypes{Byte,        UInt16,       UInt32,  UInt64, Int32, Int64,
                                Hex64,       String,       Boolean, Double, Guid,  Hex32,
                                WindowsTime, NarrowString, Sid,     Ipv4,   Ipv6,  Port};
    const char letter = word[0] != 'p' ? word[0] : (pointer_size == sizeof(uint32_t) ? 'y' : 'x');
    return {kTypes.at(kLetters.find(letter)),
            word.substr(2),
            {},
            static_cast<uint16_t>(letter == 'S' ? 2 * pointer_size : 0)};
}

EventKind completed(const std::string& provider, uint32_t id, EventKind kind,
                    uint32_t pointer_size) {
    if (auto known = runtime_event_kind(provider, id, pointer_size)) {
        return std::move(*known);
    }
    kind.name = kind.name.empty() ? fmt::format("{}/Event{}", provider, id)
                                  : fmt::format("{}/{}", provider, kind.name);
    return kind;
}

std::vector<EventField> read_plain_fields(ByteReader& in, unsigned depth) {
    std::vector<EventField> fields;
    if (depth > kDeepestField) {
        in.fail();
    }
    for (auto count = in.fixed<uint32_t>(); count > 0 && in.ok(); --count) {
        EventField& field = fields.emplace_back();
        field.type = in.fixed<FieldType>();
        if (field.type == FieldType::Object) {
            field.members = read_plain_fields(in, depth + 1);
        }
        field.name = wide_text(in);
    }
    return fields;
}

// The two later encodings give each field a size, and know arrays.
class SizedFields {
public:
    explicit SizedFields(bool is_version_6) : is_version_6_(is_version_6) {}

    std::vector<EventField> read(ByteReader& in, unsigned depth) const {
        std::vector<EventField> fields;
        for (uint32_t count = is_version_6_ ? in.fixed<uint16_t>() : in.fixed<uint32_t>();
             count > 0 && in.ok(); --count) {
            ByteReader own(in.take(is_version_6_ ? in.fixed<uint16_t>()
                                                 : in.fixed<uint32_t>() - sizeof(uint32_t)));
            std::string name = is_version_6_ ? std::string(own.text()) : wide_text(own);
            fields.push_back(read_type(own, depth));
            fields.back().name = std::move(name);
            if (!own.ok()) {
                in.fail();
            }
        }
        return fields;
    }

private:
    EventField read_type(ByteReader& in, unsigned depth) const {
        using enum FieldType;
        if (depth > kDeepestField) {
            in.fail();
        }
        EventField field{is_version_6_ ? FieldType{in.byte()} : in.fixed<FieldType>(), ""};
        if (field.type == Object) {
            field.members = read(in, depth + 1);
        } else if (field.type == Array || field.type == FixedArray || field.type == RelativeArray ||
                   field.type == PlacedArray) {
            field.members.push_back(read_type(in, depth + 1));
            field.length = field.type == FixedArray ? in.fixed<uint16_t>() : 0;
        } else if (field.type == FileTime && is_version_6_) {
            field.type = SystemTime;
        }
        return field;
    }

    bool is_version_6_;
};

} // namespace

EventLayouts::EventLayouts(std::string_view text) {
    std::istringstream words{std::string(text)};
    uint32_t id = 0;
    const auto number = [](const std::string& word) {
        return static_cast<uint32_t>(std::stoul(word, nullptr, 0));
    };
    for (std::string word; words >> word;) {
        if (word[0] == '=') {
            layouts_[id].fields = layouts_.at(number(word.substr(1))).fields;
        } else if (contains(word, ":")) {
            layouts_[id].fields.push_back(word);
        } else {
            id = number(word);
            words >> layouts_[id].name;
        }
    }
}

std::optional<EventKind> EventLayouts::find(uint32_t id, uint32_t pointer_size) const {
    const auto found = layouts_.find(id);
    if (found == layouts_.end()) {
        return std::nullopt;
    }
    EventKind kind{found->second.name, {}};
    for (const std::string& word : found->second.fields) {
        kind.fields.push_back(field_of(word, pointer_size));
    }
    return kind;
}

std::optional<EventKind> runtime_event_kind(std::string_view provider, uint32_t id,
                                            uint32_t pointer_size) {
    static const std::map<std::string_view, EventLayouts> known{
        {clr::kRuntimeProvider, EventLayouts(clr::kRuntimeEventLayouts)},
        {clr::kRundownProvider, EventLayouts(clr::kRundownEventLayouts)},
        {clr::kPrivateProvider, EventLayouts(clr::kPrivateEventLayouts)},
        {clr::kSamplerProvider, EventLayouts(clr::kSamplerEventLayouts)}};
    auto kind = known.contains(provider) ? known.at(provider).find(id, pointer_size) : std::nullopt;
    if (kind) {
        kind->name = fmt::format("{}/{}", provider, kind->name);
    }
    return kind;
}

std::string wide_text(ByteReader& in) {
    std::u16string wide;
    while (const auto unit = in.fixed<char16_t>()) {
        wide += unit;
    }
    return to_utf8(wide);
}

EventKind read_event_kind(const std::string& provider, uint32_t id, Bytes metadata,
                          uint32_t pointer_size) {
    ByteReader in(metadata);
    in.fixed<uint32_t>(); // the id
    EventKind kind{wide_text(in), {}};
    in.take(sizeof(uint64_t) + 2 * sizeof(uint32_t)); // keywords, version, level
    kind.fields = read_plain_fields(in, 0);
    bool ok = in.ok();
    while (!in.at_end()) {
        const auto size = in.fixed<uint32_t>();
        const uint8_t tag = in.byte();
        if (ByteReader content(in.take(size)); tag == kFieldsWithArraysTag) {
            kind.fields = SizedFields(false).read(content, 0);
            ok = content.ok();
        }
    }
    kind.fields.resize(ok ? kind.fields.size() : 0);
    return completed(provider, id, std::move(kind), pointer_size);
}

EventKind read_event_kind_6(const std::string& provider, uint32_t id, ByteReader& row,
                            uint32_t pointer_size) {
    EventKind kind{std::string(row.text()), SizedFields(true).read(row, 0)};
    kind.fields.resize(row.ok() ? kind.fields.size() : 0);
    // The events of collect-linux describe a text with a length by its unit alone.
    for (EventField& field : kind.fields) {
        if (provider.starts_with("Universal.") && field.type == FieldType::Utf8Unit) {
            field = {FieldType::Array, field.name, {{FieldType::Utf8Unit, ""}}};
        }
    }
    return completed(provider, id, std::move(kind), pointer_size);
}

} // namespace clrscope::formats
