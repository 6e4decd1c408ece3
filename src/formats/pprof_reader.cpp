#include "base/short_text.h"
#include "formats/frame_names.h"
#include "formats/stack_readers.h"
#include "pprof.pb.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {
namespace {

using namespace profile;

// No larger message can be written.
constexpr size_t kLargestPprof = INT32_MAX;
constexpr int kMostSampleTypes = 64;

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
    PprofReader(const std::string& path, const pprof::Profile& file)
        : stacks_(path, "pprof"), file_(file) {}

    Profile read() {
        read_columns();
        for (const pprof::Mapping& mapping : file_.mappings()) {
            mappings_[mapping.id()] = &mapping;
        }
        for (const pprof::Function& function : file_.functions()) {
            functions_[function.id()] = &function;
        }
        for (const pprof::Location& location : file_.locations()) {
            if (!location.lines().empty()) {
                homes_.try_emplace(location.lines().rbegin()->function(), location.mapping());
            }
        }
        for (const pprof::Location& location : file_.locations()) {
            locations_[location.id()] = stacks_.location(location_of(location));
        }
        for (const pprof::Sample& sample : file_.samples()) {
            read_sample(sample);
        }
        Profile profile = stacks_.finish();
        profile.settings.unix_start = file_.time();
        for (Process& process : profile.processes) {
            process.totals.end = std::min(file_.duration(), kLargestTotal);
        }
        return profile;
    }

private:
    [[noreturn]] void reject(std::string_view fault) const {
        fail("{} is a pprof file that {}.", stacks_.path(), fault);
    }

    const std::string& text(uint64_t index) const {
        if (index >= static_cast<uint64_t>(file_.strings_size())) {
            reject(fmt::format("refers to the string {}, and has {}. Make it again", index,
                               counted(static_cast<uint64_t>(file_.strings_size()), "string")));
        }
        if (file_.strings(static_cast<int>(index)).size() > kLongestText) {
            reject("has a name of more than 1 MB. Make it again");
        }
        return file_.strings(static_cast<int>(index));
    }

    template <class Map> auto row(const Map& rows, uint64_t id, std::string_view kind) const {
        const auto found = rows.find(id);
        if (found == rows.end()) {
            reject(fmt::format("refers to the {} {}, which it lacks. Make it again", kind, id));
        }
        return found->second;
    }

    void read_columns() {
        const auto& types = file_.sample_types();
        if (types.empty() || types.size() > kMostSampleTypes) {
            reject(fmt::format("has {} sample types, and must have 1 to 64. Make it again",
                               types.size()));
        }
        std::vector<std::string> preferred;
        for (const pprof::ValueType& type : types) {
            const std::string& name = text(type.type());
            Column column = column_of(name, text(type.unit()));
            if (std::ranges::count(columns_, column.metric, &Column::metric) != 0) {
                column.metric += fmt::format("_{}", columns_.size());
            }
            if (name == text(file_.default_type())) {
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

    const pprof::Mapping& mapping_of(uint64_t id) const {
        return id != 0 ? *row(mappings_, id, "mapping") : pprof::Mapping::default_instance();
    }

    Location location_of(const pprof::Location& location) {
        const pprof::Mapping& mapping = mapping_of(location.mapping());
        const std::string& path = text(mapping.file());
        Location result;
        for (const pprof::Line& line : location.lines()) {
            const pprof::Function& function = *row(functions_, line.function(), "function");
            const uint64_t home =
                &line == &*location.lines().rbegin()
                    ? location.mapping()
                    : homes_.try_emplace(line.function(), location.mapping()).first->second;
            Frame frame{stacks_.function(
                function_from_text(stacks_, text(function.name()), text(mapping_of(home).file())))};
            frame.line = static_cast<uint32_t>(line.number());
            frame.file = frame.line != 0 ? stacks_.file(text(function.file())) : FileId::None;
            result.frames.push_back(frame);
        }
        std::ranges::reverse(result.frames);
        if (result.frames.empty()) {
            result.frames.push_back({stacks_.function(
                {fmt::format("{}!?", path.empty() ? "?" : base_name(path)), FunctionKind::Nameless,
                 stacks_.module({ModuleKind::Native, path, text(mapping.build_id()), ""})})});
            result.offset = location.address() - mapping.start() + mapping.offset();
        }
        return result;
    }

    ThreadId thread_of(const pprof::Sample& sample) {
        uint32_t pid = 0;
        uint32_t tid = 0;
        std::string name;
        for (const pprof::Label& label : sample.labels()) {
            const std::string& key = text(label.key());
            const auto number = static_cast<uint32_t>(label.number());
            pid = key == "pid" ? number : pid;
            tid = key == "tid" || key == "thread id" ? number : tid;
            name = key == "thread" || key == "thread name" ? text(label.text()) : name;
        }
        return stacks_.thread(stacks_.process(pid), tid, name);
    }

    void read_sample(const pprof::Sample& sample) {
        std::vector<uint64_t> ids(sample.locations().begin(), sample.locations().end());
        const std::vector<uint64_t> values(sample.values().begin(), sample.values().end());
        if (ids.size() > kDeepestStack) {
            reject("has a sample with more than 100,000 frames. Make it again");
        }
        if (values.size() != columns_.size()) {
            reject(fmt::format("has a sample with {}, but {}. Make it again",
                               counted(values.size(), "value"),
                               counted(columns_.size(), "sample type")));
        }
        std::ranges::reverse(ids);
        StackId stack = StackId::Empty;
        for (const uint64_t id : ids) {
            stack = stacks_.under(stack, row(locations_, id, "location"));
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
    const pprof::Profile& file_;
    std::vector<Column> columns_;
    absl::flat_hash_map<uint64_t, const pprof::Mapping*> mappings_;
    absl::flat_hash_map<uint64_t, const pprof::Function*> functions_;
    absl::flat_hash_map<uint64_t, LocationId> locations_;
    // The mapping of each function. A location has only that of its outermost one, and an inlined
    // function must stay one function whichever modules it was inlined into.
    absl::flat_hash_map<uint64_t, uint64_t> homes_;
};

} // namespace

// It has no mark. But no text has these control characters, and few other files start with a run
// of its fields.
bool looks_like_pprof(Bytes start) {
    constexpr int kFieldsChecked = 4;
    constexpr unsigned kLastField = 15;
    ByteReader in(start);
    for (int field = 0; field < kFieldsChecked && !in.at_end(); ++field) {
        const uint8_t key = in.byte();
        const uint64_t value = in.varint();
        const unsigned number = key >> 3U;
        const bool has_size = number <= pprof::Profile::kStringsFieldNumber ||
                              number == pprof::Profile::kPeriodTypeFieldNumber;
        if (number == 0 || number > kLastField ||
            ((key & 7U) != (has_size ? 2 : 0) && number != pprof::Profile::kCommentsFieldNumber)) {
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
    google::protobuf::Arena arena;
    auto& file = *google::protobuf::Arena::CreateMessage<pprof::Profile>(&arena);
    if (input.is_cut() || !file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        fail("{} is a pprof file that is cut off or damaged. Copy it again.", input.path());
    }
    return PprofReader(input.path(), file).read();
}

} // namespace clrscope::formats
