#include "base/short_text.h"
#include "formats/frame_names.h"
#include "formats/pprof_fields.h"
#include "formats/stack_readers.h"
#include "support/error.h"
#include "support/text.h"

#include <protozero/pbf_reader.hpp>

namespace clrscope::formats {
namespace {

using namespace profile;
using protozero::pbf_wire_type;

// No larger message can be written.
constexpr size_t kLargestPprof = size_t{2} << 30U;
constexpr size_t kMostSampleTypes = 64;
constexpr uint32_t kFields = 16;

// The fields of one message by their number. A list of numbers may be packed or not.
class Message {
public:
    explicit Message(std::string_view bytes) {
        for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next();) {
            if (in.tag() < kFields && in.wire_type() == pbf_wire_type::varint) {
                numbers_[in.tag()].push_back(in.get_uint64());
            } else if (in.tag() < kFields && in.wire_type() == pbf_wire_type::length_delimited) {
                const auto view = in.get_view();
                parts_[in.tag()].emplace_back(view.data(), view.size());
            } else {
                in.skip();
            }
        }
    }

    uint64_t number(uint32_t field) const {
        return numbers_[field].empty() ? 0 : numbers_[field].back();
    }
    const std::vector<std::string_view>& parts(uint32_t field) const { return parts_[field]; }

    std::vector<uint64_t> numbers(uint32_t field) const {
        std::vector<uint64_t> all = numbers_[field];
        for (const std::string_view packed : parts_[field]) {
            for (const char* at = packed.begin(); at != packed.end();) {
                all.push_back(protozero::decode_varint(&at, packed.end()));
            }
        }
        return all;
    }

private:
    std::array<std::vector<uint64_t>, kFields> numbers_;
    std::array<std::vector<std::string_view>, kFields> parts_;
};

struct Column {
    std::string metric;
    Unit unit = Unit::Count;
    uint64_t scale = 1;
};

Column column_of(std::string_view type, std::string_view unit) {
    static const std::map<std::string_view, std::string_view> ours{
        {"alloc_space", kAllocMetric}, {"alloc-size", kAllocMetric},
        {"inuse_space", kLiveMetric},  {"delay", kLocksMetric},
        {"lock-time", kLocksMetric},   {"exception", kExceptionsMetric}};
    static const std::map<std::string_view, std::pair<Unit, uint64_t>> units{
        {"nanoseconds", {Unit::Nanoseconds, 1}},
        {"microseconds", {Unit::Nanoseconds, 1000}},
        {"milliseconds", {Unit::Nanoseconds, kMillisecond}},
        {"seconds", {Unit::Nanoseconds, kSecond}},
        {"bytes", {Unit::Bytes, 1}}};
    Column column{std::string(ours.contains(type) ? ours.at(type) : type)};
    if (const auto known = units.find(to_lower(unit)); known != units.end()) {
        std::tie(column.unit, column.scale) = known->second;
    }
    // A name of clrscope's must mean its unit.
    if (const Metric* own = find_metric(column.metric);
        own != nullptr && own->unit != column.unit) {
        column.metric = fmt::format("{}_{}", type, unit);
    }
    column.metric = column.metric.empty() ? "value" : printable(column.metric, 60);
    return column;
}

class PprofReader {
public:
    PprofReader(const std::string& path, Bytes bytes)
        : stacks_(path, "pprof"), file_(text_of(bytes)) {}

    Profile read() {
        read_columns();
        for (const std::string_view bytes : file_.parts(pprof::Profile::Mapping)) {
            mappings_[Message(bytes).number(pprof::Mapping::Id)] = bytes;
        }
        for (const std::string_view bytes : file_.parts(pprof::Profile::Function)) {
            functions_[Message(bytes).number(pprof::Function::Id)] = bytes;
        }
        for (const std::string_view bytes : file_.parts(pprof::Profile::Location)) {
            const Message location(bytes);
            locations_[location.number(pprof::Location::Id)] =
                stacks_.location(location_of(location));
        }
        for (const std::string_view bytes : file_.parts(pprof::Profile::Sample)) {
            read_sample(Message(bytes));
        }
        Profile profile = stacks_.finish();
        profile.settings.unix_start = file_.number(pprof::Profile::Time);
        for (Process& process : profile.processes) {
            process.totals.end = std::min(file_.number(pprof::Profile::Duration), kLargestTotal);
        }
        return profile;
    }

private:
    [[noreturn]] void reject(std::string_view fault) const {
        fail("{} is a pprof file that {}.", stacks_.path(), fault);
    }

    std::string text(uint64_t index) const {
        const auto& strings = file_.parts(pprof::Profile::String);
        if (index >= strings.size() || strings[index].size() > kLongestText) {
            reject("is cut off or damaged in its strings. Copy it again");
        }
        return std::string(strings[index]);
    }

    template <class Map> auto row(const Map& rows, uint64_t id) const {
        const auto found = rows.find(id);
        if (found == rows.end()) {
            reject("refers to a location, function or mapping that it lacks. Copy it again");
        }
        return found->second;
    }

    void read_columns() {
        const auto& types = file_.parts(pprof::Profile::SampleType);
        if (types.empty() || types.size() > kMostSampleTypes) {
            reject("has no sample types, or more than 64. Make it again");
        }
        std::vector<std::string> preferred;
        for (const std::string_view bytes : types) {
            const Message type(bytes);
            const std::string name = text(type.number(pprof::ValueType::Type));
            Column column = column_of(name, text(type.number(pprof::ValueType::Unit)));
            if (std::ranges::count(columns_, column.metric, &Column::metric) != 0) {
                column.metric += fmt::format("_{}", columns_.size());
            }
            if (name == text(file_.number(pprof::Profile::DefaultType))) {
                preferred.push_back(column.metric);
            }
            columns_.push_back(std::move(column));
        }
        // Where a file names no default, pprof takes the last. That suits a file of one kind of
        // profile, but the .NET agents put all kinds into one.
        preferred.insert(preferred.end(), {std::string(kCpuMetric), std::string(kWallMetric),
                                           columns_.back().metric});
        for (const std::string& metric : preferred) {
            if (const auto found = std::ranges::find(columns_, metric, &Column::metric);
                found != columns_.end()) {
                stacks_.declare(metric, found->unit, "");
            }
        }
        for (const Column& column : columns_) {
            stacks_.declare(column.metric, column.unit, "");
        }
    }

    Location location_of(const Message& location) {
        const uint64_t mapping_id = location.number(pprof::Location::Mapping);
        const Message mapping(mapping_id != 0 ? row(mappings_, mapping_id) : std::string_view(""));
        const std::string path = text(mapping.number(pprof::Mapping::File));
        Location result;
        for (const std::string_view bytes : location.parts(pprof::Location::Line)) {
            const Message line(bytes);
            const Message function(row(functions_, line.number(pprof::Line::Function)));
            Frame frame{stacks_.function(
                function_from_text(stacks_, text(function.number(pprof::Function::Name)), path))};
            frame.line = static_cast<uint32_t>(line.number(pprof::Line::Number));
            frame.file = frame.line != 0
                             ? stacks_.file(text(function.number(pprof::Function::File)))
                             : FileId::None;
            result.frames.push_back(frame);
        }
        std::ranges::reverse(result.frames);
        if (result.frames.empty()) {
            result.frames.push_back({stacks_.function(
                {fmt::format("{}!?", path.empty() ? "?" : base_name(path)), FunctionKind::Nameless,
                 stacks_.module({ModuleKind::Native, path,
                                 text(mapping.number(pprof::Mapping::BuildId)), ""})})});
            result.offset = location.number(pprof::Location::Address) -
                            mapping.number(pprof::Mapping::Start) +
                            mapping.number(pprof::Mapping::Offset);
        }
        return result;
    }

    ThreadId thread_of(const Message& sample) {
        uint32_t pid = 0;
        uint32_t tid = 0;
        std::string name;
        for (const std::string_view bytes : sample.parts(pprof::Sample::Label)) {
            const Message label(bytes);
            const std::string key = text(label.number(pprof::Label::Key));
            const auto number = static_cast<uint32_t>(label.number(pprof::Label::Number));
            pid = key == "pid" ? number : pid;
            tid = key == "tid" || key == "thread id" ? number : tid;
            name = key == "thread" || key == "thread name"
                       ? text(label.number(pprof::Label::String))
                       : name;
        }
        return stacks_.thread(stacks_.process(pid), tid, name);
    }

    void read_sample(const Message& sample) {
        std::vector<uint64_t> ids = sample.numbers(pprof::Sample::Location);
        const std::vector<uint64_t> values = sample.numbers(pprof::Sample::Value);
        if (ids.size() > kDeepestStack || values.size() != columns_.size()) {
            reject(
                "has a sample with more than 100,000 frames, or with too few or too many values. "
                "Make it again");
        }
        std::ranges::reverse(ids);
        StackId stack = StackId::Empty;
        for (const uint64_t id : ids) {
            stack = stacks_.under(stack, row(locations_, id));
        }
        const ThreadId thread = thread_of(sample);
        const auto counts = std::ranges::find(columns_, "samples", &Column::metric);
        const uint64_t count =
            counts != columns_.end() ? values[static_cast<size_t>(counts - columns_.begin())] : 0;
        for (size_t index = 0; index < values.size(); ++index) {
            if (values[index] > kLargestTotal / columns_[index].scale) {
                reject(
                    "has negative or huge values, as a difference of two profiles does. Give the "
                    "two to `clrscope diff`");
            }
            stacks_.add_weight(columns_[index].metric, thread, stack,
                               values[index] * columns_[index].scale, count);
        }
    }

    StackCollector stacks_;
    Message file_;
    std::vector<Column> columns_;
    absl::flat_hash_map<uint64_t, std::string_view> mappings_;
    absl::flat_hash_map<uint64_t, std::string_view> functions_;
    absl::flat_hash_map<uint64_t, LocationId> locations_;
};

} // namespace

// It has no mark. But no text has these control characters, and few other files start with a run
// of its fields.
bool looks_like_pprof(Bytes start) {
    constexpr int kFieldsChecked = 4;
    ByteReader in(start);
    for (int field = 0; field < kFieldsChecked && !in.at_end(); ++field) {
        const uint8_t key = in.byte();
        const uint64_t value = in.varint();
        const unsigned number = key >> 3U;
        const bool has_size =
            number <= pprof::Profile::String || number == pprof::Profile::PeriodType;
        if (number == 0 || number > pprof::Profile::DocUrl ||
            ((key & 7U) != (has_size ? 2 : 0) && number != pprof::Profile::Comment)) {
            return false;
        }
        in.take((key & 7U) == 2 ? value : 0);
    }
    return std::ranges::any_of(start, [](uint8_t byte) { return byte < '\t'; });
}

Profile read_pprof(Input& input) {
    const Bytes bytes = input.take(kLargestPprof + 1);
    if (bytes.size() > kLargestPprof) {
        fail("{} is larger than 2 GB, which no pprof file can be. Make it again.", input.path());
    }
    try {
        if (!input.is_cut()) {
            return PprofReader(input.path(), bytes).read();
        }
    } catch (const protozero::exception&) { // NOLINT(bugprone-empty-catch): told below
    }
    fail("{} is a pprof file that is cut off or damaged. Copy it again.", input.path());
}

} // namespace clrscope::formats
