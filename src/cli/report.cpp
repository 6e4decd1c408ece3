#include "cli/commands.h"
#include "profile/collections.h"
#include "reports/json_report.h"
#include "reports/sections.h"
#include "reports/text_report.h"

namespace clrscope::cli {
namespace {

struct ReportArguments {
    jobs::AnalysisRequest request;
    bool json = false;
    bool is_full = false;
    uint32_t rows = 0;
    std::string function;
    uint32_t collection = 0;
    std::vector<std::string> source_folders;
};

int report(ReportArguments arguments) {
    // A name without parameters means all its overloads.
    if (const size_t open = arguments.function.find('(');
        arguments.function.empty() || open != std::string::npos) {
        arguments.request.filter.overloads = arguments.function.substr(0, open);
    }
    const bool fits_screen = !arguments.is_full && arguments.function.empty();
    arguments.rows = arguments.rows != 0 ? arguments.rows : fits_screen ? 8 : 12;
    const profile::Analysis analysis = jobs::analyse(arguments.request);
    std::optional<profile::FunctionDetail> detail;
    if (!arguments.function.empty()) {
        detail = function_detail(
            analysis.profile, analysis.selection, analysis.tree, analysis.functions,
            find_function(analysis.profile, analysis.functions, arguments.function));
    }
    const profile::Collection* collection =
        arguments.collection != 0 ? &find_collection(analysis, arguments.collection) : nullptr;
    formats::Output out;
    if (arguments.json) {
        reports::write_json_report(analysis, detail, collection, out);
    } else if (collection != nullptr) {
        reports::write_collection(analysis, *collection, out);
    } else if (detail) {
        reports::write_function_report(analysis, *detail, arguments.rows, arguments.source_folders,
                                       out);
        if (analysis.is_of_calls()) {
            reports::write_latencies(analysis, detail->function, out);
        }
    } else {
        reports::write_report(analysis, {arguments.rows, arguments.is_full, arguments.request.path},
                              out);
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
    options.flag("--full", arguments->is_full,
                 "Also the top functions by total, the hot path and the threads");
    options.text({"--function", "NAME", "Callers, callees and source lines of one function"},
                 arguments->function);
    options.number({"--collection", "N", "The stack, sizes and regions of one garbage collection"},
                   arguments->collection, UINT32_MAX);
    options.number({"--top", "N", "Rows in each table (default 8, and 12 with --full)"},
                   arguments->rows, 1'000'000);
    options.folders({"--source", "DIR", "Look here for source files; may be repeated"},
                    arguments->source_folders);
    options.analysis(arguments->request);
    return [arguments] { return report(*arguments); };
}

} // namespace clrscope::cli
