#pragma once

// The tables and functions of a query, as views of the heap. They know nothing of SQLite.

#include "heap/heap_values.h"
#include "heap/sql.h"
#include "heap/variable.h"
#include <map>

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

// The functions of one query.
class Functions {
public:
    explicit Functions(const Heap& heap) : values_(heap) {}

    // Through structs, references and collections, as in "Customer.Orders[0].Total".
    Cell field(const Cell& address, const std::string& path);
    Cell display(const Cell& address, const std::string& path);
    Cell text(const Cell& address) const;

    // Some path has not led to a field of any object yet.
    bool has_doubts() const { return doubts_ != 0; }
    // Fails for such a path.
    void check_paths() const;

private:
    struct Doubt {
        bool is_cleared = false;
        size_t followed = 0;
        std::string step = {};
        std::map<std::string, Place> owners = {}; // by their types
    };

    std::optional<PathEnd> follow(const Cell& address, const std::string& path);

    HeapValues values_;
    std::map<std::string, Doubt> paths_;
    int doubts_ = 0;
};

} // namespace clrscope::heap::sql
