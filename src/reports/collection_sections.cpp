#include "profile/collections.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

void write_pause_row(const std::vector<const Collection*>& collections, std::string_view label,
                     Output& out) {
    const Pauses pauses(collections);
    out.print("{:>7} {:>9} {:>9} {:>9} {:>9} {:>9}  {}\n", format_count(collections.size()),
              format_time(pauses.total()), format_time(pauses.percentile(50)),
              format_time(pauses.percentile(90)), format_time(pauses.percentile(99)),
              format_time(pauses.percentile(100)), label);
}

std::string size_text(std::optional<uint64_t> size) {
    return size ? format_bytes(*size) : "-";
}

void write_table(const std::vector<const Collection*>& collections, std::string_view heading,
                 Output& out) {
    out.print("\n{:>7} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}  {}\n", "number", "at", "pause",
              "before", "after", "promoted", "pinned", heading);
    for (const Collection* each : collections) {
        const auto size = [&](uint64_t GenerationSizes::* field) {
            return size_text(told_size(*each, field));
        };
        out.print("{:>7} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}  {} {}{}, {}{}\n", each->number,
                  format_time(each->time), format_time(each->pause()),
                  size(&GenerationSizes::before), size(&GenerationSizes::after),
                  size(&GenerationSizes::survived), size(&GenerationSizes::pinned),
                  kGenerationNames[each->generation], each->kind_name(),
                  each->compacted ? " compacting" : "", each->reason_name(),
                  each->includes_free ? "; sizes include free space" : "");
    }
}

void write_generations(const Collection& collection, const RegionMap& map, Output& out) {
    out.print("\n{:>8} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}  Generations at GC {}\n", "before",
              "after", "free", "promoted", "pinned", "regions", "reserved", collection.number);
    const bool has_regions = !map.changes_to({}).empty();
    for (size_t generation = 0; generation < kGenerationNames.size(); ++generation) {
        const RegionMap::Sum& regions = map.by_generation()[generation];
        const GenerationSizes sizes = generation < collection.sizes.size()
                                          ? collection.sizes[generation]
                                          : GenerationSizes{regions.size, regions.size};
        const auto size = [&](uint64_t GenerationSizes::* field) {
            return size_text(told_size(collection, field, &sizes));
        };
        out.print("{:>8} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}  {}\n", size(&GenerationSizes::before),
                  size(&GenerationSizes::after), size(&GenerationSizes::free),
                  size(&GenerationSizes::survived), size(&GenerationSizes::pinned),
                  has_regions ? format_count(regions.count) : "-",
                  has_regions ? format_bytes(regions.reserved) : "-", kGenerationNames[generation]);
    }
}

} // namespace

void write_pauses(const Analysis& analysis, Output& out) {
    const auto collections = selected_collections(analysis);
    std::map<std::string, std::vector<const Collection*>> kinds;
    for (const Collection* each : collections) {
        kinds[fmt::format("{} {}", kGenerationNames[each->generation], each->kind_name())]
            .push_back(each);
    }
    out.print("\n{:>7} {:>9} {:>9} {:>9} {:>9} {:>9}  GCs and their pauses\n", "count", "total",
              "median", "90%", "99%", "longest");
    for (const auto& [label, own] : kinds) {
        write_pause_row(own, label, out);
    }
    write_pause_row(collections,
                    fmt::format("all: {} of the time",
                                format_share(analysis.total(), collected_time(analysis))),
                    out);
}

void write_collections(const Analysis& analysis, size_t rows, Output& out) {
    auto collections = selected_collections(analysis);
    if (collections.empty()) {
        return;
    }
    const Collection& last = *collections.back();
    const bool all = collections.size() <= rows;
    std::ranges::stable_sort(collections, std::greater{}, &Collection::pause);
    collections.resize(std::min(rows, collections.size()));
    std::ranges::stable_sort(collections, {}, &Collection::time);
    write_table(collections,
                all ? "GCs (--collection)" : "Those that paused longest (--top, --collection)",
                out);
    write_generations(last, regions_after(analysis.profile, last), out);
}

void write_gc_settings(const Analysis& analysis, Output& out) {
    for (const ProcessId id : analysis.selection.processes) {
        const Process& process = analysis.profile.processes[id];
        if (!process.tracking.gc_settings.empty()) {
            out.print("\nSettings of process {}\n", process.pid);
        }
        for (const Setting& setting : process.tracking.gc_settings) {
            out.print("  {:<32} {}  ({})\n", printable(setting.name),
                      printable(setting.value, kLongestName), printable(setting.source));
        }
    }
}

void write_collection(const Analysis& analysis, const Collection& collection, Output& out) {
    const Profile& profile = analysis.profile;
    out.print("{}\n", printable(title(analysis)));
    write_table({&collection}, "Collection", out);
    out.print(
        "\nIt took {} and met {}. Thread {} triggered it in this call stack, from the root:\n",
        format_time(collection.duration), counted(collection.pinned_objects, "pinned object"),
        profile.threads[collection.thread].tid);
    for (const Frame& frame : frames_of(profile, collection.stack)) {
        out.print("  {}\n", name_text(place_of(profile, {frame.function, frame.file, frame.line})));
    }
    const RegionMap map = regions_after(profile, collection);
    write_generations(collection, map, out);
    out.print("\n{:>16} {:>8} {:>8}  Regions afterwards\n", "start", "used", "reserved");
    for (const auto& [start, region] : map.regions()) {
        out.print("{:>#16x} {:>8} {:>8}  {}\n", start, format_bytes(region.size),
                  format_bytes(region.reserved), kGenerationNames[region.generation]);
    }
}

} // namespace clrscope::reports
