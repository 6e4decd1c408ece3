#include "reports/heap_parts.h"

namespace clrscope::reports {
namespace {

using heap::Cell;

std::string cell_text(const Cell& cell) {
    return std::visit(
        [](const auto& value) -> std::string {
            if constexpr (std::is_same_v<decltype(value), const std::monostate&>) {
                return "NULL";
            } else {
                return fmt::format("{}", value);
            }
        },
        cell);
}

// Row by row, since there may be millions.
void write_as_json(const HeapView& view, heap::Query& query) {
    const std::vector<std::string> columns = query.columns();
    std::string_view separator = "[\n  ";
    query.run(*view.analysis, [&](const std::vector<Cell>& row) {
        Json json = Json::object();
        for (size_t column = 0; column < row.size(); ++column) {
            json[columns[column]] = cell_json(row[column]);
        }
        view.out->write(std::exchange(separator, ",\n  "));
        view.out->write(json.dump(-1, ' ', true, Json::error_handler_t::replace));
    });
    view.out->write(separator.starts_with('[') ? "[]\n" : "\n]\n");
}

void write_as_table(const HeapView& view, heap::Query& query) {
    std::string sides(query.columns().size(), '<');
    TextTable table(*view.out, sides, query.columns());
    query.run(*view.analysis, [&](const std::vector<Cell>& row) {
        std::vector<std::string> texts;
        for (const Cell& cell : row) {
            if (std::holds_alternative<int64_t>(cell) || std::holds_alternative<double>(cell)) {
                sides[texts.size()] = '>';
            }
            texts.push_back(cell_text(cell));
        }
        table.set_sides(sides);
        table.add(std::move(texts));
    });
    table.finish();
}

} // namespace

Json cell_json(const Cell& cell) {
    return std::visit(
        [](const auto& value) -> Json {
            if constexpr (std::is_same_v<decltype(value), const std::monostate&>) {
                return {};
            } else {
                return value;
            }
        },
        cell);
}

void check_values(const heap::Query& query, const heap::Heap& heap) {
    if (query.needs_values() && !heap.values) {
        fail("the query reads values, and the snapshot holds none. Take one with --values.");
    }
}

void write_query_result(const HeapView& view, heap::Query& query) {
    check_values(query, view.heap());
    for (const heap::Gap& gap : view.heap().gaps) {
        print_note(gap.message);
    }
    (view.json ? write_as_json : write_as_table)(view, query);
}

} // namespace clrscope::reports
