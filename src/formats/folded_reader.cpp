#include "formats/stack_readers.h"
#include "support/error.h"
#include "support/text.h"

#include "formats/text_lines.h"
#include <charconv>
#include <cmath>

namespace clrscope::formats {
namespace {

using namespace profile;

constexpr std::string_view kBlank = " \t";
constexpr std::string_view kInlined = "_[i]";
// More than a day of samples on one core at 1 kHz. Such weights are times or sizes.
constexpr uint64_t kMostFoldedSamples = 100'000'000;

class FoldedReader {
public:
    FoldedReader(Input& input, const ReadOptions& options)
        : input_(&input), options_(&options), stacks_(input.path(), "folded stacks") {}

    Profile read() {
        while (const auto line = lines_.next()) {
            if (!line->empty() && !line->starts_with('#')) {
                add_line(*line);
            }
        }
        if (has_second_weight_ && rows_.size() > 1) {
            fail("{} has two weights on each line, as the output of difffolded does. Give the two "
                 "profiles to `clrscope diff`.",
                 input_->path());
        }
        const Metric* wanted = find_metric(options_->metric);
        const Unit unit = wanted != nullptr ? wanted->unit : Unit::Count;
        const std::string metric = StackCollector::metric_for(*options_, unit);
        const bool are_samples = unit == Unit::Count && total_ < kMostFoldedSamples;
        const ThreadId thread = stacks_.thread(stacks_.process(0), 0, "");
        for (const auto& [stack, weight] : rows_) {
            stacks_.add_weight(metric, thread, stack, weight, are_samples ? weight : 0);
        }
        if (!rows_.empty()) {
            stacks_.declare(metric, unit,
                            wanted != nullptr
                                ? fmt::format("The weights are taken as {}, as --metric says",
                                              kUnitNames[index_of(unit)])
                                : "The weights have no unit. If they are nanoseconds or bytes, say "
                                  "so with --metric cpu or --metric alloc");
        }
        stacks_.profile().complete = !input_->is_cut();
        return stacks_.finish();
    }

private:
    [[noreturn]] void reject(std::string_view fault) const {
        lines_.reject(
            fault,
            rows_.empty()
                ? fmt::format(
                      "clrscope reads its own recordings, {} with lines like `main;parse 42`.",
                      kOtherFormats)
                : "A line of folded stacks is like `main;parse 42`.");
    }

    // "12", "12.0" or "1.2e6".
    uint64_t weight_in(std::string_view text) const {
        if (const auto whole = parse_number(text)) {
            return *whole;
        }
        double value = 0;
        if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() || !(value >= 0)) {
            reject("does not end in a weight");
        }
        if (value != std::floor(value) || value > static_cast<double>(kLargestTotal)) {
            reject("has a weight that is too large or no whole number");
        }
        return static_cast<uint64_t>(value);
    }

    void add_line(std::string_view line) {
        const size_t blank = line.find_last_of(kBlank);
        const uint64_t weight = weight_in(line.substr(blank + 1));
        if (blank == std::string_view::npos && rows_.empty()) {
            reject("has no stack");
        }
        const std::string_view frames = trimmed(line.substr(0, blank + 1), kBlank);
        has_second_weight_ = has_second_weight_ &&
                             frames.find_last_of(kBlank) != std::string_view::npos &&
                             is_number(frames.substr(frames.find_last_of(kBlank) + 1));
        if (static_cast<size_t>(std::ranges::count(frames, ';')) >= kDeepestStack) {
            reject("has more than 100,000 frames");
        }
        total_ += std::min(weight, kMostFoldedSamples);
        rows_.emplace_back(stack_of(frames), weight);
    }

    StackId stack_of(std::string_view frames) {
        StackId stack = StackId::Empty;
        while (!frames.empty()) {
            // A function, and the frames that are inlined in it.
            size_t end = std::min(frames.find(';'), frames.size());
            for (size_t next = end; next < frames.size(); end = next) {
                next = std::min(frames.find(';', end + 1), frames.size());
                if (!frames.substr(0, next).ends_with(kInlined)) {
                    break;
                }
            }
            if (const std::string_view text = trimmed(frames.substr(0, end), kBlank);
                !text.empty()) {
                stack = stacks_.under(stack, location_of(text));
            }
            frames.remove_prefix(std::min(end + 1, frames.size()));
        }
        return stack;
    }

    LocationId location_of(std::string_view text) {
        const auto [place, is_new] = locations_.try_emplace(std::string(text));
        if (is_new) {
            Location location;
            for (const std::string& part : split(text, ';')) {
                std::string_view name = trimmed(part, kBlank);
                name.remove_suffix(name.ends_with(kInlined) ? kInlined.size() : 0);
                const LocationId own = stacks_.named(name);
                location.frames.push_back(stacks_.profile().locations[own].frames[0]);
            }
            place->second = stacks_.location(location);
        }
        return place->second;
    }

    Input* input_;
    TextLines lines_{*input_};
    const ReadOptions* options_;
    StackCollector stacks_;
    absl::flat_hash_map<std::string, LocationId> locations_;
    std::vector<std::pair<StackId, uint64_t>> rows_;
    uint64_t total_ = 0;
    bool has_second_weight_ = true;
};

} // namespace

Profile read_folded(Input& input, const ReadOptions& options) {
    return FoldedReader(input, options).read();
}

} // namespace clrscope::formats
