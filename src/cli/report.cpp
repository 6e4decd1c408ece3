#include "cli/commands.h"
#include "profile/collections.h"
#include "reports/json_parts.h"
#include "reports/json_report.h"
#include "reports/listing_report.h"
#include "reports/markdown.h"
#include "reports/sections.h"
#include "reports/text_report.h"
#include "support/error.h"

namespace clrscope::cli {
namespace {

struct ReportArguments {
    jobs::AnalysisRequest request;
    bool json = false;
    bool markdown = false;
    bool is_full = false;
    uint32_t rows = 0;
    std::string function;
    uint32_t collection = 0;
    bool wants_code = false;
    bool wants_waterfall = false;
    symbols::SourceChoice sources;
};

void report_function(const ReportArguments& arguments, const profile::Analysis& analysis,
                     const profile::Collection* collection, const reports::ReportView& view,
                     formats::Output& out) {
    const profile::FunctionId function =
        find_function(analysis.profile, analysis.functions, arguments.function);
    const auto detail = function_detail(analysis.profile, analysis.selection, analysis.tree,
                                        analysis.functions, function);
    const auto listings = arguments.wants_code
                              ? listings_of(analysis.profile, analysis.selection, function)
                              : std::vector<profile::Listing>();
    symbols::SourceFinder sources(arguments.sources, arguments.request.symbols);
    if (arguments.json) {
        reports::Json json = reports::report_json(analysis, detail, collection);
        if (arguments.wants_code) {
            json["function"]["code"] = reports::listings_json(analysis, listings, sources);
        }
        reports::write_json(json, out);
    } else if (arguments.wants_code) {
        reports::write_listings(analysis, function, listings, view.is_full, sources, out);
    } else {
        reports::write_function_report(analysis, detail, view, sources, out);
        if (analysis.is_of_calls()) {
            reports::write_latencies(analysis, function, out);
        }
    }
}

void check_report_options(const ReportArguments& arguments) {
    if (arguments.wants_code && arguments.function.empty()) {
        throw UsageError("--asm shows one function. Name it with --function NAME.");
    }
    if (arguments.wants_waterfall && (!arguments.function.empty() || arguments.collection != 0)) {
        throw UsageError("--waterfall shows one request. Leave out --function and --collection.");
    }
    if (arguments.markdown && (arguments.json || arguments.wants_waterfall ||
                               !arguments.function.empty() || arguments.collection != 0)) {
        throw UsageError("--markdown writes the report's summary. Leave out --json, --function, "
                         "--collection and --waterfall.");
    }
}

int report(ReportArguments arguments, const std::string& command) {
    check_report_options(arguments);
    // A name without parameters means all its overloads.
    if (const size_t open = arguments.function.find('(');
        arguments.function.empty() || open != std::string::npos) {
        arguments.request.filter.overloads = arguments.function.substr(0, open);
    }
    const bool fits_screen = !arguments.is_full && arguments.function.empty();
    const reports::ReportView view{arguments.rows != 0 ? arguments.rows
                                   : fits_screen       ? 8
                                                       : 12,
                                   arguments.is_full, command};
    const profile::Analysis analysis = jobs::analyse(arguments.request);
    const profile::Collection* collection =
        arguments.collection != 0 ? &find_collection(analysis, arguments.collection) : nullptr;
    formats::Output out;
    if (arguments.markdown) {
        reports::write_markdown_report(analysis, view.rows, out);
    } else if (arguments.wants_waterfall && !arguments.json) {
        constexpr size_t kSteps = 40;
        reports::write_waterfall(analysis, arguments.rows != 0 ? arguments.rows : kSteps, out);
    } else if (!arguments.function.empty() && (arguments.json || collection == nullptr)) {
        report_function(arguments, analysis, collection, view, out);
    } else if (arguments.json) {
        reports::Json json = reports::report_json(analysis, std::nullopt, collection);
        if (arguments.wants_waterfall) {
            json["waterfall"] = reports::waterfall_json(analysis);
        }
        reports::write_json(json, out);
    } else if (collection != nullptr) {
        reports::write_collection(analysis, *collection, out);
    } else {
        reports::write_report(analysis, view, out);
    }
    out.flush();
    return 0;
}

} // namespace

Action report_command(Options options) {
    const auto arguments = std::make_shared<ReportArguments>();
    options.required_text({"FILE", " ",
                           "A recording; a .nettrace, speedscope, Chrome trace, pprof, perf script "
                           "or folded file; the folder "
                           "of a `watch`; or a ClickHouse address"},
                          arguments->request.path);
    options.flag("--json", arguments->json, "Print JSON, with every function");
    options.flag("--markdown", arguments->markdown, "Print Markdown, as for a pull request");
    options.flag(
        "--full", arguments->is_full,
        "Also the top functions by total, the hot path and the threads; with --asm, all code");
    options.text({"--function", "NAME", "Callers, callees and source lines of one function"},
                 arguments->function);
    options.flag(
        "--asm", arguments->wants_code,
        "With --function: its source, IL and machine code, with the cost of each instruction");
    options.flag(
        "--waterfall", arguments->wants_waterfall,
        "What the slowest request did, step by step; choose it with --endpoint or --trace");
    options.number({"--collection", "N", "The stack, sizes and regions of one garbage collection"},
                   arguments->collection, UINT32_MAX);
    options.number({"--top", "N", "Rows in each table (default 8, and 12 with --full)"},
                   arguments->rows, 1'000'000);
    options.sources(arguments->sources);
    options.analysis(arguments->request);
    return
        [arguments, options] { return report(*arguments, options.as_given({"--full", "--top"})); };
}

} // namespace clrscope::cli
