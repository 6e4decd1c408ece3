#include "findings/finding.h"
#include "formats/profile_builder.h"
#include "store/clickhouse.h"
#include "support/text.h"

#include <fmt/chrono.h>

#include <ranges>

namespace clrscope::store::clickhouse {
namespace {

using namespace profile;

constexpr Nanos kUsualRange = 3600 * kSecond;
constexpr std::string_view kUnknownStack = "[stack not stored]";

// One metric of one service. Its fields are in the order of the query.
struct Series {
    explicit Series(ByteReader& in)
        : id(in.fixed<uint64_t>()), service(in.text()), metric(in.text()),
          processes(in.fixed<uint64_t>()), duration(in.fixed<double>()), total(in.fixed<double>()),
          lost(in.fixed<uint64_t>()), is_biased(in.byte() != 0), from(in.fixed<double>()),
          to(in.fixed<double>()) {}

    uint64_t id;
    std::string service;
    std::string metric;
    uint64_t processes;
    double duration;
    double total;
    uint64_t lost;
    bool is_biased;
    double from; // in seconds
    double to;
};

struct Sum {
    uint64_t series;
    uint64_t stack;
    uint64_t weight;
    uint64_t observations;
};

class Reader {
public:
    Reader(const std::string& url, const Query& query)
        : database_(url), builder_(url, "ClickHouse") {
        const auto seconds = [](Nanos time) {
            return std::min<Nanos>((time + kSecond - 1) / kSecond, INT32_MAX);
        };
        const Nanos since = seconds(query.since.value_or(0));
        const Nanos until = seconds(query.until.value_or(UINT64_MAX / 2));
        days_ = fmt::format("day >= '{:%F}' AND day <= '{:%F}'",
                            fmt::gmtime(static_cast<time_t>(since)),
                            fmt::gmtime(static_cast<time_t>(until)));
        times_ = fmt::format("{} AND time >= toDateTime({}) AND time < toDateTime({})", days_,
                             since, until);
        segments_ = fmt::format("{} WHERE {}", database_.name_of(kSegments), times_);
        for (const auto& [name, pattern] : query.labels) {
            segments_ += fmt::format(" AND label_values[indexOf(label_names, {})] LIKE {}",
                                     literal(name), literal(like_pattern(pattern)));
        }
    }

    bool list() {
        const std::string rows = database_.select(fmt::format(
            "SELECT series, service, metric, uniqExact(process), sum(toFloat64(duration)), "
            "sum(toFloat64(total)), sum(lost), max(is_biased), min(toUInt32(time) - duration / "
            "2e9), "
            "max(toUInt32(time) + duration / 2e9) FROM (SELECT DISTINCT segment, series, service, "
            "metric, "
            "process, duration, total, lost, is_biased, time FROM {}) GROUP BY series, service, "
            "metric ORDER BY service",
            segments_));
        for_each_row(rows, [&](ByteReader& in) { all_.emplace_back(in); });
        std::erase_if(all_, [](const Series& each) {
            const Metric* known = find_metric(each.metric);
            return known == nullptr || !known->is_in_clickhouse;
        });
        return !all_.empty();
    }

    Profile fetch(const Wanted& wanted) {
        Profile& whole = builder_.profile();
        whole.import.only_stacks = true;
        for (const Metric& metric : all_metrics()) {
            declare(std::string(metric.name));
        }
        const std::string only = wanted.metric.empty() && wanted.is_first_enough
                                     ? whole.settings.metrics[0]
                                     : wanted.metric;
        add_services();
        std::erase_if(all_,
                      [&](const Series& each) { return !only.empty() && each.metric != only; });
        if (!all_.empty()) {
            add_samples();
        }
        return std::move(whole);
    }

private:
    void for_each_row(const std::string& rows, const std::function<void(ByteReader&)>& read) {
        ByteReader in(bytes_of(rows));
        while (in.ok() && !in.at_end()) {
            read(in);
        }
        if (!in.ok()) {
            fail("its answer is not that of ClickHouse");
        }
    }

    void declare(const std::string& metric) {
        uint64_t lost = 0;
        double duration = 0;
        double total = 0;
        bool is_biased = false;
        bool is_there = false;
        for (const Series& each : all_) {
            if (each.metric == metric) {
                lost += each.lost;
                duration += each.duration;
                total += each.total;
                is_biased = is_biased || each.is_biased;
                is_there = true;
            }
        }
        if (std::max(total, duration) > static_cast<double>(formats::kLargestTotal)) {
            fail("this adds up to more than 2^62. Narrow it with --since or --label");
        }
        if (is_there) {
            builder_.declare(metric, find_metric(metric)->unit, "");
            builder_.profile().import.metrics[metric].lost = lost;
            builder_.profile().import.metrics[metric].process_time = static_cast<Nanos>(duration);
        }
        if (is_biased) {
            builder_.remark(
                {"biased-allocations", std::string(findings::kBiasedAllocations), metric});
        }
    }

    // Each is a process with one thread.
    void add_services() {
        Profile& whole = builder_.profile();
        const auto in_nanos = [](double seconds) {
            return static_cast<Nanos>(std::clamp(seconds, 0.0, 4e9) * 1e9);
        };
        const Nanos from = in_nanos(std::ranges::min(all_, {}, &Series::from).from + 0.5);
        const Nanos to = in_nanos(std::ranges::max(all_, {}, &Series::to).to + 0.5);
        std::map<std::string, uint64_t> processes;
        for (const Series& each : all_) {
            processes[each.service] = std::max(processes[each.service], each.processes);
        }
        uint64_t count = 0;
        for (const auto& [service, own] : processes) {
            Process process;
            process.arguments = {service};
            process.totals.end = elapsed(from, to);
            process.labels = {{label::kService, service}};
            threads_[service] = whole.threads.add({whole.processes.add(process), 0, service});
            count += own;
        }
        whole.settings.unix_start = from;
        whole.import.scope =
            fmt::format("From {} to {}, {} watched for {} in all.", format_moment(from),
                        format_moment(to), counted(count, "process", "es"),
                        format_time(whole.import.metrics[whole.settings.metrics[0]].process_time));
    }

    void add_samples() {
        std::map<uint64_t, const Series*> by_id;
        std::ranges::for_each(all_, [&](const Series& each) { by_id[each.id] = &each; });
        const std::string rows = database_.select(fmt::format(
            "SELECT series, stack, sum(weight), sum(observations) FROM {} WHERE {} AND series IN "
            "({}) AND "
            "batch GLOBAL IN (SELECT min(batch) FROM {} GROUP BY segment) GROUP BY series, stack",
            database_.name_of(kSamples), times_, fmt::join(by_id | std::views::keys, ","),
            segments_));
        std::vector<Sum> sums;
        for_each_row(rows, [&](ByteReader& in) { sums.push_back(in.fixed<Sum>()); });
        std::ranges::sort(sums, {},
                          [](const Sum& sum) { return std::pair(sum.series, sum.stack); });
        std::ranges::for_each(sums, [&](const Sum& sum) { stacks_.try_emplace(sum.stack); });
        fetch_stacks();
        Profile& whole = builder_.profile();
        std::map<std::string, Weight> found;
        for (const Sum& sum : sums) {
            const Series& series = *by_id.at(sum.series);
            const StackId stack =
                stacks_[sum.stack] != StackId::Empty
                    ? stacks_[sum.stack]
                    : builder_.under(builder_.truncated(), builder_.marker(kUnknownStack));
            SampleBlocks& blocks = whole.samples[series.metric];
            const ThreadId thread = threads_[series.service];
            builder_.add(blocks,
                         {0, sum.weight, stack, thread, static_cast<uint32_t>(sum.observations)});
            // A sample holds only 32 bits of them.
            for (uint64_t more = 2 * std::min<uint64_t>(sum.observations >> 32U, UINT16_MAX);
                 more > 0; --more) {
                builder_.add(blocks, {0, 0, stack, thread, 1U << 31U});
            }
            found[series.metric] += {sum.weight, 0, sum.observations};
        }
        std::map<std::string, double> promised;
        std::ranges::for_each(all_,
                              [&](const Series& each) { promised[each.metric] += each.total; });
        for (const auto& [metric, total] : promised) {
            whole.import.metrics[metric].method =
                counted(found[metric].samples, "sample") + ", summed by the server";
            if (static_cast<double>(found[metric].total) < total * 0.9999) {
                builder_.remark(
                    {"incomplete",
                     fmt::format("The table `samples` has only {} of what `segments` lists: rows "
                                 "were deleted, or a replica is behind.",
                                 format_share(found[metric].total, static_cast<uint64_t>(total))),
                     metric});
            }
        }
    }

    template <class Map>
    std::string rows_for(const Table& table, std::string_view columns, const Map& wanted) {
        const auto keys = wanted | std::views::keys;
        const std::vector<uint64_t> ids(keys.begin(), keys.end());
        return ids.empty()
                   ? ""
                   : database_.select(
                         fmt::format("SELECT id, {} FROM {} WHERE {} AND id IN ids LIMIT 1 BY id",
                                     columns, database_.name_of(table), days_),
                         ids);
    }

    void fetch_stacks() {
        const std::string rows = rows_for(kStacks, "locations", stacks_);
        std::vector<std::pair<std::string_view, uint64_t>> paths;
        for_each_row(rows, [&](ByteReader& in) {
            const auto id = in.fixed<uint64_t>();
            paths.emplace_back(text_of(in.take(in.count() * sizeof id)), id);
        });
        // Neighbours then share most of their frames, which need not be looked up again.
        std::ranges::sort(paths);
        const auto for_each_new = [&](const auto& frame, const auto& done) {
            std::string_view last;
            for (const auto& [path, id] : paths) {
                auto depth =
                    static_cast<size_t>(std::ranges::mismatch(path, last).in1 - path.begin()) /
                    sizeof id;
                for (ByteReader in(bytes_of(path.substr(depth * sizeof id))); !in.at_end();
                     ++depth) {
                    frame(depth, in.fixed<uint64_t>());
                }
                done(id, depth);
                last = path;
            }
        };
        absl::flat_hash_map<uint64_t, LocationId> locations;
        const LocationId unknown = builder_.marker(kUnknownStack);
        for_each_new([&](size_t, uint64_t id) { locations.try_emplace(id, unknown); },
                     [](uint64_t, size_t) {});
        for_each_row(rows_for(kLocations,
                              "address, functions, kinds, namespaces, modules, module_kinds, "
                              "module_ids, files, lines",
                              locations),
                     [&](ByteReader& in) {
                         const auto id = in.fixed<uint64_t>();
                         locations[id] = read_location(in).value_or(unknown);
                     });
        std::vector<StackId> trail{StackId::Empty};
        for_each_new(
            [&](size_t depth, uint64_t id) {
                trail.resize(depth + 1);
                trail.push_back(builder_.under(trail.back(), locations[id]));
            },
            [&](uint64_t id, size_t depth) { stacks_[id] = trail[depth]; });
    }

    std::optional<LocationId> read_location(ByteReader& in) {
        struct Row {
            Function function;
            Module module;
            std::string file;
            uint32_t line = 0;
        };
        Location location{{}, in.fixed<uint64_t>()};
        std::vector<Row> rows;
        const auto column = [&](const auto& read) {
            const size_t count = in.count();
            rows.resize(std::max(rows.size(), count));
            std::for_each_n(rows.begin(), count, read);
        };
        column([&](Row& row) { row.function.name = in.text(); });
        column([&](Row& row) {
            row.function.kind = std::min(in.fixed<FunctionKind>(), FunctionKind::Nameless);
        });
        column([&](Row& row) {
            row.function.namespace_length =
                std::min(in.fixed<uint32_t>(), static_cast<uint32_t>(row.function.name.size()));
        });
        column([&](Row& row) { row.module.path = in.text(); });
        column([&](Row& row) { row.module.kind = in.fixed<ModuleKind>(); });
        column([&](Row& row) { row.module.id = in.text(); });
        column([&](Row& row) { row.file = in.text(); });
        column([&](Row& row) { row.line = in.fixed<uint32_t>(); });
        for (Row& row : rows) {
            row.function.module = builder_.module(row.module);
            location.frames.push_back({builder_.function(row.function), 0, symbols::kNoIlOffset,
                                       builder_.file(row.file), row.line});
        }
        return rows.empty() ? std::nullopt : std::optional(builder_.location(location));
    }

    Database database_;
    formats::ProfileBuilder builder_;
    std::string days_;
    std::string times_;
    std::string segments_; // the table, and which rows of it
    std::vector<Series> all_;
    std::map<std::string, ThreadId> threads_; // by service
    absl::flat_hash_map<uint64_t, StackId> stacks_;
};

} // namespace

Profile read(const std::string& url, Query query, const Wanted& wanted) {
    query.since = query.since.value_or(
        elapsed(kUsualRange, query.until.value_or(read_clock(CLOCK_REALTIME))));
    Reader reader(url, query);
    try {
        if (reader.list()) {
            return reader.fetch(wanted);
        }
    } catch (const MissingTable&) {
        fail("{} has no tables of clrscope. End the address with the database that `watch "
             "--clickhouse` sends to.",
             url);
    } catch (const Error& error) {
        fail("cannot query {}: {}. It must be the HTTP port of a ClickHouse server.", url,
             error.what());
    }
    fail("{} has nothing{}. Widen --since, or check the labels.", url, query.text());
}

} // namespace clrscope::store::clickhouse
