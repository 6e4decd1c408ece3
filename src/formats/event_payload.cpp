#include "formats/event_payload.h"

#include "base/short_text.h"
#include "clr/com.h"
#include "clr/runtime_events.h"
#include "support/text.h"

namespace clrscope::formats {
namespace {

constexpr unsigned kDeepestField = 8;
constexpr size_t kMostBytesShown = 64;

// System.TypeCode, and what EventPipe adds to it.
enum TypeCode : uint8_t {
    Object = 1,
    Boolean = 3,
    Char,
    SByte,
    Byte,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Single,
    Double,
    DateTime = 16,
    Guid,
    String,
};

constexpr std::array<std::pair<uint32_t, std::string_view>, 47> kRuntimeEvents{{
    {1, "GCStart"},
    {2, "GCEnd"},
    {3, "GCRestartEEEnd"},
    {4, "GCHeapStats"},
    {5, "GCCreateSegment"},
    {6, "GCFreeSegment"},
    {7, "GCRestartEEBegin"},
    {8, "GCSuspendEEEnd"},
    {9, "GCSuspendEEBegin"},
    {10, "GCAllocationTick"},
    {13, "GCFinalizersEnd"},
    {14, "GCFinalizersBegin"},
    {29, "FinalizeObject"},
    {33, "PinObjectAtGCTime"},
    {35, "GCTriggered"},
    {39, "GCDynamicEvent"},
    {50, "ThreadPoolWorkerThreadStart"},
    {51, "ThreadPoolWorkerThreadStop"},
    {54, "ThreadPoolWorkerThreadAdjustmentSample"},
    {55, "ThreadPoolWorkerThreadAdjustmentAdjustment"},
    {57, "ThreadPoolWorkerThreadWait"},
    {70, "ThreadCreating"},
    {71, "ThreadRunning"},
    {80, "ExceptionThrown"},
    {81, "ContentionStart"},
    {85, "ThreadCreated"},
    {90, "ContentionLockCreated"},
    {91, "ContentionStop"},
    {141, "MethodLoad"},
    {143, "MethodLoadVerbose"},
    {145, "MethodJittingStarted"},
    {146, "MethodJitMemoryAllocatedForCode"},
    {151, "DomainModuleLoad"},
    {152, "ModuleLoad"},
    {154, "AssemblyLoad"},
    {187, "RuntimeInformationStart"},
    {202, "GCMarkWithType"},
    {204, "GCPerHeapHistory"},
    {205, "GCGlobalHeapHistory"},
    {250, "ExceptionCatchStart"},
    {251, "ExceptionCatchStop"},
    {252, "ExceptionFinallyStart"},
    {253, "ExceptionFinallyStop"},
    {256, "ExceptionThrownStop"},
    {301, "WaitHandleWaitStart"},
    {302, "WaitHandleWaitStop"},
    {303, "AllocationSampled"},
}};

std::string wide_text(ByteReader& in) {
    std::u16string wide;
    while (const auto unit = in.fixed<char16_t>()) {
        wide += unit;
    }
    return std::string(ShortText<4095>().append_utf16(wide).view());
}

std::vector<EventField> read_fields(ByteReader& in, unsigned depth) {
    std::vector<EventField> fields;
    if (depth > kDeepestField) {
        in.fail();
    }
    for (auto count = in.fixed<uint32_t>(); count > 0 && in.ok(); --count) {
        EventField& field = fields.emplace_back();
        field.type = in.fixed<uint32_t>();
        if (field.type == Object) {
            field.members = read_fields(in, depth + 1);
        }
        field.name = wide_text(in);
    }
    return fields;
}

std::string guid_text(ByteReader& in) {
    const auto guid = in.fixed<clr::Guid>();
    return fmt::format("{:08x}-{:04x}-{:04x}-{}-{}", guid.a, guid.b, guid.c,
                       to_hex(Bytes(guid.d).first(2)), to_hex(Bytes(guid.d).subspan(2)));
}

template <class T> std::string number_text(ByteReader& in) {
    return fmt::format("{}", in.fixed<T>());
}

// Nothing for a type whose size is not known.
std::optional<std::string> value_text(uint32_t type, ByteReader& in) {
    switch (type) {
    case Boolean:
        return in.fixed<uint32_t>() != 0 ? "true" : "false";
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
    case DateTime:
        return number_text<int64_t>(in);
    case UInt64:
        return number_text<uint64_t>(in);
    case Single:
        return number_text<float>(in);
    case Double:
        return number_text<double>(in);
    case Guid:
        return guid_text(in);
    case String:
        return wide_text(in);
    default:
        return std::nullopt;
    }
}

bool append_fields(const std::vector<EventField>& fields, ByteReader& in,
                   std::vector<EventValue>& values) {
    return std::ranges::all_of(fields, [&](const EventField& field) {
        if (field.type == Object) {
            return append_fields(field.members, in, values);
        }
        const auto value = value_text(field.type, in);
        if (value && in.ok()) {
            values.push_back({field.name, *value, field.type == String});
        }
        return value && in.ok();
    });
}

} // namespace

EventKind read_event_kind(const std::string& provider, uint32_t id, Bytes metadata) {
    ByteReader in(metadata);
    in.fixed<uint32_t>(); // the id
    std::string name = wide_text(in);
    in.take(sizeof(uint64_t) + 2 * sizeof(uint32_t)); // keywords, version, level
    std::vector<EventField> fields = read_fields(in, 0);
    const auto* known =
        std::ranges::find(kRuntimeEvents, id, &decltype(kRuntimeEvents)::value_type::first);
    if (name.empty()) {
        name = provider == clr::kRuntimeProvider && known != kRuntimeEvents.end()
                   ? std::string(known->second)
                   : fmt::format("Event{}", id);
    }
    return {fmt::format("{}/{}", provider, name),
            in.ok() ? std::move(fields) : std::vector<EventField>{}};
}

std::vector<EventValue> payload_values(const EventKind& kind, Bytes payload) {
    ByteReader in(payload);
    std::vector<EventValue> values;
    append_fields(kind.fields, in, values);
    return values;
}

std::string payload_text(const EventKind& kind, Bytes payload) {
    ByteReader in(payload);
    std::vector<EventValue> values;
    append_fields(kind.fields, in, values);
    std::string text;
    for (const EventValue& value : values) {
        text += fmt::format("{0}{1}={2}{3}{2}", text.empty() ? "" : " ", value.name,
                            value.is_string ? "\"" : "", value.text);
    }
    // Events that describe themselves store a bool in one byte, and their metadata does not say so.
    if (!in.ok()) {
        text.clear();
        in = ByteReader(payload);
    }
    if (!in.at_end()) {
        const bool cut = in.remaining() > kMostBytesShown;
        text +=
            fmt::format("{}data={}{}", text.empty() ? "" : " ",
                        to_hex(in.take(std::min(in.remaining(), kMostBytesShown))), cut ? "…" : "");
    }
    return text;
}

} // namespace clrscope::formats
