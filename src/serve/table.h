#pragma once

// Every list that can be long is sorted, searched and cut to a page here.
//
// A request has NAME_sort, NAME_search, NAME_first and NAME_rows for the table NAME. An order is a
// column, with a minus before it for the largest first. A column is a path into a row, such as
// "site.function" or "holders.0.name".

#include "serve/request.h"

#include <nlohmann/json.hpp>

namespace clrscope::serve {

// With this parameter a table has its first so many rows, for the page to sort and search them.
constexpr const char* kStoredRows = "stored_rows";

struct TableForm {
    std::string name;
    std::string usual_sort = {}; // if empty, rows stay in their order
    size_t usual_rows = 25;
    std::string search = parameter_of(name, "search"); // the parameter
};

// Rows that are too many or too costly to all be made.
struct TableSource {
    size_t size = 0;
    std::function<Json(size_t)> row;
    std::map<std::string, std::function<double(size_t)>> numbers = {};
    std::map<std::string, std::function<std::string(size_t)>> texts = {};
    // The text is in lower case. Without this, it is looked for in `texts`.
    std::function<bool(size_t, const std::string&)> matches = {};
    // How many rows there are, if the source has only the first of them.
    size_t count = 0;
};

// Has `count`, `held` (the source's size), `matched`, `first`, `size` (of a page) and `rows`.
Json table_json(const Request& request, const TableForm& form, const TableSource& source);
// A search looks at every text in a row.
Json table_json(const Request& request, const TableForm& form, const Json& rows, size_t count = 0);
// A copy in which each of these fields that it has is a table. Other lists are left out.
Json with_tables(const Request& request, const Json& json, const std::vector<TableForm>& forms);

} // namespace clrscope::serve
