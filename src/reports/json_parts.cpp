#include "reports/json_parts.h"

#include "profile/collections.h"
#include "profile/compilations.h"
#include "profile/memory_use.h"
#include "reports/wording.h"

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;

// In the order of AllocationMethod.
constexpr std::array<std::string_view, 4> kMethodNames{"none", "random", "ticks", "exact"};

Json with_weight(const Analysis& analysis, const Weight& weight, Json json) {
    json["total"] = weight.total;
    json["samples"] = weight.samples;
    if (analysis.metric().unit == Unit::Bytes) {
        const auto error = analysis.error_of(weight);
        json["objects"] = analysis.knows_objects() ? Json(std::llround(weight.objects)) : Json();
        json["error"] = error ? Json(*error) : Json();
    }
    return json;
}

template <class Numbers> Json by_generation(const Numbers& numbers) {
    Json json = Json::object();
    for (size_t generation = 0; generation < numbers.size(); ++generation) {
        json[std::string(kGenerationNames[generation])] = numbers[generation];
    }
    return json;
}

Json lifetimes_json(const Lifetimes& own, Json json) {
    json.update(Json{{"followed", own.followed},
                     {"alive", own.alive},
                     {"unjudged", own.unjudged},
                     {"died_in", by_generation(own.died_in)},
                     {"reached", by_generation(own.reached)},
                     {"mean_age_seconds", to_seconds(own.mean_age_at_death())},
                     {"died_by_age", own.died_by_age}});
    return json;
}

void add_allocations(const Analysis& analysis, Json& json) {
    json = with_weight(analysis, analysis.selection.weight, std::move(json));
    if (analysis.has(Section::Types)) {
        json["method"] = kMethodNames[index_of(analysis.tracking.method) % kMethodNames.size()];
        json["widest_sample_distance"] = analysis.tracking.widest_distance != 0
                                             ? Json(analysis.tracking.widest_distance)
                                             : Json();
        json["types"] = array_of(weight_by_type(analysis), [&](const auto& row) {
            return with_weight(analysis, row.second,
                               {{"name", analysis.name_of(row.first).substr(kTypePrefix.size())}});
        });
    }
    json["sizes"] = !analysis.knows_objects()
                        ? Json::array()
                        : array_of(weight_by_size(analysis), [&](const auto& row) {
                              return with_weight(analysis, row.second, {{"up_to", row.first}});
                          });
}

void add_sites(const Analysis& analysis, Json& json) {
    json["sites"] = array_of(weight_by_site(analysis), [&](const auto& row) {
        return with_weight(analysis, row.second, site_json(analysis, row.first));
    });
}

void add_timeline(const Analysis& analysis, Json& json) {
    const Timeline timeline = live_timeline(analysis, analysis.selection.metric == kNativeMetric);
    json["timeline"] = {{"seconds", array_of(timeline.times, to_seconds)},
                        {"total", timeline.total},
                        {"sites", array_of(timeline.by_site, [&](const auto& row) {
                             Json site = site_json(analysis, row.first);
                             site["total"] = row.second;
                             return site;
                         })}};
}

void add_lifetimes(const Analysis& analysis, Json& json) {
    json["lifetimes"] = lifetimes_json(
        lifetimes(analysis), {{"age_limits_seconds", array_of(Lifetimes::kAgeLimits, to_seconds)}});
    json["lifetimes"]["sites"] =
        array_of(ranked(lifetimes_by_site(analysis), &Lifetimes::followed), [&](const auto& row) {
            return lifetimes_json(row.second, site_json(analysis, row.first));
        });
}

void add_resident(const Analysis& analysis, Json& json) {
    json["resident"] = Json::array();
    for (const auto& [process, accounts] : selected_residents(analysis)) {
        for (const Resident* account : accounts) {
            Json parts;
            for (size_t index = 0; index < kResidentParts; ++index) {
                parts[std::string(kResidentPartNames[index].key)] =
                    account->part(static_cast<ResidentPart>(index));
            }
            const bool limited = account->limit != 0;
            json["resident"].push_back({{"pid", analysis.profile.processes[process].pid},
                                        {"seconds", to_seconds(account->time)},
                                        {"total", account->total()},
                                        {"parts", parts},
                                        {"swapped", account->swapped},
                                        {"limit", limited ? Json(account->limit) : Json()},
                                        {"charged", limited ? Json(account->charged) : Json()}});
        }
    }
}

Json brief_collection_json(const Analysis& analysis, const Collection& each,
                           const RegionMap::Sums& regions) {
    const Thread& thread = analysis.profile.threads[each.thread];
    const auto size = [&](uint64_t GenerationSizes::* field,
                          const GenerationSizes* part = nullptr) {
        const auto told = told_size(each, field, part);
        return told ? Json(*told) : Json();
    };
    std::vector<Json> generations;
    for (size_t generation = 0; generation < regions.size(); ++generation) {
        Json& json = generations.emplace_back(Json{{"regions", regions[generation].count},
                                                   {"used", regions[generation].size},
                                                   {"reserved", regions[generation].reserved}});
        if (generation < each.sizes.size()) {
            const GenerationSizes& sizes = each.sizes[generation];
            json.update(Json{{"before", size(&GenerationSizes::before, &sizes)},
                             {"after", sizes.after},
                             {"free", size(&GenerationSizes::free, &sizes)},
                             {"promoted", sizes.survived},
                             {"pinned", size(&GenerationSizes::pinned, &sizes)}});
        }
    }
    return {{"pid", analysis.profile.processes[thread.process].pid},
            {"number", each.number},
            {"start_seconds", to_seconds(each.time)},
            {"generation", each.generation},
            {"reason", each.reason_name()},
            {"kind", each.kind_name()},
            {"compacted", each.compacted},
            {"pause_seconds", to_seconds(each.pause())},
            {"duration_seconds", to_seconds(each.duration)},
            {"before", size(&GenerationSizes::before)},
            {"after", size(&GenerationSizes::after)},
            {"promoted", size(&GenerationSizes::survived)},
            {"pinned", size(&GenerationSizes::pinned)},
            {"includes_free", each.includes_free},
            {"pinned_objects", each.pinned_objects},
            {"tid", thread.tid},
            {"site", site_json(analysis, analysis.sites.of(each.stack))},
            {"generations", by_generation(generations)}};
}

void add_collections(const Analysis& analysis, Json& json) {
    const auto collections = selected_collections(analysis);
    const auto regions = region_sums(analysis.profile);
    const Pauses pauses(collections);
    json["pauses"] = {{"count", pauses.count()}, {"total_seconds", to_seconds(pauses.total())}};
    for (const unsigned percent : {50U, 90U, 99U, 100U}) {
        json["pauses"][fmt::format("p{}_seconds", percent)] =
            to_seconds(pauses.percentile(percent));
    }
    json["settings"] = Json::array();
    for (const ProcessId id : analysis.selection.processes) {
        const Process& process = analysis.profile.processes[id];
        for (const Setting& each : process.tracking.gc_settings) {
            json["settings"].push_back({{"pid", process.pid},
                                        {"name", each.name},
                                        {"value", each.value},
                                        {"source", each.source}});
        }
    }
    json["collections"] = array_of(collections, [&](const Collection* each) {
        return brief_collection_json(analysis, *each, regions.at(each));
    });
}

void add_compilations(const Analysis& analysis, Json& json) {
    const Compilations compiled(analysis);
    json["tiers"] = array_of(compiled.tiers, [&](const auto& row) {
        return with_weight(analysis, row.second,
                           {{"tier", Compilations::tier_name(analysis, row.first)}});
    });
    json["methods"] = array_of(compiled.methods, [&](const auto& row) {
        return with_weight(analysis, row.second,
                           {{"name", analysis.name_of(row.first.function)},
                            {"tier", Compilations::tier_name(analysis, row.first.tier)}});
    });
}

} // namespace

Json finding_json(const findings::Finding& finding) {
    Json json{{"kind", finding.kind},
              {"message", finding.message},
              {"about", finding.is_about_measurement ? "measurement" : "program"}};
    if (finding.object != 0) {
        json["object"] = format_address(finding.object);
    }
    if (!finding.function.empty()) {
        json["function"] = finding.function;
        json["file"] = finding.file.empty() ? Json() : Json(finding.file);
        json["line"] = finding.file.empty() ? Json() : Json(finding.line);
    }
    if (!finding.consequences.empty()) {
        json["consequences"] = array_of(finding.consequences, finding_json);
    }
    return json;
}

Json threads_json(const Analysis& analysis) {
    Json array = Json::array();
    analysis.profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        if (const Weight& weight = analysis.selection.by_thread[id]; weight.total != 0) {
            array.push_back({{"pid", analysis.profile.processes[thread.process].pid},
                             {"tid", thread.tid},
                             {"name", thread.name},
                             {"total", weight.total},
                             {"blocked", weight.blocked}});
        }
    });
    return array;
}

Json line_json(const Analysis& analysis, FileId file, uint32_t line) {
    const bool placed = file != FileId::None;
    return {{"file", placed ? Json(analysis.profile.files[file].path) : Json()},
            {"line", placed ? Json(line) : Json()}};
}

Json site_json(const Analysis& analysis, const Site& site) {
    Json json{{"function", analysis.name_of(site.function)}};
    json.update(line_json(analysis, site.file, site.line));
    json["what"] = leaf_of(analysis.profile, site);
    return json;
}

Json stack_json(const Analysis& analysis, StackId stack) {
    return array_of(frames_of(analysis.profile, stack),
                    [&](const Frame& frame) { return analysis.name_of(frame.function); });
}

void add_metric_fields(const Analysis& analysis, Json& json) {
    // In the order of the fields.
    constexpr std::array kFields{std::pair(Section::Sizes, &add_allocations),
                                 std::pair(Section::Sites, &add_sites),
                                 std::pair(Section::LiveTimeline, &add_timeline),
                                 std::pair(Section::Lifetimes, &add_lifetimes),
                                 std::pair(Section::Resident, &add_resident),
                                 std::pair(Section::Collections, &add_collections),
                                 std::pair(Section::Compilations, &add_compilations)};
    for (const auto& [section, add] : kFields) {
        if (analysis.has(section)) {
            add(analysis, json);
        }
    }
    add_waiting_fields(analysis, json);
    add_request_fields(analysis, json);
    add_scope_fields(analysis, json);
    add_service_fields(analysis, json);
}

Json collection_json(const Analysis& analysis, const Collection& collection) {
    const Profile& profile = analysis.profile;
    const RegionMap map = regions_after(profile, collection);
    Json json = brief_collection_json(analysis, collection, map.by_generation());
    json["stack"] = stack_json(analysis, collection.stack);
    json["regions"] = array_of(map.regions(), [](const auto& row) {
        return Json{{"start", fmt::format("{:#x}", row.first)},
                    {"used", row.second.size},
                    {"reserved", row.second.reserved},
                    {"generation", kGenerationNames[row.second.generation]}};
    });
    return json;
}

} // namespace clrscope::reports
