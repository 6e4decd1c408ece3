// pprof's text formats, which gperftools writes, and Go with debug=1: heap profiles, contention
// profiles, and counts of stacks. A sample is a line with its values, "@" and its addresses.

#include "base/short_text.h"
#include "formats/frame_names.h"
#include "formats/stack_readers.h"
#include "formats/text_lines.h"
#include "support/error.h"
#include "support/text.h"

#include <cmath>
#include <ranges>

namespace clrscope::formats {
namespace {

using namespace profile;

std::vector<std::string> words_in(std::string_view text, std::string_view separators = " \t") {
    std::string plain(text);
    std::ranges::replace_if(
        plain, [&](char letter) { return contains(separators, {&letter, 1}); }, ' ');
    std::vector<std::string> words = split(plain, ' ');
    std::erase(words, "");
    return words;
}

class PprofTextReader {
public:
    explicit PprofTextReader(Input& input) : lines_(input), stacks_(input.path(), "pprof text") {}

    Profile read() {
        std::optional<std::string_view> line;
        while ((line = lines_.next()) && line->empty()) {
        }
        read_header(line.value_or(""));
        bool is_in_map = false;
        while ((line = lines_.next())) {
            is_in_map =
                is_in_map || *line == "MAPPED_LIBRARIES:" || line->starts_with("--- Memory map");
            if (is_in_map) {
                read_mapping(*line);
            } else if (line->starts_with('#')) {
                read_name(*line);
            } else if (contains(*line, "@")) {
                read_sample(*line);
            } else if (!line->empty()) {
                read_setting(*line);
            }
        }
        add_samples();
        return stacks_.finish();
    }

private:
    enum class Kind : uint8_t { Heap, Contention, Count };
    struct Row {
        std::vector<double> values;
        std::vector<Address> addresses;
        std::vector<LocationId> named = {}; // from the comments under it, leaf first
    };
    struct Mapping {
        Address start = 0;
        uint64_t offset = 0;
        std::string path;
    };

    [[noreturn]] void reject(std::string_view fault) const {
        lines_.reject(fault, "Write the profile again, or convert it with `pprof -proto`.");
    }

    // "heap profile: 1: 2 [3: 4] @ heap_v2/524288", "--- mutex:" or "goroutine profile: total 5"
    void read_header(std::string_view line) {
        if (line.starts_with("---")) {
            kind_ = Kind::Contention;
        } else if (!line.starts_with("heap profile:")) {
            kind_ = Kind::Count;
        } else if (const auto how = words_in(line.substr(line.find('@') + 1), " /");
                   how.size() == 2) {
            // The first version states twice its distance.
            period_ = parse_number<double>(how[1]).value_or(1) / (how[0] == "heap" ? 2 : 1);
        }
    }

    void read_setting(std::string_view line) {
        const size_t sign = line.find('=');
        const std::string_view name = trimmed(line.substr(0, sign));
        const auto value = parse_number<double>(trimmed(line.substr(sign + 1)));
        if (kind_ != Kind::Contention || sign == std::string_view::npos || !value) {
            reject("is neither a sample nor a setting that clrscope knows");
        }
        period_ = name == "sampling period" ? *value : period_;
        cycles_per_second_ = name == "cycles/second" ? *value : cycles_per_second_;
    }

    void read_sample(std::string_view line) {
        constexpr std::array<size_t, 3> kValues{4, 2, 1};
        Row& row = rows_.emplace_back();
        for (const std::string& word : words_in(line.substr(0, line.find('@')), " \t:[]")) {
            const auto value = parse_number(word);
            if (!value) {
                reject("has a value that is negative or no whole number");
            }
            row.values.push_back(static_cast<double>(*value));
        }
        if (row.values.size() != kValues[index_of(kind_)]) {
            reject(fmt::format("has {}, and this kind of profile has {}",
                               counted(row.values.size(), "value"), kValues[index_of(kind_)]));
        }
        for (const std::string& word : words_in(line.substr(line.find('@') + 1))) {
            const auto address = parse_address(word);
            if (!address || row.addresses.size() == kDeepestStack) {
                reject("has a stack with something else than addresses, or more than 100,000");
            }
            row.addresses.push_back(*address);
        }
    }

    // "#  0x4a1b2c  main.work+0x2c  /src/main.go:12"
    void read_name(std::string_view line) {
        const auto words = words_in(line);
        if (rows_.empty() || words.size() < 3 || !words[1].starts_with("0x") ||
            rows_.back().named.size() == kDeepestStack) {
            return;
        }
        const std::string place = words.size() > 3 ? words.back() : "";
        const size_t colon = place.rfind(':');
        Frame frame{
            stacks_.function({words[2].substr(0, words[2].rfind("+0x")), FunctionKind::Native})};
        frame.line = parse_number<uint32_t>(place.substr(colon + 1)).value_or(0);
        frame.file = frame.line != 0 ? stacks_.file(place.substr(0, colon)) : FileId::None;
        rows_.back().named.push_back(stacks_.location({{frame}}));
    }

    // A line of /proc/PID/maps.
    void read_mapping(std::string_view line) {
        const auto words = words_in(line);
        const auto range = words.size() >= 6 ? split(words[0], '-') : std::vector<std::string>();
        if (range.size() == 2) {
            mappings_[parse_number(range[1], 16).value_or(0)] = {
                parse_number(range[0], 16).value_or(0), parse_number(words[2], 16).value_or(0),
                words[5]};
        }
    }

    LocationId nameless(Address address) {
        const auto found = mappings_.upper_bound(address);
        const Mapping mapping =
            found != mappings_.end() && found->second.start <= address ? found->second : Mapping{};
        const FunctionId function = stacks_.function(
            {fmt::format("{}!?", mapping.path.empty() ? "?" : base_name(mapping.path)),
             FunctionKind::Nameless, stacks_.module({ModuleKind::Native, mapping.path, "", ""})});
        return stacks_.location({{{function}}, address - mapping.start + mapping.offset});
    }

    void add(std::string_view metric, Unit unit, StackId stack, double weight) {
        if (!(weight >= 0) || weight > static_cast<double>(kLargestTotal)) {
            fail("{} has a weight or a sampling period that is too large. Write the profile again.",
                 stacks_.path());
        }
        stacks_.declare(metric, unit, "");
        stacks_.add_weight(std::string(metric), stacks_.thread(stacks_.process(0), 0, ""), stack,
                           static_cast<uint64_t>(weight), 0);
    }

    // An object of S bytes is sampled with the chance 1 - exp(-S / period).
    void add_objects(std::string_view bytes, std::string_view objects, StackId stack, double count,
                     double size) {
        const double scale =
            period_ > 1 && count > 0 && size > 0 ? -1 / std::expm1(-size / count / period_) : 1;
        add(bytes, Unit::Bytes, stack, size * scale);
        add(objects, Unit::Count, stack, count * scale);
    }

    void add_samples() {
        for (Row& row : rows_) {
            for (const Address address :
                 row.named.empty() ? row.addresses : std::vector<Address>()) {
                row.named.push_back(nameless(address));
            }
            StackId stack = StackId::Empty;
            for (const LocationId location : std::views::reverse(row.named)) {
                stack = stacks_.under(stack, location);
            }
            const std::vector<double>& values = row.values;
            if (kind_ == Kind::Heap) {
                add_objects(kLiveMetric, "inuse_objects", stack, values[0], values[1]);
                add_objects(kAllocMetric, "alloc_objects", stack, values[2], values[3]);
            } else if (kind_ == Kind::Count) {
                add("samples", Unit::Count, stack, values[0]);
            } else {
                const double period = std::max(period_, 1.);
                cycles_per_second_ > 0 ? add(kLocksMetric, Unit::Nanoseconds, stack,
                                             values[0] * period / (cycles_per_second_ / 1e9))
                                       : add("cycles", Unit::Count, stack, values[0] * period);
                add("contentions", Unit::Count, stack, values[1] * period);
            }
        }
    }

    TextLines lines_;
    StackCollector stacks_;
    Kind kind_ = Kind::Heap;
    double period_ = 1;
    double cycles_per_second_ = 0;
    std::vector<Row> rows_;
    std::map<Address, Mapping> mappings_; // by their ends
};

} // namespace

bool looks_like_pprof_text(std::string_view start) {
    start = trimmed(start, " \t\r\n");
    const auto words = words_in(start.substr(0, start.find_first_of("\r\n")));
    return start.starts_with("heap profile:") || start.starts_with("--- contention") ||
           start.starts_with("--- mutex") ||
           (words.size() == 4 && words[1] == "profile:" && words[2] == "total");
}

Profile read_pprof_text(Input& input) {
    Profile profile = PprofTextReader(input).read();
    profile.complete = !input.is_cut();
    return profile;
}

} // namespace clrscope::formats
