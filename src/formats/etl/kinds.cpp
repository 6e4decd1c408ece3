#include "formats/etl/kinds.h"

#include "clr/runtime_events.h"
#include "formats/etl/classic_events.h"
#include "heap/values.h"

#include <fmt/format.h>

namespace clrscope::formats::etl {
namespace {

constexpr uint16_t kManifestEvent = 0xFFFE;

void settle_pointers(std::vector<EventField>& fields, uint32_t pointer_size) {
    for (EventField& field : fields) {
        if (field.type == kPointerField) {
            field.type = pointer_size == sizeof(uint32_t) ? FieldType::Hex32 : FieldType::Hex64;
        }
        settle_pointers(field.members, pointer_size);
    }
}

// It has names of its own for these.
EventKind as_in_perfview(EventKind kind) {
    const std::string provider = "System.Threading.Tasks.TplEventSource";
    for (const auto& [own, theirs] : {std::pair("/TaskStarted", "/TaskExecute/Start"),
                                      {"/TaskCompleted", "/TaskExecute/Stop"}}) {
        if (kind.name == provider + own) {
            kind.name = provider + theirs;
        }
    }
    return kind;
}

} // namespace

std::string_view runtime_provider(const Record& record) {
    constexpr std::array<std::pair<clr::Guid, std::string_view>, 3> kProviders{{
        {clr::guid(0xE13C0D23, 0xCCBC, 0x4E12, 0x931B'D9CC2EEE27E4), clr::kRuntimeProvider},
        {clr::guid(0xA669021C, 0xC450, 0x4609, 0xA035'5AF59AF4DF18), clr::kRundownProvider},
        {clr::guid(0x763FD754, 0x7086, 0x4DFE, 0x95EB'C01A46FAF4CA), clr::kPrivateProvider},
    }};
    for (const auto& [id, name] : kProviders) {
        if (record.provider == id && record.classic == Classic::None) {
            return name;
        }
    }
    return {};
}

void Kinds::learn(const Record& record) {
    if (record.classic == Classic::None && record.id == kManifestEvent) {
        add_to_manifest(record);
    } else if (auto info = record.classic == Classic::EventInfo ? read_event_info(record.payload)
                                                                : std::nullopt) {
        infos_[{info->provider, info->id, info->version}] = std::move(info->kind);
    }
}

void Kinds::add_to_manifest(const Record& record) {
    constexpr uint8_t kMagic = 0x5B;
    ByteReader in(record.payload);
    const auto [format, major, minor, magic] = in.fixed<std::array<uint8_t, 4>>();
    const auto [count, number] = in.fixed<std::array<uint16_t, 2>>();
    if (magic != kMagic || number >= count) {
        return;
    }
    const Source source{record.provider, record.pid};
    auto& chunks = chunks_[source];
    chunks[number] = text_of(in.take(in.remaining()));
    if (chunks.size() < count) {
        return;
    }
    std::string xml;
    for (const auto& [own, chunk] : std::exchange(chunks, {})) {
        xml += chunk;
    }
    const Manifest*& manifest = manifests_by_hash_[absl::HashOf(xml)];
    manifest = manifest != nullptr ? manifest : &manifests_.emplace_back(read_manifest(xml));
    if (!manifest->provider.empty()) {
        sources_[source] = manifest;
        sources_[{record.provider, kUnknownId}] = manifest;
    }
}

const Manifest* Kinds::manifest_of(const Record& record) const {
    for (const uint32_t pid : {record.pid, kUnknownId}) {
        if (const auto found = sources_.find(Source{record.provider, pid});
            found != sources_.end()) {
            return found->second;
        }
    }
    return nullptr;
}

EventKind Kinds::describe(const Record& record) const {
    const bool is_classic = record.classic != Classic::None;
    const std::string_view of_runtime = runtime_provider(record);
    if (auto known = is_classic ? classic_kind(record)
                                : runtime_event_kind(of_runtime, record.id, record.pointer_size)) {
        return std::move(*known);
    }
    const Manifest* manifest = manifest_of(record);
    ByteReader traits(record.item(Item::ProviderTraits));
    traits.fixed<uint16_t>(); // their size
    std::string provider =
        manifest != nullptr ? manifest->provider : std::string(traits.zero_terminated());
    provider = !provider.empty() ? provider
               : !of_runtime.empty()
                   ? std::string(of_runtime)
                   : fmt::format("Provider({})", heap::guid_text(record.provider));
    if (const Bytes schema = record.item(Item::Schema); !schema.empty()) {
        return read_schema(provider, schema, record.opcode);
    }
    if (!is_classic && record.id == kManifestEvent) {
        return {provider + "/ManifestData", {}};
    }
    if (manifest != nullptr && manifest->events.contains(record.id)) {
        return as_in_perfview(manifest->events.at(record.id));
    }
    const uint16_t id = is_classic ? record.opcode : record.id;
    const auto info = infos_.find(std::tuple(record.provider, id, record.version));
    return info != infos_.end()
               ? info->second
               : EventKind{
                     fmt::format("{}/{}({})", provider, is_classic ? "Opcode" : "EventID", id), {}};
}

const EventKind& Kinds::of(const Record& record) {
    const bool is_plain = record.classic != Classic::None;
    const EventKind*& kind = kinds_by_hash_[absl::HashOf(
        record.provider, record.classic, record.id, record.version, record.opcode,
        record.pointer_size, is_plain ? nullptr : manifest_of(record),
        text_of(record.item(Item::Schema)))];
    if (kind == nullptr) {
        settle_pointers(kinds_.emplace_back(describe(record)).fields, record.pointer_size);
        kind = &kinds_.back();
    }
    return *kind;
}

} // namespace clrscope::formats::etl
