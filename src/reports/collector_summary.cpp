#include "reports/collector_run.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using wire::gc::Counts;
using wire::gc::Mode;
using wire::gc::News;

std::string collections_text(const Counts& counts, Mode mode) {
    std::string all = counted(counts.collections, "collection");
    if (counts.collections == 0) {
        return all;
    }
    return fmt::format("{}{}, which paused it for {} (the longest for {})", all,
                       mode == Mode::Collect
                           ? fmt::format(" ({} full)", format_count(counts.full_collections))
                           : "",
                       format_time(counts.paused), format_time(counts.longest_pause));
}

void describe(const CollectedProcess& process, Mode mode, std::vector<std::string>& lines) {
    constexpr std::array<const char*, 3> kModes{"collect", "check", "none"};
    const Counts& counts = *process.counts;
    lines.push_back(fmt::format(
        "{} ran on .NET {} in {} mode: {}. It allocated {}, in a heap of up to {}", process.label(),
        counts.runtime.load(), kModes.at(static_cast<size_t>(mode)), collections_text(counts, mode),
        format_bytes(counts.allocated), format_bytes(counts.largest_heap)));
    if (counts.refused_allocations != 0) {
        lines.push_back(fmt::format(
            "  {} ended in OutOfMemoryException. {}",
            counted(counts.refused_allocations, "allocation"),
            counts.heap_limit != 0
                ? fmt::format("The heap's limit was {}; --heap-limit sets it",
                              format_bytes(counts.heap_limit))
                : "The heap had no addresses left; DOTNET_GCRegionRange sets how many it has"));
    }
    if (counts.unprotected_bytes != 0) {
        lines.push_back(
            fmt::format("  up to {} between its many pinned objects could not be protected, so "
                        "a stale pointer into that was not caught",
                        format_bytes(counts.unprotected_bytes)));
    }
    if (counts.laps != 0) {
        lines.push_back(
            fmt::format("  it went through all its addresses {}, and a pointer kept for as "
                        "long as that may not have been caught",
                        counted(counts.laps, "time")));
    }
}

} // namespace

std::string CollectedProcess::label() const {
    return program.empty() ? fmt::format("process {}", pid) : fmt::format("{} ({})", program, pid);
}

std::vector<std::string> collector_summary(const std::vector<CollectedProcess>& processes,
                                           Mode mode) {
    constexpr size_t kShown = 10;
    std::vector<std::string> lines;
    size_t loaded = 0;
    uint64_t further_collections = 0;
    uint64_t bugs = 0;
    for (const CollectedProcess& process : processes) {
        bugs += process.last_news >= News::StalePointer && process.last_news != News::Crash ? 1 : 0;
        if (process.has_loaded() && ++loaded <= kShown) {
            describe(process, mode, lines);
        } else if (process.has_loaded()) {
            further_collections += process.counts->collections;
        } else if (process.last_news == News::Started) {
            lines.push_back(fmt::format("{} loaded .NET but not clrscope's GC. Pass the variables "
                                        "DOTNET_GCName and DOTNET_GCPath down to it.",
                                        process.label()));
        }
    }
    if (loaded > kShown) {
        lines.push_back(fmt::format("and {}, with {}",
                                    counted(loaded - kShown, "more process", "es"),
                                    counted(further_collections, "collection")));
    }
    if (bugs != 0 && processes.size() > 1) {
        lines.push_back(
            fmt::format("a memory bug ended {}: see above", counted(bugs, "process", "es")));
    }
    return lines;
}

std::string refusal_text(const CollectedProcess& process, const wire::gc::Message& message,
                         const std::string& runtime) {
    if (message.news == News::NoAddresses) {
        return fmt::format(
            "{} was not started: the GC cannot reserve addresses for a heap. Raise `ulimit -v`.",
            process.label());
    }
    return fmt::format("{} was not started: the GC does not know its runtime{}{}. It runs on .NET "
                       "8 to 11: choose one of these, as with `dotnet --fx-version`.",
                       process.label(), runtime.empty() ? "" : ", " + runtime,
                       message.value != 0 ? fmt::format(" (GC interface {}.{})",
                                                        message.value >> 8U, message.value & 0xFFU)
                                          : "");
}

} // namespace clrscope::reports
