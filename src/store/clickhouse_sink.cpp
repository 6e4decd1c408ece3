// Each try gives a segment's rows a new `batch`, and names it in `segments` only once they are all
// stored. A query takes one batch of each segment, so neither half a try nor a second one counts.

#include "base/bytes.h"
#include "store/clickhouse.h"

#include <absl/container/flat_hash_set.h>

#include <random>

namespace clrscope::store {
namespace {

using namespace profile;
using namespace clickhouse;

constexpr size_t kFullBatch = size_t{4} << 20U;
// What a hash table of 4 MB holds.
constexpr size_t kMostRemembered = 450'000;

// RowBinary.
void put(ByteWriter& out, const auto&... values) {
    const auto one = [&](const auto& value) {
        if constexpr (std::is_convertible_v<decltype(value), std::string_view>) {
            out.text(value);
        } else {
            out.fixed(value);
        }
    };
    (one(values), ...);
}

void put_arrays(ByteWriter& out, const auto& items, const auto&... projections) {
    const auto one = [&](const auto& projection) {
        out.varint(items.size());
        for (const auto& item : items) {
            put(out, std::invoke(projection, item));
        }
    };
    (one(projections), ...);
}

class ClickHouseSink final : public Sink {
public:
    explicit ClickHouseSink(Database database)
        : Sink(database.server()), database_(std::move(database)) {}

    void begin() override {
        database_.server().is_cancelled = server.is_cancelled;
        for (ByteWriter* rows : {&locations_, &stacks_, &samples_, &segments_}) {
            rows->clear();
        }
        if (!is_well_ || sent_.size() > kMostRemembered) {
            sent_.clear();
        }
        is_whole_ = sent_.empty();
        if (!std::exchange(is_well_, false)) {
            database_.select("SELECT 1");
        }
    }

    void add(const Segment& segment, const Analysis& analysis) override {
        const Labels& labels = analysis.profile.processes.begin()->labels;
        const std::string service =
            labels.contains(label::kService) ? labels.at(label::kService) : "";
        const std::string& metric = analysis.selection.metric;
        day_ = static_cast<uint16_t>(segment.middle() / kDay);
        const auto time = static_cast<uint32_t>(segment.middle() / kSecond);
        const uint64_t series = hash_of(service, hash_of(metric));
        const uint64_t batch = (uint64_t{random_()} << 32U) | random_();
        location_ids_ = profile::Table<LocationId, uint64_t>(analysis.profile.locations.size());
        analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
            if (weight.total != 0) {
                put(samples_, day_, time, series, batch, stack_id(analysis.profile, stack),
                    weight.total, weight.samples);
            }
        });
        const bool is_biased = analysis.metric().unit == Unit::Bytes && !analysis.error_of({});
        put(segments_, day_, time, series, batch, hash_of(metric, segment.id), segment.series,
            service, metric, segment.to - segment.from, analysis.total(), analysis.lost(),
            is_biased);
        put_arrays(segments_, labels, &Labels::value_type::first, &Labels::value_type::second);
    }

    bool is_full() const override {
        return locations_.size() + stacks_.size() + samples_.size() + segments_.size() >=
               kFullBatch;
    }

    void send() override {
        const std::array<std::pair<const clickhouse::Table*, const ByteWriter*>, 4> inserts{
            {{&kLocations, &locations_},
             {&kStacks, &stacks_},
             {&kSamples, &samples_},
             {&kSegments, &segments_}}};
        for (const auto& [table, rows] : inserts) {
            if (!rows->ok()) {
                throw std::bad_alloc();
            }
            try {
                database_.insert(*table, rows->bytes());
            } catch (const MissingTable&) {
                database_.create();
                // Stacks that were left out as known have gone with their table.
                if (!is_whole_) {
                    throw;
                }
                database_.insert(*table, rows->bytes());
            }
        }
        is_well_ = true;
    }

private:
    // Each day has its own, so that an old day can be dropped from all tables.
    bool is_new(uint64_t id) { return sent_.insert(id + day_).second; }

    uint64_t location_id(const Profile& profile, LocationId own) {
        uint64_t& id = location_ids_[own];
        if (id != 0) {
            return id;
        }
        const auto function = [&](const Frame& frame) -> const Function& {
            return profile.functions[frame.function];
        };
        const auto module = [&](const Frame& frame) -> const Module& {
            return profile.modules[function(frame).module];
        };
        ByteWriter row;
        put(row, profile.locations[own].offset);
        put_arrays(
            row, profile.locations[own].frames,
            [&](const Frame& frame) { return function(frame).name; },
            [&](const Frame& frame) { return static_cast<uint8_t>(function(frame).kind); },
            [&](const Frame& frame) { return function(frame).namespace_length; },
            [&](const Frame& frame) { return module(frame).path; },
            [&](const Frame& frame) { return static_cast<uint8_t>(module(frame).kind); },
            [&](const Frame& frame) { return module(frame).id; },
            [&](const Frame& frame) { return profile.files[frame.file].path; }, &Frame::line);
        id = hash_of(text_of(row.bytes()));
        if (is_new(id)) {
            put(locations_, day_, id);
            locations_.raw(row.bytes());
        }
        return id;
    }

    uint64_t stack_id(const Profile& profile, StackId stack) {
        std::vector<uint64_t> path;
        for (; stack != StackId::Empty; stack = profile.stacks[stack].parent) {
            path.push_back(location_id(profile, profile.stacks[stack].location));
        }
        std::ranges::reverse(path);
        const uint64_t id = hash_of(text_of(bytes_of_items(std::span(path))));
        if (is_new(id)) {
            put(stacks_, day_, id);
            put_arrays(stacks_, path, std::identity());
        }
        return id;
    }

    Database database_;
    std::random_device random_;
    bool is_well_ = false;  // the last batch was stored
    bool is_whole_ = false; // this one has all its stacks
    absl::flat_hash_set<uint64_t> sent_;
    uint16_t day_ = 0;
    profile::Table<LocationId, uint64_t> location_ids_;
    ByteWriter locations_;
    ByteWriter stacks_;
    ByteWriter samples_;
    ByteWriter segments_;
};

} // namespace

std::unique_ptr<Sink> clickhouse_sink(const std::string& url) {
    return std::make_unique<ClickHouseSink>(Database(url));
}

} // namespace clrscope::store
