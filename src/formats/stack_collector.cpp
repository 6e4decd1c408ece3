#include "formats/frame_names.h"
#include "formats/stack_readers.h"
#include "support/error.h"

namespace clrscope::formats {

using namespace profile;

StackCollector::StackCollector(const std::string& path, const std::string& format)
    : ProfileBuilder(path, format) {
    profile().import.only_stacks = true;
}

LocationId StackCollector::named(std::string_view text, const std::string& file, uint32_t line) {
    Frame frame{function(function_from_text(*this, text))};
    frame.file = line != 0 ? this->file(file) : FileId::None;
    frame.line = frame.file != FileId::None ? line : 0;
    return location({{frame}});
}

void StackCollector::add_weight(const std::string& metric, ThreadId thread, StackId stack,
                                uint64_t weight, uint64_t count) {
    if (weight != 0) {
        auto& sum = sums_[metric][{thread, stack == StackId::Empty ? truncated() : stack}];
        // Past the limit, they need only stay past it.
        sum = {std::min(sum.first + std::min(weight, kLargestTotal + 1), kLargestTotal + 1),
               std::min(sum.second + std::min(count, kLargestTotal), kLargestTotal)};
    }
}

std::string StackCollector::metric_for(const ReadOptions& options, Unit unit) {
    constexpr std::array<std::string_view, 3> kPlainNames{"time", "bytes", "samples"};
    const Metric* wanted = find_metric(options.metric);
    return std::string(wanted != nullptr && wanted->unit == unit ? wanted->name
                                                                 : kPlainNames[index_of(unit)]);
}

Profile StackCollector::finish() {
    if (profile().settings.metrics.empty()) {
        fail("{} holds no stacks. Make it again.", path());
    }
    // The first is the default, and some tools write all their metrics whether they are on or not.
    std::ranges::stable_partition(profile().settings.metrics, [&](const std::string& metric) {
        return sums_.contains(metric);
    });
    for (const auto& [metric, sums] : sums_) {
        std::vector<std::pair<Sums::key_type, Sums::mapped_type>> rows(sums.begin(), sums.end());
        std::ranges::sort(rows);
        SampleBlocks& blocks = profile().samples[metric];
        for (const auto& [key, sum] : rows) {
            add(blocks, {0, sum.first, key.second, key.first,
                         static_cast<uint32_t>(std::min<uint64_t>(sum.second, UINT32_MAX))});
        }
    }
    if (profile().processes.size() == 0) {
        process(0);
    }
    for (Process& each : profile().processes) {
        each.arguments = each.arguments.empty() ? std::vector{path()} : each.arguments;
    }
    return std::move(profile());
}

} // namespace clrscope::formats
