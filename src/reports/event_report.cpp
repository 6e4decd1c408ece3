#include "reports/event_report.h"

#include "profile/collections.h"
#include "reports/json_parts.h"
#include "reports/json_report.h"

namespace clrscope::reports {
namespace {

using namespace profile;

struct EventRow {
    Nanos time;
    ThreadId thread;
    const std::string* name;
    const std::string* detail;
    uint64_t count = 1;
};

bool fits(const std::string& wanted, const std::string& text) {
    return wanted.empty() || contains(to_lower(text), to_lower(wanted)) ||
           matches_glob(to_lower(wanted), to_lower(text));
}

// `texts` keeps what the rows of collections point to.
std::vector<EventRow> select_rows(const Profile& profile, const Selection& selection,
                                  const EventQuery& query, std::deque<std::string>& texts) {
    // Microsoft's documents write GCStart where its tools write GC/Start.
    std::map<const std::string*, bool> names;
    const auto has_name = [&](const std::string* name) {
        const auto [place, is_new] = names.try_emplace(name);
        if (is_new) {
            std::string joined = *name;
            if (const size_t last = joined.rfind('/'); last != joined.find('/')) {
                joined.erase(last, 1);
            }
            place->second = fits(query.name, *name) || fits(query.name, joined);
        }
        return place->second;
    };
    std::vector<EventRow> rows;
    const auto add = [&](const EventRow& row) {
        if (selection.takes(row.thread, row.time) && has_name(row.name) &&
            fits(query.text, *row.detail)) {
            rows.push_back(row);
        }
    };
    for (const Event& event : profile.events) {
        add({event.time, event.thread, &profile.texts[event.name], &profile.texts[event.detail],
             event.count});
    }
    const std::string& name = texts.emplace_back("GC/Collection");
    // A trace has the events that they were put together from.
    for (const Collection& each :
         std::span(profile.collections).first(profile.import ? 0 : profile.collections.size())) {
        add({each.time, each.thread, &name,
             &texts.emplace_back(fmt::format("{}: {} {}, {}, paused {}", each.number,
                                             kGenerationNames[each.generation], each.kind_name(),
                                             each.reason_name(), format_time(each.pause())))});
    }
    std::ranges::stable_sort(rows, {}, &EventRow::time);
    return rows;
}

void write_counts(const std::vector<EventRow>& rows, bool as_json, formats::Output& out) {
    std::map<std::string_view, uint64_t> counts;
    for (const EventRow& row : rows) {
        counts[*row.name] += row.count;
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
void write_json_rows(const Profile& profile, const std::vector<EventRow>& rows,
                     formats::Output& out) {
    out.write("[");
    for (const EventRow& row : rows) {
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

void write_events(const Profile& profile, const Selection& selection, const EventQuery& query,
                  formats::Output& out) {
    if (profile.import.only_stacks) {
        fail("a {} file has stacks and no events. Read it with `clrscope report`.",
             profile.import.format);
    }
    std::deque<std::string> texts;
    const std::vector<EventRow> rows = select_rows(profile, selection, query, texts);
    if (profile.events.empty() && profile.collections.empty() && !profile.import) {
        print_note(
            "this recording has no events. --callbacks, --gc and --events NAME record them.");
    } else if (rows.empty()) {
        print_note("no event matches. `events --count` lists the names.");
    }
    uint64_t lost = profile.import.lost_events;
    for (const ProcessId id : selection.processes) {
        lost += profile.processes[id].tracking.lost_events;
    }
    if (lost != 0) {
        note("{} of the recording were lost", counted(lost, "event"));
    }
    if (query.count) {
        write_counts(rows, query.json, out);
    } else if (query.json) {
        write_json_rows(profile, rows, out);
    } else {
        out.write(rows.empty() ? "" : "    seconds   thread  event\n");
        for (const EventRow& row : rows) {
            out.print("{:>11.6f} {:>8}  {}{}{}\n", to_seconds(row.time),
                      profile.threads[row.thread].tid, printable(*row.name),
                      row.detail->empty() ? "" : "  ", printable(*row.detail));
        }
    }
}

} // namespace clrscope::reports
