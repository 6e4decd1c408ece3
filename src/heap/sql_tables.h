#pragma once

// The tables and functions of a query, as views of the heap. They know nothing of SQLite.

#include "heap/sql.h"

namespace clrscope::heap::sql {

struct Row {
    ObjectId object = kNoObject;
    uint64_t part = 0; // an edge, a field, a root or a handle
};

// False at the end.
using Rows = std::function<bool(Row&)>;

constexpr int kNoKey = -1;

struct Table {
    const char* name;
    const char* columns;
    // A row is found at once by an address in one of these.
    std::array<int, 2> address_keys;
    // Rows are passed over quickly by the name of a type or field in this one.
    int name_key;
    // Those in which the column `key` may have the value.
    Rows (*rows)(Analysis&, int key, const Cell& value);
    Cell (*cell)(Analysis&, const Row&, int column);
};

std::span<const Table> tables();

// Through structs and references, as in "Customer.Address.City".
Cell field_function(const Heap& heap, const Cell& address, const std::string& path);
Cell text_function(const Heap& heap, const Cell& address);

} // namespace clrscope::heap::sql
