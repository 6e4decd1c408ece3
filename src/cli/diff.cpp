#include "cli/commands.h"
#include "profile/request_choice.h"
#include "reports/diff_report.h"

#include <cmath>

namespace clrscope::cli {
namespace {

using namespace profile;

struct DiffArguments {
    jobs::AnalysisRequest request;
    std::string old_path;
    store::Query old_query;
    std::string gate;
    std::string noise;
    bool json = false;
    bool markdown = false;
    uint32_t rows = 12;
};

std::optional<double> share_in(std::string_view option, std::string_view text) {
    constexpr double kMostPercent = 1e6;
    if (text.empty()) {
        return std::nullopt;
    }
    const std::string_view number = text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
    const double percent = parse_number<double>(number).value_or(-1);
    if (std::isnan(percent) || percent < 0 || percent > kMostPercent) {
        throw UsageError(
            fmt::format("{}: '{}' is no percentage. Write it like 5 or 2.5%.", option, text));
    }
    return percent / 100;
}

std::shared_ptr<const Prepared> prepare(const jobs::AnalysisRequest& request) {
    return std::make_shared<const Prepared>(jobs::read_profile(request), request.filter);
}

Analysis analyse(const std::shared_ptr<const Prepared>& side, const Filter& filter,
                 const std::string& path) {
    try {
        return {side, filter};
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

int compare(DiffArguments arguments) {
    if (!jobs::is_store(arguments.old_path)) {
        jobs::apply_labels_to_file(arguments.request);
    }
    if (arguments.json && arguments.markdown) {
        throw UsageError("--json and --markdown are two forms of output. Choose one.");
    }
    const auto gate = share_in("--fail-over", arguments.gate);
    const auto noise = share_in("--noise", arguments.noise);
    jobs::AnalysisRequest request = arguments.request;
    request.path = arguments.old_path;
    request.query = request.query.overruled_by(arguments.old_query);
    jobs::check_query(arguments.old_query, request.path);
    jobs::check_query(arguments.request.query,
                      jobs::is_store(request.path) ? request.path : arguments.request.path);
    const auto old_side = prepare(request);
    const auto new_side = prepare(arguments.request);
    const std::vector<std::string>& metrics = old_side->profile.settings.metrics;
    const auto common = std::ranges::find_first_of(metrics, new_side->profile.settings.metrics);
    if (request.filter.metric.empty() && common == metrics.end()) {
        fail("{} and {} have no metric in common. Record both in the same way, or say what folded "
             "stacks hold with --metric.",
             arguments.old_path, arguments.request.path);
    }
    request.filter.metric = request.filter.metric.empty() ? *common : request.filter.metric;
    if (!have_like_contexts(old_side->profile, new_side->profile, request.filter.metric) &&
        !request.filter.is_physical) {
        note("only one file has --async, --requests, tests or regions, so physical stacks are "
             "compared");
        request.filter.is_physical = true;
    }
    const Analysis before = analyse(old_side, request.filter, arguments.old_path);
    const Analysis after = analyse(new_side, request.filter, arguments.request.path);
    if (before.metric().unit != after.metric().unit) {
        fail("the metric '{}' has different units in the two files. Choose another with --metric.",
             request.filter.metric);
    }
    const Comparison comparison(before, after, noise.value_or(usual_noise(after)));
    const reports::DiffView view{&comparison, arguments.rows, gate, arguments.markdown};
    formats::Output out;
    (arguments.json ? reports::write_diff_json : reports::write_diff)(view, out);
    out.flush();
    if (const std::string failure = reports::gate_failure(view); !failure.empty()) {
        fail("--fail-over: {}.", failure);
    }
    return 0;
}

} // namespace

Action diff_command(Options options) {
    const auto arguments = std::make_shared<DiffArguments>();
    options.required_text(
        {"OLD", " ",
         "A recording, another tool's profile, the folder of a `watch`, or a ClickHouse address"},
        arguments->old_path);
    options.required_text({"NEW", " ", "A later one of the same work"}, arguments->request.path);
    options.flag("--json", arguments->json, "Print JSON, with every function");
    options.flag("--markdown", arguments->markdown, "Print Markdown, as for a pull request");
    options.text({"--fail-over", "PERCENT",
                  "Exit with 1 if it has grown by more than this part of the old total"},
                 arguments->gate);
    options.text(
        {"--noise", "PERCENT", "By how much equal runs differ (default: 5 for times, else 0)"},
        arguments->noise);
    options.number({"--top", "N", "Rows in each table (default 12)"}, arguments->rows, 1'000'000);
    options.analysis(arguments->request);
    options.query(arguments->old_query, "old-");
    return [arguments] { return compare(*arguments); };
}

} // namespace clrscope::cli
