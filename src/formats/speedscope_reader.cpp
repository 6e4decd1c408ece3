#include "formats/speedscope_document.h"
#include "formats/stack_readers.h"
#include "support/error.h"
#include "support/text.h"

#include <cmath>

namespace clrscope::formats {
namespace {

using namespace profile;
using speedscope::Track;

// dotnet-trace ends each stack in one of these, and starts it with frames for its thread.
constexpr std::string_view kManagedLeaf = "CPU_TIME";
constexpr std::string_view kUnmanagedLeaf = "UNMANAGED_CODE_TIME";

bool is_added_by_dotnet_trace(const std::string& name) {
    return name == kManagedLeaf || name == kUnmanagedLeaf || name == "(Non-Activities)" ||
           name == "Threads" || name.starts_with("Thread (") || name.starts_with("Process64 ") ||
           name.starts_with("Process32 ") || name.starts_with("Process ");
}

class SpeedscopeReader {
public:
    SpeedscopeReader(speedscope::Document document, const std::string& path,
                     const std::string& format, const ReadOptions& options)
        : document_(std::move(document)), options_(&options), stacks_(path, format) {
        is_from_dotnet_trace_ = std::ranges::any_of(document_.frames, [](const auto& frame) {
            return frame.name == kManagedLeaf || frame.name == kUnmanagedLeaf;
        });
        for (const speedscope::Frame& frame : document_.frames) {
            locations_.push_back(
                is_from_dotnet_trace_ && is_added_by_dotnet_trace(frame.name)
                    ? std::nullopt
                    : std::optional(stacks_.named(frame.name, frame.file, frame.line)));
        }
    }

    Profile read() {
        has_cpu_ =
            std::ranges::count(document_.frames, kManagedLeaf, &speedscope::Frame::name) != 0 &&
            !are_managed_samples_strays();
        if (has_cpu_) {
            stacks_.declare(kCpuMetric, Unit::Nanoseconds,
                            "This is the time in managed code, as the runtime's sampler saw it at "
                            "safe points. --metric wall has native code and waits too");
        }
        for (const Track& track : document_.tracks) {
            track_ = &track;
            choose_metric();
            thread_ = stacks_.thread(stacks_.process(0), 0, track.name);
            read_events();
            read_samples();
        }
        return stacks_.finish();
    }

private:
    [[noreturn]] void reject(std::string_view fault) const {
        fail("{}: the profile '{}' {}. Export it again.", stacks_.path(),
             printable(track_->name, 60), fault);
    }

    bool is_managed_leaf(uint32_t frame) const {
        return frame < document_.frames.size() && document_.frames[frame].name == kManagedLeaf;
    }

    // .NET 9 and early patches of 10 mark only a stray few samples as managed, and this format does
    // not name the runtime.
    bool are_managed_samples_strays() const {
        constexpr double kMostStrayShare = 0.02;
        double managed = 0;
        double longest = 0;
        for (const Track& track : document_.tracks) {
            for (const speedscope::Event& event : track.events) {
                managed += is_managed_leaf(event.frame) ? (event.opens ? -event.at : event.at) : 0;
                longest = std::max(longest, event.at - track.events[0].at);
            }
        }
        return managed < longest * kMostStrayShare;
    }

    void choose_metric() {
        static const std::map<std::string_view, std::pair<Unit, double>> units{
            {"nanoseconds", {Unit::Nanoseconds, 1}},
            {"microseconds", {Unit::Nanoseconds, 1e3}},
            {"milliseconds", {Unit::Nanoseconds, 1e6}},
            {"seconds", {Unit::Nanoseconds, 1e9}},
            {"bytes", {Unit::Bytes, 1}},
            {"none", {Unit::Count, 1}}};
        const auto found = units.find(track_->unit);
        if (found == units.end()) {
            reject(fmt::format("has the unknown unit '{}'", printable(track_->unit, 40)));
        }
        std::tie(unit_, scale_) = found->second;
        // clrscope's own files end their exporter with the metric.
        ReadOptions told = *options_;
        if (document_.exporter.starts_with("clrscope@")) {
            told.metric = split(document_.exporter, ' ').back();
        }
        metric_ = is_from_dotnet_trace_ && unit_ == Unit::Nanoseconds
                      ? std::string(kWallMetric)
                      : StackCollector::metric_for(told, unit_);
        stacks_.declare(metric_, unit_, "");
    }

    uint64_t scaled(double value) const {
        value *= scale_;
        if (std::isnan(value) || value < 0 || value > static_cast<double>(kLargestTotal)) {
            reject("has a weight or a time that is negative or too large");
        }
        if (unit_ != Unit::Nanoseconds && value != std::floor(value)) {
            reject("has a count that is no whole number");
        }
        return static_cast<uint64_t>(std::llround(value));
    }

    StackId under(StackId parent, uint32_t frame) {
        if (frame >= locations_.size()) {
            reject("refers to a frame that the file does not have");
        }
        const std::optional<LocationId> location = locations_[frame];
        return location ? stacks_.under(parent, *location) : parent;
    }

    void add(StackId stack, uint32_t leaf, uint64_t weight, uint64_t count) {
        stacks_.add_weight(metric_, thread_, stack, weight, count);
        if (has_cpu_ && metric_ == kWallMetric && is_managed_leaf(leaf)) {
            stacks_.add_weight(std::string(kCpuMetric), thread_, stack, weight, count);
        }
    }

    void read_events() {
        std::vector<std::pair<uint32_t, StackId>> open;
        uint64_t before = 0;
        for (const speedscope::Event& event : track_->events) {
            const uint64_t now = scaled(event.at - track_->events[0].at);
            if (now < before) {
                reject("has events that are not in the order of time");
            }
            if (!open.empty()) {
                add(open.back().second, open.back().first, now - before, 0);
            }
            before = now;
            if (event.opens) {
                open.emplace_back(
                    event.frame,
                    under(open.empty() ? StackId::Empty : open.back().second, event.frame));
            } else if (open.empty() || open.back().first != event.frame) {
                reject("closes a frame that is not the innermost open one");
            } else {
                open.pop_back();
            }
            if (open.size() > kDeepestStack) {
                reject("has a stack of more than 100,000 frames");
            }
        }
    }

    void read_samples() {
        const std::vector<size_t>& starts = track_->starts;
        if (starts.size() != track_->weights.size()) {
            reject(fmt::format("has {} and {}", counted(starts.size(), "sample"),
                               counted(track_->weights.size(), "weight")));
        }
        for (size_t index = 0; index < starts.size(); ++index) {
            const size_t end =
                index + 1 < starts.size() ? starts[index + 1] : track_->frames.size();
            if (end - starts[index] > kDeepestStack) {
                reject("has a stack of more than 100,000 frames");
            }
            StackId stack = StackId::Empty;
            for (size_t at = starts[index]; at < end; ++at) {
                stack = under(stack, track_->frames[at]);
            }
            const uint64_t weight = scaled(track_->weights[index]);
            add(stack, end != starts[index] ? track_->frames[end - 1] : UINT32_MAX, weight,
                unit_ == Unit::Count ? weight : 0);
        }
    }

    speedscope::Document document_;
    const ReadOptions* options_;
    StackCollector stacks_;
    bool is_from_dotnet_trace_ = false;
    bool has_cpu_ = false;
    std::vector<std::optional<LocationId>> locations_;
    const Track* track_ = nullptr;
    ThreadId thread_{};
    std::string metric_;
    Unit unit_ = Unit::Count;
    double scale_ = 1;
};

} // namespace

Profile read_speedscope(Input& input, const ReadOptions& options) {
    return SpeedscopeReader(speedscope::parse(input), input.path(), "speedscope", options).read();
}

Profile read_chrome_trace(Input& input, const ReadOptions& options) {
    return SpeedscopeReader(speedscope::parse_chrome_trace(input), input.path(), "Chrome trace",
                            options)
        .read();
}

} // namespace clrscope::formats
