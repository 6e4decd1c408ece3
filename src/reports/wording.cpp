#include "reports/wording.h"

#include "base/short_text.h"
#include "clr/runtime_events.h"
#include "profile/calls.h"
#include "profile/collections.h"
#include "profile/endpoints.h"
#include "profile/process_names.h"
#include "profile/request_choice.h"
#include "profile/share_error.h"
#include "symbols/csharp_names.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace clrscope::reports {
namespace {

using namespace profile;

constexpr size_t kLineWidth = 100;

std::string sampling_line(const Analysis& analysis) {
    std::set<std::string> sources;
    for (const ProcessId id : analysis.selection.processes) {
        sources.insert(analysis.profile.processes[id].cpu_source);
    }
    const uint64_t samples = analysis.selection.weight.samples;
    const bool wall = analysis.metric().has_blocked_time;
    std::string line = fmt::format("{} from {}{}, at {:.0f} Hz", counted(samples, "sample"),
                                   wall ? "thread states and " : "", fmt::join(sources, " or "),
                                   analysis.real_rate());
    if (const uint32_t rate = analysis.profile.settings.rate;
        wall && analysis.real_rate() < 0.8 * rate) {
        line += fmt::format(" instead of {}", rate);
    }
    if (const auto error = share_error(analysis)) {
        line +=
            fmt::format("; the margin of error is ±{:.1f} percentage points", 100 * error->total());
    }
    return line;
}

std::string waits_line(const Analysis& analysis) {
    uint64_t timed = 0;
    Nanos sampled = 0;
    for (const Waited& wait : analysis.waits) {
        const Nanos part =
            wait.span.within({analysis.selection.from, analysis.selection.to}).length();
        if (analysis.selection.threads[wait.thread] != 0 && part != 0 &&
            analysis.selection.takes(analysis.profile.context_of(wait.stack))) {
            timed += wait.is_timed() ? 1 : 0;
            sampled += wait.is_timed() ? 0 : part;
        }
    }
    return fmt::format(
        "{} timed by the runtime{}", counted(timed, "wait"),
        sampled == 0 ? "" : fmt::format(", and {} more from wall samples", format_time(sampled)));
}

std::string hooks_line(const Analysis& analysis) {
    uint64_t calls = 0;
    bool has_steps = false;
    for (const MethodCalls& method : method_calls(analysis)) {
        calls += method.calls;
        has_steps = has_steps || analysis.name_of(method.function).ends_with(kStepSuffix);
    }
    const double cost = static_cast<double>(hooking_of(analysis).cost) / 1000;
    return fmt::format(
        "The hooks cost {:.0f} ns a call, as measured in the process, and so {} in all. A call's "
        "time "
        "includes about half of that, and all of it for the hooked calls that it makes. Self is "
        "without those calls.{}{}",
        cost, format_time(static_cast<Nanos>(cost * static_cast<double>(calls))),
        has_steps ? " An async method or iterator counts once as called, and once as MoveNext for "
                    "each step; the time between steps is in neither."
                  : "",
        analysis.profile.settings.launched
            ? ""
            : " Copies that were inlined before the recording are not counted in a method that has "
              "been running since, or that was generated at run time.");
}

std::string counting_line(const Analysis& analysis) {
    const Weight& weight = analysis.selection.weight;
    const Metric& metric = analysis.metric();
    if (metric.has(Section::WaitSites)) {
        return waits_line(analysis);
    }
    if (analysis.is_of_calls()) {
        return fmt::format("{} hooked, and each call counted",
                           counted(hooking_of(analysis).methods, "method"));
    }
    if (metric.measure == Measure::Counted) {
        return counted(weight.total, metric.item) + ", each one counted with its stack";
    }
    if (metric.measure == Measure::Timed) {
        return counted(weight.samples, metric.item) + ", each one timed";
    }
    const auto error = analysis.error_of(weight);
    if (!error) {
        return counted(weight.samples, "sample") +
               " from the runtime's ticks, one for each 100 kB; a figure with ~ is biased";
    }
    if (*error == 0) {
        return counted(weight.samples, metric.item) +
               (weight.samples == 0 ? "" : ", each one counted");
    }
    const uint64_t widest = analysis.has(Section::Types) ? analysis.tracking.widest_distance : 0;
    return fmt::format("{}, picked at random by size{}; the total's margin of error is ±{}. Errors "
                       "are 95% confidence intervals",
                       counted(weight.samples, "sample"),
                       widest != 0 ? fmt::format(", for common sizes as few as one in {} instead "
                                                 "of {}, to keep the overhead low",
                                                 format_bytes(widest),
                                                 format_bytes(clr::kMeanBytesPerSample))
                                   : "",
                       format_share(*error, weight.total));
}

std::string liveness_line(const Analysis& analysis) {
    std::string checked = "was not collected";
    for (const Collection* each : selected_collections(analysis)) {
        checked = each->generation == kOldestGeneration
                      ? "was last collected at " + format_time(each->time)
                      : checked;
    }
    return fmt::format(
        "Alive is what was allocated in this period, has survived a GC, and has not been found "
        "dead. Generation 2 {}, and its garbage counts as alive until it is.{}",
        checked,
        analysis.tracking.widest_distance != 0
            ? " With fewer samples, a leak must be larger to be found."
            : "");
}

std::string coverage_line(const Analysis& analysis, Nanos unsampled) {
    Nanos before = 0;
    for (const ProcessId id : analysis.selection.processes) {
        before += analysis.profile.processes[id].cpu_before_start;
    }
    const Nanos in_hooks = weight_under(analysis, symbols::kAgentMarker);
    const std::string cost = fmt::format(
        " {} took at least {} of it.",
        in_hooks != 0 ? fmt::format("With the samples under {}, recording", symbols::kAgentMarker)
                      : "Recording",
        format_share(std::min(in_hooks + analysis.totals.agent_cpu, analysis.totals.kernel_cpu),
                     analysis.totals.kernel_cpu));
    return fmt::format(
        "The kernel counted {}, of which {} has no sample and {} is in the agent's thread.{}{}",
        format_time(analysis.totals.kernel_cpu), format_time(unsampled),
        format_time(analysis.totals.agent_cpu), cost,
        analysis.profile.settings.launched
            ? fmt::format(" Another {} came before the recording.", format_time(before))
            : "");
}

std::string process_text(const Process& process) {
    std::vector<std::string> facts;
    if (process.pid != 0) {
        facts.push_back(fmt::format("pid {}", process.pid));
    }
    if (!process.runtime.empty()) {
        facts.push_back(".NET " + process.runtime);
    }
    return program_name(process.arguments) +
           (facts.empty() ? "" : fmt::format(" ({})", fmt::join(facts, ", ")));
}

std::string method_line(const Analysis& analysis) {
    const std::string method = analysis.imported().method;
    if (method.empty()) {
        return analysis.is_sampled_time() ? sampling_line(analysis) : counting_line(analysis);
    }
    return fmt::format("{} {}, at {:.0f} Hz", counted(analysis.selection.weight.samples, "sample"),
                       method, analysis.real_rate());
}

} // namespace

std::string title(const Analysis& analysis) {
    const auto& processes = analysis.selection.processes;
    // One that was watched has a row for each time without a break.
    std::set<Labels> watched;
    const auto count = static_cast<size_t>(std::ranges::count_if(processes, [&](ProcessId id) {
        const Labels& labels = analysis.profile.processes[id].labels;
        return labels.empty() || watched.insert(labels).second;
    }));
    std::string subject =
        analysis.imported().lost ? counted(count, "service") : counted(count, "process", "es");
    std::set<ProcessId> weighty;
    analysis.selection.by_thread.for_each([&](ThreadId id, const Weight& weight) {
        if (weight.total != 0) {
            weighty.insert(analysis.profile.threads[id].process);
        }
    });
    // A trace of a whole machine has many processes that add nothing.
    const bool is_of_machine = analysis.profile.import.format == "etl" && !weighty.empty();
    if (count == 1 || (is_of_machine && weighty.size() == 1)) {
        subject =
            process_text(analysis.profile.processes[count == 1 ? processes[0] : *weighty.begin()]);
    } else if (is_of_machine) {
        subject = counted(weighty.size(), "process", "es");
    }
    const auto threads = std::ranges::count_if(
        analysis.selection.by_thread, [](const Weight& weight) { return weight.total != 0; });
    const Metric& metric = analysis.metric();
    if (analysis.has_only_stacks()) {
        const std::string amount = format_amount(metric.unit, analysis.total());
        return metric.flag.empty()
                   ? fmt::format("{}: {} {}{}", subject, amount,
                                 metric.unit == Unit::Count ? "" : "of ", metric.name)
                   : fmt::format("{}: {} {}", subject, amount, metric.phrase);
    }
    return fmt::format(
        "{}: {} {}{}, in a recording of {}", subject, format_amount(metric.unit, analysis.total()),
        metric.phrase,
        metric.is_of_threads ? " on " + counted(static_cast<uint64_t>(threads), "thread") : "",
        format_time(analysis.totals.end));
}

std::vector<std::string> measurement_lines(const Analysis& analysis) {
    const ImportedMetric imported = analysis.imported();
    if (analysis.has_only_stacks() && !imported.lost) {
        return {fmt::format("{}{}A {} file does not tell what was lost or cut short.",
                            imported.method, imported.method.empty() ? "" : ". ",
                            analysis.profile.import.format)};
    }
    std::vector<std::string> lines{
        fmt::format("{}. {} lost, {} truncated.",
                    analysis.has_only_stacks() ? imported.method : method_line(analysis),
                    format_count(analysis.lost()), format_count(analysis.tree.truncated.samples))};
    if (!analysis.profile.import.scope.empty()) {
        lines.push_back(analysis.profile.import.scope);
    }
    if (analysis.has_only_stacks()) {
        return lines;
    }
    if (!analysis.metric().explanation.empty()) {
        lines.emplace_back(analysis.metric().explanation);
    }
    if (analysis.has(Section::Lifetimes)) {
        lines.push_back(liveness_line(analysis));
    }
    if (analysis.is_of_calls()) {
        lines.push_back(hooks_line(analysis));
    }
    if (analysis.has(Section::Awaits)) {
        lines.push_back(fmt::format(
            "An await counts once it has ended, and only the innermost of a chain. Those that run "
            "side by side add up. {} had not ended with the recording.",
            counted(following_of(analysis).still_suspended, "async method")));
    }
    if (analysis.profile.settings.has_awaiters && analysis.selection.is_logical &&
        has_contexts(analysis.profile, analysis.selection.metric)) {
        lines.push_back(fmt::format(
            "Stacks go through awaits{}, and {} of the total lost an awaiter.",
            analysis.has(Section::Awaits) ? "" : " (--physical shows the threads' own)",
            format_share(weight_under(analysis, kLostAwaiterMarker), analysis.total())));
    }
    if (const auto unsampled = analysis.unsampled_cpu()) {
        lines.push_back(coverage_line(analysis, *unsampled));
    }
    if (std::string tools = tools_left_out(analysis.profile, analysis.selection); !tools.empty()) {
        lines.push_back(std::move(tools));
    }
    return lines;
}

std::string tools_left_out(const Profile& profile, const Selection& selection) {
    std::set<std::string> names;
    for (const ProcessId id : selection.tools_left_out) {
        names.insert(program_name(profile.processes[id].arguments));
    }
    return names.empty()
               ? ""
               : fmt::format("Left out: the SDK's own processes ({}). --process '*' takes them in.",
                             fmt::join(names, ", "));
}

std::vector<Share> time_split(const Analysis& analysis) {
    if (analysis.prepared->only_mine) {
        return {};
    }
    using enum Category;
    constexpr auto kLabels =
        std::to_array<std::pair<Category, std::string_view>>({{User, "your code"},
                                                              {Packages, "packages"},
                                                              {Framework, "framework"},
                                                              {Gc, "GC"},
                                                              {Jit, "JIT"},
                                                              {Runtime, "runtime"},
                                                              {Native, "native"},
                                                              {Agent, "clrscope"}});
    std::vector<Share> shares;
    shares.reserve(kLabels.size() + 1);
    for (const auto& [category, label] : kLabels) {
        shares.push_back({kCategoryNames[index_of(category)], label,
                          analysis.tree.running_by_category[index_of(category)]});
    }
    if (analysis.metric().has_blocked_time) {
        shares.push_back({"blocked", analysis.profile.import ? "blocked or native" : "blocked",
                          analysis.selection.weight.blocked});
    }
    // Other tools do not see all of these.
    std::erase_if(shares,
                  [&](const Share& share) { return analysis.profile.import && share.weight == 0; });
    return shares;
}

std::string name_text(std::string_view name) {
    return printable(symbols::shortened(name, kLongestName));
}

std::string function_label(const Analysis& analysis, FunctionId id) {
    const Function& function = analysis.profile.functions[id];
    const std::string_view module = base_name(analysis.profile.modules[function.module].path);
    const bool needs_module =
        function.kind == FunctionKind::Native && !function.name.starts_with(module);
    return name_text(function.name) +
           (needs_module ? fmt::format("  ({})", printable(module)) : "");
}

std::string weight_columns(const Analysis& analysis, uint64_t weight) {
    const std::string mark = analysis.is_biased() ? "~" : "";
    return fmt::format("{:>7} {:>8}", mark + format_share(weight, analysis.total()),
                       mark + format_amount(analysis.metric().unit, weight));
}

bool is_noise(const Analysis& analysis, uint64_t weight) {
    constexpr uint64_t kFewSamples = 250'000;
    return analysis.metric().unit == Unit::Bytes && !analysis.has_only_stacks() &&
           weight < std::min(kFewSamples, analysis.total() / 200) &&
           analysis.error_of(analysis.selection.weight) != 0;
}

std::string mean_text(Unit unit, double mean) {
    return unit == Unit::Count && mean < 100
               ? fmt::format("{:.3g}", mean)
               : format_amount(unit, static_cast<uint64_t>(std::llround(mean)));
}

void write_paragraph(formats::Output& out, std::string_view first_prefix, std::string_view text) {
    std::string line(first_prefix);
    for (const std::string& word : split(printable(text), ' ')) {
        if (line.size() > first_prefix.size()) {
            if (line.size() + word.size() >= kLineWidth) {
                out.print("{}\n", std::exchange(line, std::string(first_prefix.size(), ' ')));
            } else {
                line += ' ';
            }
        }
        line += word;
    }
    out.print("{}\n", line);
}

} // namespace clrscope::reports
