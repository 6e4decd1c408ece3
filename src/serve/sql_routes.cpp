#include "reports/heap_parts.h"
#include "serve/heap_routes.h"

namespace clrscope::serve {
namespace {

constexpr size_t kMostQueryRows = 10'000;
constexpr size_t kLongestCell = 2000;

Json shown_cell_json(const heap::Cell& cell) {
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr && text->size() > kLongestCell
               ? Json(fmt::format("{}…", std::string_view(*text).substr(0, kLongestCell)))
               : reports::cell_json(cell);
}

using Cells = std::vector<heap::Cell>;

// Nulls, then numbers, then texts, as in SQL.
std::tuple<int, double, std::string> sort_key(const heap::Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        return {2, 0, to_lower(*text)};
    }
    const Json number = reports::cell_json(cell);
    return {number.is_number() ? 1 : 0, number.is_number() ? number.get<double>() : 0, ""};
}

// The first rows in some order, of those that have some text.
class FirstRows {
public:
    FirstRows(const std::string& order, const std::string& search)
        : descends_(order.starts_with('-')), column_(parse_number(order.substr(descends_ ? 1 : 0))),
          search_(to_lower(search)) {}

    void add(const Cells& row) {
        const auto has_text = [&](const heap::Cell& cell) {
            const auto* text = std::get_if<std::string>(&cell);
            return text != nullptr && contains(to_lower(*text), search_);
        };
        if (search_.empty() || std::ranges::any_of(row, has_text)) {
            ++count;
            rows_.emplace_back(column_ && *column_ < row.size() ? sort_key(row[*column_]) : Key(),
                               row);
        }
        if (rows_.size() == 2 * kMostQueryRows) {
            cut();
        }
    }

    Json json() {
        cut();
        return reports::array_of(
            rows_, [](const auto& row) { return reports::array_of(row.second, shown_cell_json); });
    }

    uint64_t count = 0;

private:
    using Key = std::tuple<int, double, std::string>;

    void cut() {
        std::ranges::stable_sort(rows_, [&](const auto& one, const auto& other) {
            return descends_ ? other.first < one.first : one.first < other.first;
        });
        rows_.resize(std::min(rows_.size(), kMostQueryRows));
    }

    bool descends_;
    std::optional<uint64_t> column_;
    std::string search_;
    std::vector<std::pair<Key, Cells>> rows_;
};

// Without an order or a search, it ends once it has more rows than are kept.
QueryResult run_query(heap::Analysis& analysis, const std::string& text, const std::string& order,
                      const std::string& search, const std::function<bool()>& is_cancelled) {
    heap::Query query(text);
    reports::check_values(query, analysis.heap());
    const Nanos start = monotonic_now();
    FirstRows rows(order, search);
    const auto is_enough = [&] {
        return order.empty() && search.empty() && rows.count > kMostQueryRows;
    };
    query.run(
        analysis, [&](const Cells& row) { rows.add(row); },
        [&] { return is_enough() || is_cancelled(); });
    if (is_cancelled()) {
        fail("the query was cancelled.");
    }
    return {query.columns(), rows.json(), is_enough() ? std::nullopt : std::optional(rows.count),
            monotonic_now() - start};
}

// Only one runs at a time: a new one ends the one before.
Json query_json(Heaps& heaps, const Request& request) {
    const uint64_t number = ++heaps.query_number;
    const auto shown = heaps.shown();
    const auto result_of = [&](const std::string& order, const std::string& search) {
        const std::string text = request.text("query");
        return shown->results.get(fmt::format("{:?} {:?} {}", order, search, text), [&] {
            return run_query(shown->analysis(), text, order, search,
                             [&] { return heaps.query_number != number; });
        });
    };
    auto result = result_of("", "");
    const bool is_whole = result->count.has_value();
    if (!is_whole) {
        result = result_of(request.text("result_sort"), request.text("result_search"));
    }
    Json json{{"columns", result->columns},
              {"has_count", result->count.has_value()},
              {"seconds", to_seconds(result->time)},
              {"table",
               table_json(request, {"result", "", 250}, result->rows, result->count.value_or(0))}};
    spell_out_large_numbers(json);
    return json;
}

} // namespace

void add_sql_routes(Heaps& heaps, Routes& routes) {
    routes["heap/sql"] = [&](const Request& request) { return query_json(heaps, request); };
    routes["heap/cancel"] = [&](const Request&) {
        ++heaps.query_number;
        return Json::object();
    };
}

} // namespace clrscope::serve
