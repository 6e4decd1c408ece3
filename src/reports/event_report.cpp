#include "reports/event_report.h"

#include "profile/collections.h"
#include "reports/json_parts.h"
#include "reports/json_report.h"

namespace clrscope::reports {
namespace {

using namespace profile;

struct Row {
    Nanos time;
    ThreadId thread;
    const std::string* name;
    const std::string* detail;
};

bool fits(const std::string& wanted, const std::string& text) {
    return wanted.empty() || contains(to_lower(text), to_lower(wanted)) ||
           matches_glob(to_lower(wanted), to_lower(text));
}

// `texts` keeps what the rows of collections point to.
std::vector<Row> select_rows(const Analysis& analysis, const EventQuery& query,
                             std::deque<std::string>& texts) {
    const Profile& profile = analysis.profile;
    std::vector<Row> rows;
    const auto add = [&](const Row& row) {
        if (analysis.selection.takes(row.thread, row.time) && fits(query.name, *row.name) &&
            fits(query.text, *row.detail)) {
            rows.push_back(row);
        }
    };
    for (const Event& event : profile.events) {
        add({event.time, event.thread, &profile.texts[event.name], &profile.texts[event.detail]});
    }
    const std::string& name = texts.emplace_back("GC/Collection");
    for (const Collection& each : profile.collections) {
        add({each.time, each.thread, &name,
             &texts.emplace_back(fmt::format("{}: {} {}, {}, paused {}", each.number,
                                             kGenerationNames[each.generation], each.kind_name(),
                                             each.reason_name(), format_time(each.pause())))});
    }
    std::ranges::stable_sort(rows, {}, &Row::time);
    return rows;
}

void write_counts(const std::vector<Row>& rows, bool as_json, formats::Output& out) {
    std::map<std::string_view, uint64_t> counts;
    for (const Row& row : rows) {
        ++counts[*row.name];
    }
    Json json = Json::object();
    for (const auto& [name, count] : ranked(counts, std::identity{})) {
        json[std::string(name)] = count;
        if (!as_json) {
            out.print("{:>12}  {}\n", format_count(count), printable(name));
        }
    }
    if (as_json) {
        write_json(json, out);
    }
}

// One event a line, so that millions of them need no tree in memory.
void write_json_rows(const Profile& profile, const std::vector<Row>& rows, formats::Output& out) {
    out.write("[");
    for (const Row& row : rows) {
        const Thread& thread = profile.threads[row.thread];
        const Json json{{"seconds", to_seconds(row.time)},
                        {"pid", profile.processes[thread.process].pid},
                        {"tid", thread.tid},
                        {"thread", thread.name},
                        {"name", *row.name},
                        {"detail", *row.detail}};
        out.print("{}\n  {}", &row == rows.data() ? "" : ",",
                  json.dump(-1, ' ', true, Json::error_handler_t::replace));
    }
    out.write("\n]\n");
}

} // namespace

void write_events(const Analysis& analysis, const EventQuery& query, formats::Output& out) {
    const Profile& profile = analysis.profile;
    std::deque<std::string> texts;
    const std::vector<Row> rows = select_rows(analysis, query, texts);
    if (profile.events.empty() && profile.collections.empty()) {
        print_note(
            "this recording has no events. --callbacks, --gc and --events NAME record them.");
    } else if (rows.empty()) {
        print_note("no event matches. `events --count` lists the names.");
    }
    if (analysis.tracking.lost_events != 0) {
        note("{} of the recording were lost", counted(analysis.tracking.lost_events, "event"));
    }
    if (query.count) {
        write_counts(rows, query.json, out);
    } else if (query.json) {
        write_json_rows(profile, rows, out);
    } else {
        out.write(rows.empty() ? "" : "    seconds   thread  event\n");
        for (const Row& row : rows) {
            out.print("{:>11.6f} {:>8}  {}{}{}\n", to_seconds(row.time),
                      profile.threads[row.thread].tid, printable(*row.name),
                      row.detail->empty() ? "" : "  ", printable(*row.detail));
        }
    }
}

} // namespace clrscope::reports
