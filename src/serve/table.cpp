#include "serve/table.h"

#include "support/text.h"

#include <cmath>
#include <numeric>

namespace clrscope::serve {
namespace {

constexpr size_t kMostRowsOfPage = 10'000;

// The first `most` of them in that order. Equal ones keep theirs.
template <class ValueOf>
void keep_first(std::vector<size_t>& rows, size_t most, const ValueOf& value_of, bool descends) {
    using Entry = std::pair<std::invoke_result_t<ValueOf, size_t>, size_t>;
    const auto comes_before = [=](const Entry& one, const Entry& other) {
        return one.first != other.first ? (one.first > other.first) == descends
                                        : one.second < other.second;
    };
    std::vector<Entry> best;
    for (const size_t row : rows) {
        Entry entry(value_of(row), row);
        if (best.size() < most || (most != 0 && comes_before(entry, best.front()))) {
            best.push_back(std::move(entry));
            std::ranges::push_heap(best, comes_before);
        }
        if (best.size() > most) {
            std::ranges::pop_heap(best, comes_before);
            best.pop_back();
        }
    }
    std::ranges::sort(best, comes_before);
    rows.resize(best.size());
    std::ranges::transform(best, rows.begin(), &Entry::second);
}

std::string column_of(const std::string& order) {
    return order.substr(order.starts_with('-') ? 1 : 0);
}

std::vector<size_t> matching_rows(const TableSource& source, const std::string& search) {
    std::vector<size_t> rows(source.size);
    std::iota(rows.begin(), rows.end(), 0);
    const auto matches = [&](size_t row) {
        return source.matches ? source.matches(row, search)
                              : std::ranges::any_of(source.texts, [&](const auto& column) {
                                    return contains(to_lower(column.second(row)), search);
                                });
    };
    if (!search.empty()) {
        std::erase_if(rows, std::not_fn(matches));
    }
    return rows;
}

// Null if there is none.
const Json& value_at(const Json& row, const std::vector<std::string>& path) {
    static const Json none;
    const Json* at = &row;
    for (const std::string& step : path) {
        const size_t index = parse_number(step).value_or(SIZE_MAX);
        at = at->is_array() && index < at->size() ? &(*at)[index]
             : at->contains(step)                 ? &(*at)[step]
                                                  : &none;
    }
    return *at;
}

// A table does not show a row's stacks.
bool has_text(const Json& json, const std::string& search) {
    if (!json.is_structured()) {
        return json.is_string() && contains(to_lower(json.get_ref<const std::string&>()), search);
    }
    for (const auto& [name, value] : json.items()) {
        if (name != "stack" && name != "stacks" && name != "key" && has_text(value, search)) {
            return true;
        }
    }
    return false;
}

} // namespace

Json table_json(const Request& request, const TableForm& form, const TableSource& source) {
    const bool is_stored = request.has(kStoredRows);
    const size_t size = std::max<size_t>(
        request.number(parameter_of(form.name, "rows"), form.usual_rows, kMostRowsOfPage), 1);
    std::string order = request.text(parameter_of(form.name, "sort"));
    if (!source.numbers.contains(column_of(order)) && !source.texts.contains(column_of(order))) {
        order = form.usual_sort;
    }
    std::vector<size_t> rows = matching_rows(source, to_lower(request.text(form.search)));
    const size_t matched = rows.size();
    size_t first = request.number(parameter_of(form.name, "first"), 0);
    first = first < matched ? first : elapsed(1, matched) / size * size;
    const size_t end = std::min(matched, is_stored ? request.number(kStoredRows, 0) : first + size);
    if (const auto number = source.numbers.find(column_of(order)); number != source.numbers.end()) {
        keep_first(rows, end, number->second, order.starts_with('-'));
    } else if (const auto text = source.texts.find(column_of(order)); text != source.texts.end()) {
        keep_first(
            rows, end, [&](size_t row) { return to_lower(text->second(row)); },
            order.starts_with('-'));
    }
    Json shown = Json::array();
    for (size_t at = first; at < end; ++at) {
        shown.push_back(source.row(rows[at]));
    }
    return {{"name", form.name},
            {"search", form.search},
            {"sort", order},
            {"count", std::max(source.count, source.size)},
            {"held", is_stored ? end : source.size},
            {"matched", matched},
            {"first", first},
            {"size", size},
            {"has_all_rows", is_stored},
            {"rows", std::move(shown)}};
}

Json table_json(const Request& request, const TableForm& form, const Json& rows, size_t count) {
    TableSource source{rows.size(), [&](size_t row) { return rows[row]; }};
    source.count = count;
    source.matches = [&](size_t row, const std::string& text) { return has_text(rows[row], text); };
    for (const std::string& order :
         {form.usual_sort, request.text(parameter_of(form.name, "sort"))}) {
        const auto value = [&rows, path = split(column_of(order), '.')](size_t row) -> const Json& {
            return value_at(rows[row], path);
        };
        const auto any_is = [&](bool (Json::*is)() const noexcept) {
            return std::ranges::any_of(std::views::iota(size_t{0}, rows.size()),
                                       [&](size_t row) { return (value(row).*is)(); });
        };
        if (!order.empty() && any_is(&Json::is_number)) {
            source.numbers[column_of(order)] = [=](size_t row) {
                return value(row).is_number() ? value(row).get<double>() : -HUGE_VAL;
            };
        } else if (!order.empty()) {
            source.texts[column_of(order)] = [=](size_t row) {
                const Json& own = value(row);
                return own.is_string() ? own.get<std::string>() : own.is_null() ? "" : own.dump();
            };
        }
    }
    return table_json(request, form, source);
}

Json with_tables(const Request& request, const Json& json, const std::vector<TableForm>& forms) {
    Json copy = Json::object();
    for (const auto& [name, value] : json.items()) {
        if (const auto form = std::ranges::find(forms, name, &TableForm::name);
            form != forms.end()) {
            copy[name] = table_json(request, *form, value);
        } else if (!value.is_array()) {
            copy[name] = value;
        }
    }
    return copy;
}

} // namespace clrscope::serve
