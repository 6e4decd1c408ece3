#include "base/latency.h"
#include "profile/calls.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kHistogramsListed = 3;
constexpr size_t kMostBars = 12;
constexpr uint64_t kWidestBar = 40;

void write_histogram(const Analysis& analysis, const MethodCalls& method, Output& out) {
    const size_t first = method.buckets.begin()->first;
    const size_t last = method.buckets.rbegin()->first;
    size_t step = 1;
    while (last / step - first / step >= kMostBars) {
        step *= 2;
    }
    std::vector<uint64_t> bars(last / step - first / step + 1);
    for (const auto& [bucket, calls] : method.buckets) {
        bars[bucket / step - first / step] += calls;
    }
    const uint64_t most = std::max<uint64_t>(std::ranges::max(bars), 1);
    out.print("\n{:>8} {:>8} {:>13}  Latency of {}\n", "from", "to", "calls",
              function_label(analysis, method.function));
    for (size_t bucket = first / step * step; const uint64_t calls : bars) {
        out.print("{:>8} {:>8} {:>13}{}{}\n", format_time(latency_bucket_start(bucket)),
                  format_time(latency_bucket_start(bucket + step)), format_count(calls),
                  calls == 0 ? "" : "  ", std::string((calls * kWidestBar + most - 1) / most, '#'));
        bucket += step;
    }
}

} // namespace

void write_calls(const Analysis& analysis, size_t rows, Output& out) {
    out.print("\n{:>13} {:>8} {:>8} {:>8} {:>8} {:>8}  Hooked methods\n", "calls", "total", "self",
              "median", "99%", "longest");
    const std::vector<MethodCalls> methods = method_calls(analysis);
    for (const MethodCalls& each : first_of(methods, rows)) {
        const auto shown = [](std::optional<Nanos> time) {
            return time ? format_time(*time) : "-";
        };
        out.print("{:>13} {:>8} {:>8} {:>8} {:>8} {:>8}  {}{}{}\n",
                  (each.is_stopped ? "> " : "") + format_count(each.calls), format_time(each.total),
                  format_time(each.self), shown(each.percentile(50)), shown(each.percentile(99)),
                  shown(each.percentile(100) ? std::optional(each.longest) : std::nullopt),
                  function_label(analysis, each.function),
                  each.untimed != 0 ? fmt::format("  [{} not timed]", format_count(each.untimed))
                                    : "",
                  each.is_stopped ? "  [hook taken out early]" : "");
    }
    if (methods.size() > rows) {
        out.print("{:60}and {} more (--top)\n", "", format_count(methods.size() - rows));
    }
}

void write_latencies(const Analysis& analysis, std::optional<FunctionId> only, Output& out) {
    size_t written = 0;
    for (const MethodCalls& each : method_calls(analysis)) {
        if (!each.buckets.empty() && each.function == only.value_or(each.function) &&
            written++ < kHistogramsListed) {
            write_histogram(analysis, each, out);
        }
    }
}

} // namespace clrscope::reports
