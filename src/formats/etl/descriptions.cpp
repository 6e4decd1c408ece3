#include "formats/etl/descriptions.h"

#include "support/text.h"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>

namespace clrscope::formats::etl {
namespace {

constexpr unsigned kDeepestStruct = 8;
constexpr size_t kMostFields = 1024;
// Of a type whose size is not known, so that nothing after it is read.
constexpr FieldType kUnknownField{};

enum InType : uint16_t {
    InWide = 1,
    InNarrow,
    InByte = 4,
    InUInt16 = 6,
    InUInt32 = 8,
    InBinary = 14,
    InCountedNarrow = 23,
    InStruct,
    InCountedBinary,
};

struct KnownType {
    uint16_t number;
    std::string_view name; // in a manifest, after "win:"
    FieldType type;
};

constexpr auto kInTypes = [] {
    using enum FieldType;
    return std::to_array<KnownType>({{1, "UnicodeString", String},
                                     {2, "AnsiString", NarrowString},
                                     {3, "Int8", SByte},
                                     {4, "UInt8", Byte},
                                     {5, "Int16", Int16},
                                     {6, "UInt16", UInt16},
                                     {7, "Int32", Int32},
                                     {8, "UInt32", UInt32},
                                     {9, "Int64", Int64},
                                     {10, "UInt64", UInt64},
                                     {11, "Float", Single},
                                     {12, "Double", Double},
                                     {13, "Boolean", Boolean},
                                     {14, "Binary", kUnknownField},
                                     {15, "GUID", Guid},
                                     {16, "Pointer", kPointerField},
                                     {17, "FILETIME", WindowsTime},
                                     {18, "SYSTEMTIME", SystemTime},
                                     {19, "SID", Sid},
                                     {20, "HexInt32", Hex32},
                                     {21, "HexInt64", Hex64},
                                     {22, "CountedUnicodeString", SizedString},
                                     {300, "", SizedString},
                                     {306, "", Char},
                                     {307, "", Utf8Unit},
                                     {308, "", kPointerField}});
}();

// How many there are: a number, or the name of an earlier field.
struct Amount {
    uint16_t fixed = 0;
    std::string field = {};

    explicit operator bool() const { return fixed != 0 || !field.empty(); }
};

EventField array_of(EventField item, FieldType type, const Amount& count = {}) {
    return {type, std::exchange(item.name, ""), {std::move(item)}, count.fixed, count.field};
}

EventField typed_field(const std::string& name, uint16_t in_type, const Amount& length) {
    if (length && (in_type == InWide || in_type == InNarrow || in_type == InBinary)) {
        const FieldType item = in_type == InWide     ? FieldType::Char
                               : in_type == InNarrow ? FieldType::Utf8Unit
                                                     : FieldType::Byte;
        return array_of({item, name}, FieldType::FixedArray, length);
    }
    if (in_type == InCountedNarrow || in_type == InCountedBinary) {
        return array_of({in_type == InCountedNarrow ? FieldType::Utf8Unit : FieldType::Byte, name},
                        FieldType::Array);
    }
    const auto found = std::ranges::find(kInTypes, in_type, &KnownType::number);
    return {found != kInTypes.end() ? found->type : kUnknownField, name};
}

std::string_view without_prefix(std::string_view name) {
    return name.substr(name.find(':') + 1);
}

std::string full_name(std::string_view provider, std::string task, std::string_view opcode) {
    std::string own =
        opcode.empty() || opcode == "Info" ? std::move(task) : fmt::format("{}/{}", task, opcode);
    std::erase(own, ' ');
    return fmt::format("{}/{}", provider, own);
}

Amount amount_in(pugi::xml_attribute attribute) {
    const auto number = parse_number<uint16_t>(attribute.value());
    return number ? Amount{*number} : Amount{0, attribute.value()};
}

std::vector<EventField> fields_in(pugi::xml_node parent, unsigned depth) {
    std::vector<EventField> fields;
    for (const pugi::xml_node node : parent.children()) {
        const std::string name = node.attribute("name").value();
        const std::string_view type = without_prefix(node.attribute("inType").value());
        const auto known = std::ranges::find(kInTypes, type, &KnownType::name);
        if (node.name() == std::string_view("struct") && depth < kDeepestStruct) {
            fields.push_back({FieldType::Object, name, fields_in(node, depth + 1)});
        } else if (node.name() == std::string_view("data")) {
            fields.push_back(
                typed_field(name, known != kInTypes.end() && !type.empty() ? known->number : 0,
                            amount_in(node.attribute("length"))));
        } else {
            continue;
        }
        if (const Amount count = amount_in(node.attribute("count"))) {
            fields.back() = array_of(fields.back(), FieldType::FixedArray, count);
        }
    }
    return fields;
}

class InfoReader {
public:
    explicit InfoReader(Bytes payload) : payload_(payload) {}

    std::string text_at(uint32_t offset) const {
        ByteReader in(payload_);
        in.take(offset != 0 ? offset : UINT64_MAX);
        return wide_text(in);
    }

    std::vector<EventField> fields(size_t first, size_t count, unsigned depth) {
        enum Flags : uint8_t { Struct = 1, LengthInField = 2, CountInField = 4 };
        std::vector<EventField> all;
        for (size_t index = first; index < first + count && ++read_ < kMostFields; ++index) {
            const Property own = property(index);
            const auto amount = [&](Flags flag, uint16_t value) {
                return (own.flags & flag) != 0 ? Amount{0, text_at(property(value).name)}
                                               : Amount{value};
            };
            all.push_back((own.flags & Struct) != 0 && depth < kDeepestStruct
                              ? EventField{FieldType::Object, text_at(own.name),
                                           fields(own.in_type, own.out_type, depth + 1)}
                              : typed_field(text_at(own.name), own.in_type,
                                            amount(LengthInField, own.length)));
            if (own.count > 1 || (own.flags & CountInField) != 0) {
                all.back() =
                    array_of(all.back(), FieldType::FixedArray, amount(CountInField, own.count));
            }
        }
        return all;
    }

private:
    // A struct has the index of its first member, and their number, in place of the types.
    struct Property {
        uint32_t flags, name;
        uint16_t in_type, out_type;
        uint32_t map;
        uint16_t count, length;
        uint32_t reserved;
    };

    Property property(size_t index) const {
        constexpr size_t kFirstProperty = 112;
        ByteReader in(payload_);
        in.take(kFirstProperty + index * sizeof(Property));
        return in.fixed<Property>();
    }

    Bytes payload_;
    size_t read_ = 0;
};

constexpr uint8_t kHasNext = 0x80;

void skip_tags(ByteReader& in) {
    while ((in.byte() & kHasNext) != 0) {
    }
}

// A byte or a 16-bit number is a bool or a character only by its out type.
EventField schema_value(const std::string& name, uint8_t in_type, uint8_t out_type) {
    enum OutType : uint8_t { Text = 2, Bool = 3, Port = 7, Ipv4 = 8 };
    if (in_type == InByte && (out_type == Text || out_type == Bool)) {
        return {out_type == Text ? FieldType::Utf8Unit : FieldType::Boolean8, name};
    }
    if (in_type == InUInt16 && (out_type == Text || out_type == Port)) {
        return {out_type == Text ? FieldType::Char : FieldType::Port, name};
    }
    if (in_type == InUInt32 && out_type == Ipv4) {
        return {FieldType::Ipv4, name};
    }
    return typed_field(name, in_type == InBinary ? uint16_t{InCountedBinary} : in_type, {});
}

std::vector<EventField> schema_fields(ByteReader& in, size_t count, unsigned depth) {
    enum Form : uint8_t { Fixed = 0x20, Counted = 0x40, Custom = 0x60 };
    std::vector<EventField> fields;
    while (fields.size() < count && !in.at_end()) {
        const std::string name = std::string(in.zero_terminated());
        const uint8_t first = in.byte();
        const uint8_t second = (first & kHasNext) != 0 ? in.byte() : 0;
        if ((second & kHasNext) != 0) {
            skip_tags(in);
        }
        const uint8_t form = first & Custom;
        const uint16_t number = form == Fixed || form == Custom ? in.fixed<uint16_t>() : 0;
        in.take(form == Custom ? number : 0);
        const uint8_t in_type = form == Custom ? uint8_t{InBinary} : first & 0x1FU;
        const uint8_t out_type = second & 0x7FU;
        fields.push_back(
            in_type == InStruct && depth < kDeepestStruct
                ? EventField{FieldType::Object, name, schema_fields(in, out_type, depth + 1)}
                : schema_value(name, in_type, out_type));
        if (form == Fixed || form == Counted) {
            fields.back() = array_of(
                fields.back(), form == Fixed ? FieldType::FixedArray : FieldType::Array, {number});
        }
    }
    return fields;
}

} // namespace

Manifest read_manifest(std::string_view xml) {
    pugi::xml_document document;
    document.load_buffer(xml.data(), xml.size());
    const pugi::xml_node provider =
        document.first_element_by_path("instrumentationManifest/instrumentation/events/provider");
    Manifest manifest{provider.attribute("name").value(), {}};
    std::map<std::string_view, pugi::xml_node> templates;
    for (const pugi::xml_node node : provider.child("templates").children("template")) {
        templates[node.attribute("tid").value()] = node;
    }
    for (const pugi::xml_node event : provider.child("events").children("event")) {
        const std::string_view opcode = without_prefix(event.attribute("opcode").value());
        const std::string task = event.attribute("task").as_string(
            opcode.empty() ? event.attribute("symbol").value() : "");
        const auto id = static_cast<uint16_t>(event.attribute("value").as_uint());
        manifest.events[id] = {full_name(manifest.provider,
                                         task.empty() ? fmt::format("EventID({})", id) : task,
                                         opcode),
                               fields_in(templates[event.attribute("template").value()], 0)};
    }
    return manifest;
}

std::optional<EventInfo> read_event_info(Bytes payload) {
    constexpr uint32_t kFromMof = 1;
    ByteReader in(payload);
    const auto [provider, of_classic] = in.fixed<std::array<clr::Guid, 2>>();
    const auto id = in.fixed<uint16_t>();
    const auto [version, channel, level, opcode] = in.fixed<std::array<uint8_t, 4>>();
    in.take(sizeof(uint16_t) + sizeof(uint64_t)); // task, keywords
    enum Word : uint8_t {
        Source,
        ProviderName,
        TaskName = 5,
        OpcodeName,
        TopFields = 14,
        Count = 16
    };
    const auto words = in.fixed<std::array<uint32_t, Count>>();
    if (!in.ok()) {
        return std::nullopt;
    }
    InfoReader info(payload);
    const std::string task = info.text_at(words[TaskName]);
    const std::string opcode_name = opcode != 0 ? info.text_at(words[OpcodeName]) : "";
    const bool is_classic = words[Source] == kFromMof;
    return EventInfo{is_classic ? of_classic : provider,
                     is_classic ? uint16_t{opcode} : id,
                     version,
                     {full_name(info.text_at(words[ProviderName]),
                                task.empty() ? fmt::format("EventID({})", id) : task,
                                without_prefix(opcode_name)),
                      info.fields(0, words[TopFields], 0)}};
}

EventKind read_schema(const std::string& provider, Bytes schema, uint8_t opcode) {
    constexpr std::array<std::string_view, 3> kOpcodes{"", "Start", "Stop"};
    ByteReader in(schema);
    in.fixed<uint16_t>(); // its size
    skip_tags(in);
    std::string name = std::string(in.zero_terminated());
    const std::string_view ending = kOpcodes[opcode < kOpcodes.size() ? opcode : 0];
    name.resize(name.size() - (name.ends_with(ending) ? ending.size() : 0));
    return {fmt::format("{}/{}{}{}", provider, name, ending.empty() ? "" : "/", ending),
            schema_fields(in, kMostFields, 0)};
}

} // namespace clrscope::formats::etl
