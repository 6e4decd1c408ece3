#include "reports/heap_parts.h"
#include "serve/heap_routes.h"

namespace clrscope::serve {
namespace {

constexpr size_t kMostQueryRows = 1000;
constexpr size_t kLongestCell = 2000;

Json shown_cell_json(const heap::Cell& cell) {
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr && text->size() > kLongestCell
               ? Json(fmt::format("{}…", std::string_view(*text).substr(0, kLongestCell)))
               : reports::cell_json(cell);
}

// Only one runs at a time: a new one ends the one before.
Json run_query(Heaps& heaps, const Request& request) {
    const uint64_t number = ++heaps.query_number;
    heap::Query query(request.text("query"));
    const auto shown = heaps.shown();
    reports::check_values(query, shown->analysis().heap());
    const Nanos start = monotonic_now();
    Json rows = Json::array();
    bool has_more = false;
    query.run(
        shown->analysis(),
        [&](const std::vector<heap::Cell>& row) {
            has_more = rows.size() == kMostQueryRows;
            if (!has_more) {
                rows.push_back(reports::array_of(row, shown_cell_json));
            }
        },
        [&] { return has_more || heaps.query_number != number; });
    if (heaps.query_number != number) {
        fail("the query was cancelled.");
    }
    spell_out_large_numbers(rows);
    return {{"columns", query.columns()},
            {"rows", std::move(rows)},
            {"more", has_more},
            {"seconds", to_seconds(monotonic_now() - start)}};
}

} // namespace

void add_sql_routes(Heaps& heaps, Routes& routes) {
    routes["heap/sql"] = [&](const Request& request) { return run_query(heaps, request); };
    routes["heap/cancel"] = [&](const Request&) {
        ++heaps.query_number;
        return Json::object();
    };
}

} // namespace clrscope::serve
