#include "capture/collection_recorder.h"

#include "clr/profiler_info.h"
#include "support/text.h"

namespace clrscope::capture {
namespace {

using namespace profile;

constexpr std::array<std::string_view, 5> kLatencyModes{
    "Batch: no background GCs", "Interactive", "LowLatency", "SustainedLowLatency", "NoGCRegion"};

} // namespace

void CollectionRecorder::on_event(const Note& note, ByteReader& fields) {
    const auto id = static_cast<clr::EventId>(fields.varint32());
    StackId stack = StackId::Empty;
    if (id == clr::EventId::GcTriggered) {
        const bool induced = is_induced(ByteReader(note.blob).fixed<uint32_t>());
        stack = context_.stacks->managed_part(note.stack,
                                              induced ? symbols::Nothing : symbols::Anything);
    }
    if (id == clr::EventId::GcStart) {
        observe("Mode", note.thread_name == kServerGcThread ? "server" : "workstation");
    }
    assembler_.add({id, note.time, note.thread, stack, note.blob});
    for (formats::CollectionAssembler::Assembled& assembled : assembler_.take_finished()) {
        write(std::move(assembled));
    }
}

void CollectionRecorder::on_regions(const Note& note, ByteReader& fields) {
    observe("Large objects from", counted(fields.varint(), "byte"));
    std::vector<Region> regions;
    for (ByteReader in(note.blob); in.remaining() >= sizeof(clr::GenerationRange);) {
        const auto range = in.fixed<clr::GenerationRange>();
        if (range.reserved != 0 && range.generation < kFrozenGeneration) {
            regions.push_back(
                {range.start, range.size, range.reserved, static_cast<uint8_t>(range.generation)});
        }
    }
    if (fields.varint() != 0) {
        assembler_.add_regions_at_start(regions);
    } else {
        assembler_.add_regions(std::move(regions));
    }
}

void CollectionRecorder::on_frozen_regions(ByteReader& fields) {
    frozen_.clear();
    for (ByteReader in(fields.blob()); in.remaining() >= sizeof(clr::FrozenRange);) {
        const auto range = in.fixed<clr::FrozenRange>();
        frozen_.push_back({range.start, range.size, range.reserved, kFrozenGeneration});
    }
}

void CollectionRecorder::write(formats::CollectionAssembler::Assembled assembled) {
    Collection& collection = assembled.collection;
    if (assembled.regions) {
        std::vector<Region>& now = *assembled.regions;
        now.insert(now.end(), frozen_.begin(), frozen_.end());
        // With segments, an empty generation starts where the next one does.
        std::ranges::sort(now, {},
                          [](const Region& each) { return std::pair(each.start, ~each.size); });
        now.erase(std::ranges::unique(now, {}, &Region::start).begin(), now.end());
        collection.changed_regions = regions_.changes_to(now);
        regions_.advance(collection);
    }
    if (!collection.includes_free) {
        object_bytes_ = collection.sum(&GenerationSizes::after);
        observe("Heaps", std::to_string(collection.heaps));
    }
    if (assembled.latency_mode && *assembled.latency_mode < kLatencyModes.size()) {
        observe("Latency mode", std::string(kLatencyModes[*assembled.latency_mode]));
    }
    RecordingBuilder& builder = *context_.builder;
    if (collection.stack == StackId::Empty) {
        collection.stack = builder.stack(std::array{builder.marker(kTruncatedMarker)});
    }
    builder.writer().add(collection);
    const LocationId leaf = builder.marker(label_of(collection));
    builder.writer().add(kGcMetric, {collection.time, collection.pause(),
                                     builder.under(collection.stack, leaf), collection.thread});
}

void CollectionRecorder::observe(std::string_view name, std::string value) {
    std::vector<Setting>& settings = context_.tracking->gc_settings;
    auto place = std::ranges::find_if(settings, [&](const Setting& setting) {
        return setting.name == name || setting.source != kObserved;
    });
    if (place == settings.end() || place->name != name) {
        place = settings.insert(place, {std::string(name), "", std::string(kObserved)});
    }
    place->value = std::move(value);
}

} // namespace clrscope::capture
