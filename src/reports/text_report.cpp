#include "reports/text_report.h"

#include "clr/bcl/task_methods.h"
#include "clr/names.h"
#include "findings/finding.h"
#include "profile/own_code.h"
#include "profile/process_names.h"
#include "reports/hot_path.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include "profile/idle.h"
#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;
using formats::Output;

constexpr size_t kSummaryRows = 5;
constexpr size_t kScopeRowsOfSummary = 20;
constexpr size_t kMostFindings = 10;
constexpr size_t kOperationsBesideOtherMetrics = 5;
constexpr size_t kInlinedListed = 2;
constexpr size_t kCallersListed = 3;

enum class Length : uint8_t { Summary, Screen, Full };

std::string_view first_sentence(std::string_view text) {
    const size_t end = text.find(". ");
    return end != std::string_view::npos ? text.substr(0, end + 1) : text;
}

void write_finding(const findings::Finding& finding, Output& out) {
    write_paragraph(out, "! ", finding.message);
    for (const findings::Finding& each : finding.consequences) {
        write_paragraph(out, "    As a result: ", first_sentence(each.message));
    }
}

void write_head(const Analysis& analysis, Length length, Output& out) {
    out.print("{}\n", printable(title(analysis)));
    if (analysis.total() == 0) {
        out.print("\n{}\n", analysis.metric().if_empty);
    } else if (analysis.is_sampled_time() && !analysis.prepared->only_mine) {
        out.write("\n");
        for (const Share& share : time_split(analysis)) {
            if (share.weight != 0 || share.key == kCategoryNames[index_of(Category::User)]) {
                out.print("  {} {}", share.label, format_share(share.weight, analysis.total()));
            }
        }
        out.write("\n");
        write_tiers(analysis, length == Length::Full, out);
        write_purposes(analysis, length == Length::Full, out);
    }
    const auto found = findings::find_all(analysis);
    out.write(found.empty() ? "" : "\n");
    size_t of_program = 0;
    for (const findings::Finding& finding : found) {
        if (finding.is_about_measurement || ++of_program <= kMostFindings) {
            write_finding(finding, out);
        }
    }
    if (of_program > kMostFindings) {
        out.print("  {} left out. `report --json` has all.\n",
                  counted(of_program - kMostFindings, "lesser finding"));
    }
}

void write_inlined_here(const Analysis& analysis, FunctionId function, Output& out) {
    const auto& items = analysis.functions[function].inlined_here;
    const auto shown = first_of(items, kInlinedListed);
    for (const InlinedHere& item : shown) {
        out.print("{:28}{}inlined here: {}", "", item.certain ? "" : "probably ",
                  function_label(analysis, item.function));
        const bool more = &item == &shown.back() && items.size() > shown.size();
        out.write(more ? fmt::format(" (and {} more)\n", items.size() - shown.size()) : "\n");
    }
}

// Native code and stubs say little by themselves: the managed code that they work for says more.
void write_managed_callers(const Analysis& analysis, FunctionId function, Output& out) {
    const auto callers = nearest_managed_callers(analysis.profile, analysis.tree, function);
    for (const Neighbour& caller : first_of(callers, kCallersListed)) {
        if (caller.weight < analysis.total() / 100) {
            break;
        }
        out.print("{:28}{} under {}\n", "", format_share(caller.weight, analysis.total()),
                  function_label(analysis, caller.function));
    }
}

std::string inlined_mark(const FunctionTotals& totals) {
    if (totals.inlined == 0) {
        return "";
    }
    return totals.inlined == totals.total ? "  [inlined]" : "  [partly inlined]";
}

std::string_view noun_of(const Analysis& analysis) {
    const Unit unit = analysis.metric().unit;
    return unit == Unit::Nanoseconds ? "time" : kUnitNames[index_of(unit)];
}

void write_by_self(const Analysis& analysis, size_t rows, bool with_details, Output& out) {
    out.print("\n{:>16} {:>7}  Top functions by self {}\n", "self", "total", noun_of(analysis));
    for (const FunctionId id :
         rank_functions(analysis.profile, analysis.functions, &FunctionTotals::self)) {
        const FunctionTotals& totals = analysis.functions[id];
        if (rows-- == 0 || totals.self == 0 || is_noise(analysis, totals.self)) {
            break;
        }
        out.print("{} {:>7}  {}{}\n", weight_columns(analysis, totals.self),
                  format_share(totals.total, analysis.total()), function_label(analysis, id),
                  inlined_mark(totals));
        if (with_details && totals.self >= analysis.total() / 100) {
            if (analysis.is_sampled_time()) {
                write_inlined_here(analysis, id, out);
            }
            if (const Function& function = analysis.profile.functions[id];
                !function.is_method_or_marker() || function.is_purpose()) {
                write_managed_callers(analysis, id, out);
            }
        }
    }
}

// Native functions are left out: those that start threads would fill the table.
void write_by_total(const Analysis& analysis, size_t rows, Category category, Output& out) {
    size_t written = 0;
    for (const FunctionId id :
         rank_functions(analysis.profile, analysis.functions, &FunctionTotals::total)) {
        if (written == rows || is_noise(analysis, analysis.functions[id].total) ||
            clr::bcl::is_plumbing(analysis.name_of(id)) ||
            own_category(analysis.profile, analysis.profile.functions[id]) != category) {
            continue;
        }
        if (written++ == 0) {
            out.print("\n{:>16} {:>7}  Top functions of {} by total {}\n", "total", "self",
                      category == Category::User       ? "your code"
                      : category == Category::Packages ? "packages"
                                                       : "the framework",
                      noun_of(analysis));
        }
        const FunctionTotals& totals = analysis.functions[id];
        out.print("{} {:>7}  {}{}\n", weight_columns(analysis, totals.total),
                  format_share(totals.self, analysis.total()), function_label(analysis, id),
                  inlined_mark(totals));
    }
}

struct Group {
    uint64_t weight = 0;
    size_t count = 0;
};

void write_groups(const Analysis& analysis, const std::map<std::string, Group>& groups,
                  std::string_view heading, bool with_counts, size_t rows, Output& out) {
    std::vector<std::pair<std::string, Group>> ranked(groups.begin(), groups.end());
    std::ranges::stable_sort(ranked, std::greater{},
                             [](const auto& item) { return item.second.weight; });
    out.print("\n{:>16}  {}\n", "total", heading);
    for (const auto& [name, group] : first_of(ranked, rows)) {
        out.print("{}  {}{}\n", weight_columns(analysis, group.weight), printable(name),
                  with_counts && group.count > 1 ? fmt::format(" ({} threads)", group.count) : "");
    }
}

void write_threads_and_processes(const Analysis& analysis, size_t rows, Output& out,
                                 bool with_threads = true) {
    std::map<std::string, Group> threads;
    std::map<std::string, Group> processes;
    analysis.profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        const Process& process = analysis.profile.processes[thread.process];
        if (const uint64_t weight = analysis.selection.by_thread[id].total; weight != 0) {
            // A short-lived native thread may be gone before its name is read.
            Group& group = threads[thread.name.empty() ? "[no name]" : thread.name];
            group.weight += weight;
            ++group.count;
            processes[fmt::format("{} (pid {})", program_name(process.arguments), process.pid)]
                .weight += weight;
        }
    });
    if (with_threads && (!analysis.has_only_stacks() || threads.size() > 1)) {
        write_groups(analysis, threads, "Threads by name (--thread)", true, rows, out);
    }
    if (processes.size() > 1) {
        write_groups(analysis, processes, "Processes (--process)", false, rows, out);
    }
}

void write_measurement(const Analysis& analysis, Output& out) {
    out.write("\n");
    for (const std::string& line : measurement_lines(analysis)) {
        write_paragraph(out, "", line);
    }
}

void write_other_metrics(const Analysis& analysis, Output& out) {
    std::vector<std::string> others = analysis.profile.settings.metrics;
    std::erase(others, analysis.selection.metric);
    if (!others.empty()) {
        out.print("Also recorded (--metric): {}.\n",
                  printable(fmt::format("{}", fmt::join(others, ", "))));
    }
}

void write_stacks(const Analysis& analysis, size_t rows, Length length, Output& out) {
    // These metrics lead with the user's lines in a table of their own.
    const bool has_sites =
        std::ranges::any_of(std::array{Section::Sites, Section::WaitSites, Section::ThrowSites},
                            [&](Section each) { return analysis.has(each); });
    const bool has_own = has_sites || write_own_code(analysis, rows, out);
    write_start_up(analysis, out);
    if (length != Length::Full) {
        if (!has_sites) {
            write_by_self(analysis, rows, !has_own && length == Length::Screen, out);
        }
        return write_threads_and_processes(analysis, rows, out, false);
    }
    write_by_self(analysis, rows, true, out);
    write_by_total(analysis, rows, Category::User, out);
    if (analysis.is_sampled_time() || analysis.has_only_stacks()) {
        write_by_total(analysis, rows, Category::Packages, out);
        write_by_total(analysis, rows, Category::Framework, out);
    }
    write_hot_path(analysis, out);
    write_threads_and_processes(analysis, rows, out);
}

// These have something to show even where the metric's total is zero.
bool is_always_shown(Section section) {
    constexpr std::array kShown{Section::Resident,   Section::LiveTimeline,
                                Section::Lifetimes,  Section::GcSettings,
                                Section::ThreadPool, Section::Responsiveness};
    return std::ranges::count(kShown, section) != 0;
}

void write_section(Section section, const Analysis& analysis, size_t rows, Length length,
                   Output& out) {
    switch (section) {
    case Section::None:
        return;
    case Section::Stacks:
        return write_stacks(analysis, rows, length, out);
    case Section::TopSelf:
        write_own_code(analysis, rows, out);
        return write_by_self(analysis, rows, false, out);
    case Section::TopOfUser:
        return write_by_total(analysis, rows, Category::User, out);
    case Section::HotPath:
        return write_hot_path(analysis, out);
    case Section::Threads:
        return write_threads_and_processes(analysis, rows, out);
    case Section::Sites:
        return write_sites(analysis, rows, out);
    case Section::Types:
        return write_types(analysis, rows, out);
    case Section::Sizes:
        return analysis.knows_objects() ? write_sizes(analysis, out) : void();
    case Section::LiveTimeline:
        return write_timeline(analysis, rows, out);
    case Section::Lifetimes:
        return write_lifetimes(analysis, rows, out);
    case Section::Resident:
        return write_resident(analysis, out);
    case Section::Pauses:
        return write_pauses(analysis, out);
    case Section::Collections:
        return write_collections(analysis, rows, out);
    case Section::GcSettings:
        return write_gc_settings(analysis, out);
    case Section::Compilations:
        return write_compilations(analysis, rows, out);
    case Section::WaitSites:
        return write_wait_sites(analysis, rows, out);
    case Section::ThreadPool:
        return write_thread_pool(analysis, rows, out);
    case Section::ThrowSites:
        return write_throw_sites(analysis, rows, out);
    case Section::Responsiveness:
        return write_responsiveness(analysis, rows, out);
    case Section::Stalls:
        return write_stalls(analysis, rows, out);
    case Section::Calls:
        return write_calls(analysis, rows, out);
    case Section::Latencies:
        return write_latencies(analysis, std::nullopt, out);
    case Section::Awaits:
        return write_awaits(analysis, rows, out);
    case Section::Operations:
        return write_operations(analysis, rows, out);
    }
}

// Most threads of a service wait for work, which would fill every table.
std::optional<Analysis> busy_part(const Analysis& analysis, Output& out) {
    if (analysis.selection.metric != kWallMetric || analysis.profile.import ||
        analysis.prepared->only_mine) {
        return std::nullopt;
    }
    Analysis busy = without_idle_time(analysis);
    if (busy.total() == analysis.total() || busy.total() == 0) {
        return std::nullopt;
    }
    out.print(
        "\nIdle threads waited for {}. The tables below are of the other {} (--full has all).\n",
        format_time(analysis.total() - busy.total()), format_time(busy.total()));
    return busy;
}

void write_page(const Analysis& analysis, size_t rows, Length length, Output& out) {
    const bool is_summary = length == Length::Summary;
    write_head(analysis, length, out);
    write_request_times(analysis, rows, out);
    if (!analysis.has(Section::Operations) && !is_summary &&
        analysis.selection.metric == analysis.profile.settings.metrics[0]) {
        write_operations(analysis, std::min(rows, kOperationsBesideOtherMetrics), out);
    }
    write_endpoints(analysis, rows, !is_summary, out);
    for (const Cells& cells : scope_tables(analysis, is_summary ? kScopeRowsOfSummary : rows)) {
        write_text_table(cells, out);
    }
    if (analysis.has_only_stacks() && !is_summary) {
        write_stacks(analysis, rows, length, out);
    } else {
        const std::optional<Analysis> busy =
            length != Length::Full ? busy_part(analysis, out) : std::nullopt;
        for (const Section section :
             is_summary ? analysis.metric().summary : analysis.metric().report) {
            if (analysis.total() != 0 || is_always_shown(section)) {
                write_section(section, busy ? *busy : analysis, rows, length, out);
            }
        }
    }
    write_measurement(analysis, out);
    write_other_metrics(analysis, out);
}

void write_next_step(const Analysis& analysis, const ReportView& view, Output& out) {
    const auto own = rank_own_code(analysis);
    const auto all = rank_functions(analysis.profile, analysis.functions, &FunctionTotals::self);
    if (all.empty() || analysis.has(Section::Compilations)) {
        return;
    }
    const std::string& command = view.command;
    out.write(view.is_full ? "\nNext:\n"
                           : fmt::format("\nNext:\n  {} --full\n", printable(command)));
    const std::string& whole = analysis.name_of(own.empty() ? all[0] : own[0].function);
    std::string plain;
    clr::append_without_type_arguments(plain, whole);
    out.print("  {} --function {}\n", printable(command),
              printable(shell_word(whole.size() <= kLongestName ? whole : plain)));
}

} // namespace

void write_report(const Analysis& analysis, const ReportView& view, Output& out) {
    write_page(analysis, view.rows, view.is_full ? Length::Full : Length::Screen, out);
    write_next_step(analysis, view, out);
}

void write_summary(const Analysis& analysis, Output& out) {
    write_page(analysis, kSummaryRows, Length::Summary, out);
}

} // namespace clrscope::reports
