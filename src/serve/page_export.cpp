#include "serve/page_export.h"

#include "base/short_text.h"
#include "formats/gzip.h"
#include "os/parallel.h"
#include "profile/own_code.h"
#include "profile/scopes.h"
#include "serve/shown.h"
#include "support/embed.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

EMBED(exported_page, "page.html");

namespace clrscope::serve {
namespace {

using namespace profile;
using Values = Request::Values;

// They keep the file at a few megabytes.
constexpr size_t kRowsStored = 2000;
constexpr size_t kNarrowestStored = 10'000;
constexpr size_t kEndpointsStored = 20;
constexpr size_t kOwnFunctionsStored = 200;
constexpr size_t kOtherFunctionsStored = 60;
constexpr size_t kLanesStored = 96;

Values with(Values values, const Values& more) {
    values.insert(more.begin(), more.end());
    return values;
}

// Each is [route, parameters, answer], with a failure's message as a fourth item. ui/stored.ts
// looks them up.
class Answers {
public:
    explicit Answers(Routes routes) : routes_(std::move(routes)) {}

    // `unlisted` are parameters that the page does not give.
    void add(const std::string& route, const Values& values, const Values& unlisted = {}) {
        Json entry = Json::array({route, values, nullptr});
        try {
            entry.back() = routes_.at(route)(Request(
                with(with(values, unlisted), {{kStoredRows, std::to_string(kRowsStored)}})));
        } catch (const Error& error) {
            entry.push_back(error.what());
        }
        const std::string text = entry.dump(-1, ' ', false, Json::error_handler_t::replace);
        const std::lock_guard lock(mutex_);
        all_ += (all_.empty() ? "[" : ",") + text;
    }

    std::string text() const { return all_ + "]"; }

private:
    Routes routes_;
    std::mutex mutex_;
    std::string all_;
};

void add_selection(Answers& answers, const Analysis& whole, const Values& selection) {
    for (const char* route : {"findings", "mine", "details", "scopes"}) {
        answers.add(std::string("recording/") + route, selection);
    }
    answers.add("recording/functions", with(selection, {{"brief", "1"}}));
    for (const Values& stacks : {selection, with(selection, {{"mine", "1"}})}) {
        answers.add("recording/summary", stacks);
        answers.add("recording/functions", stacks);
        for (const Values& direction : {stacks, with(stacks, {{"leaves", "1"}})}) {
            answers.add("recording/flame", direction,
                        {{"narrowest", std::to_string(kNarrowestStored)}});
        }
        if (whole.has(Section::Sizes)) {
            answers.add("recording/flows", with(stacks, {{"columns", "4"}}));
        }
    }
    if (whole.profile.settings.has_requests &&
        has_contexts(whole.profile, whole.selection.metric)) {
        for (const char* route : {"endpoints", "endpoint", "requests", "waterfall"}) {
            answers.add(std::string("recording/") + route, selection);
        }
    }
    if (whole.has(Section::Collections)) {
        answers.add("recording/regions", selection);
    }
}

void add_functions(Answers& answers, const Recording& recording, const Analysis& analysis) {
    std::set<FunctionId> chosen;
    for (const auto by : {&FunctionTotals::self, &FunctionTotals::total}) {
        size_t own = 0;
        size_t all = 0;
        for (const FunctionId id : rank_functions(analysis.profile, analysis.functions, by)) {
            const bool is_own =
                own_category(analysis.profile, analysis.profile.functions[id]) == Category::User;
            if (++all <= kOtherFunctionsStored || (is_own && ++own <= kOwnFunctionsStored)) {
                chosen.insert(id);
            }
        }
    }
    const std::vector<FunctionId> ids(chosen.begin(), chosen.end());
    os::in_parallel(ids.size(), [&](size_t index, size_t) {
        answers.add("recording/function", {{"metric", analysis.selection.metric},
                                           {"key", key_text(recording.groups().keys[ids[index]])}});
    });
}

// Those with most requests.
std::vector<std::string> busiest_endpoints(const Analysis& analysis) {
    std::map<std::string, size_t> counts;
    analysis.profile.requests.for_each([&](RequestId id, const profile::Request& request) {
        if (id != RequestId::None && analysis.selection.takes(id)) {
            ++counts[analysis.profile.texts[request.endpoint]];
        }
    });
    std::vector<std::string> names;
    for (const auto& [name, count] : ranked(counts, std::identity())) {
        names.push_back(name);
    }
    names.resize(std::min(names.size(), kEndpointsStored));
    return names;
}

std::string selection_text(const Filter& filter) {
    std::vector<std::string> parts;
    const auto add = [&](bool is_given, const std::string& text) {
        parts.insert(parts.end(), is_given ? 1 : 0, text);
    };
    add(!filter.process.empty(), "process " + filter.process);
    add(!filter.thread.empty(), "thread " + filter.thread);
    add(filter.from != 0, "from " + format_time(filter.from));
    add(filter.to != UINT64_MAX, "to " + format_time(filter.to));
    add(!filter.endpoint.empty(), "endpoint " + filter.endpoint);
    add(!filter.trace.empty(), "trace " + filter.trace);
    add(!filter.span.empty(), "span " + filter.span);
    add(!filter.test.empty(), "test " + filter.test);
    add(!filter.region.empty(), "region " + filter.region);
    for (const auto& [name, value] : filter.labels) {
        add(true, fmt::format("label {}={}", name, value));
    }
    add(filter.speed != Filter::Speed::Any,
        filter.speed == Filter::Speed::Rest ? "all but the slowest 1%" : "the slowest 1%");
    add(filter.stall != 0, fmt::format("stall {}", filter.stall));
    add(filter.is_physical, "physical stacks");
    add(filter.only_mine, "just my code");
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> left_out(bool has_sources) {
    return {
        has_sources ? "Machine code and IL" : "Source text, machine code and IL",
        "Other selections than an endpoint: threads, time ranges, traces and single requests",
        "Grouping, folding, transforms and comparisons",
        fmt::format("Frames with less than 1/{} of a total", format_count(kNarrowestStored)),
        fmt::format("A table's rows after the first {}", format_count(kRowsStored)),
        fmt::format(
            "The callers and lines of functions, but for the heaviest {} of your own and {} "
            "of all",
            kOwnFunctionsStored, kOtherFunctionsStored),
        fmt::format("The views of endpoints, but for the {} with most requests", kEndpointsStored),
        "The GC regions, but for those after the last GC"};
}

// Those that the selection can be made of.
std::vector<std::string> stored_metrics(const Profile& profile, const Filter& filter) {
    if (!filter.metric.empty() || filter.stall != 0) {
        return {select(profile, filter).metric};
    }
    std::vector<std::string> metrics = profile.settings.metrics;
    std::erase_if(metrics, [&](const std::string& name) {
        return !metric_of(profile, name) ||
               (filter.limits_scopes() && !has_scopes(profile, name)) ||
               (filter.limits_requests() && !has_contexts(profile, name));
    });
    return metrics;
}

} // namespace

void export_page(jobs::AnalysisRequest request, const std::optional<symbols::SourceChoice>& sources,
                 formats::Output& out) {
    jobs::apply_labels_to_file(request);
    jobs::check_query(request.query, request.path);
    Filter outer = request.filter;
    outer.overloads = "";
    const auto recording = std::make_shared<Recording>(jobs::read_profile(request), outer);
    const auto first = recording->analysis(outer);
    jobs::check_start(outer, first->totals.end);
    Shown shown;
    shown.name = base_name(request.path);
    shown.recordings.current.set(recording);
    if (sources) {
        shown.recordings.sources =
            std::make_unique<symbols::SourceFinder>(*sources, request.symbols);
    }
    const std::vector<std::string> metrics = stored_metrics(first->profile, outer);
    const std::vector<std::string> endpoints = busiest_endpoints(*first);
    Routes routes = routes_of(shown, false);
    routes["about"] = [&, about = routes["about"]](const Request& asked) {
        Json json = about(asked);
        json["recording"]["metrics"] = metrics;
        json["recording"]["threads"] = Json::array();
        if (!json["recording"]["endpoints"].is_null()) {
            json["recording"]["endpoints"] = std::set(endpoints.begin(), endpoints.end());
        }
        json["exported"] = {{"selection", selection_text(outer)},
                            {"left_out", left_out(sources.has_value())}};
        return json;
    };
    Answers answers(std::move(routes));
    answers.add("about", {});
    std::vector<Values> selections{{}};
    for (const std::string& name : endpoints) {
        selections.push_back({{"endpoint", name}});
    }
    for (const Values& selection : first->has_only_stacks() ? std::vector<Values>() : selections) {
        answers.add("recording/series", selection,
                    {{"series", fmt::format("{}.heap", fmt::join(metrics, "."))}});
        answers.add("recording/threads", selection, {{"limit", std::to_string(kLanesStored)}});
    }
    for (const std::string& metric : metrics) {
        const auto whole =
            recording->analysis(recording->filter_of(Request(Values{{"metric", metric}})));
        for (const Values& selection : selections) {
            if (selection.empty() || has_contexts(whole->profile, metric)) {
                add_selection(answers, *whole, with(selection, {{"metric", metric}}));
            }
        }
        add_functions(answers, *recording, *whole);
    }
    constexpr std::string_view kDataMark = "@DATA@";
    const std::string_view html = exported_page;
    const size_t mark = html.find(kDataMark);
    out.write(html.substr(0, mark));
    out.write(absl::Base64Escape(formats::gzip(answers.text())));
    out.write(html.substr(mark + kDataMark.size()));
}

} // namespace clrscope::serve
