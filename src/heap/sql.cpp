// Shows SQLite the heap as virtual tables, so that nothing is copied.

#include "heap/sql_tables.h"
#include "support/error.h"
#include "support/text.h"

#include "heap/type_aliases.h"
#include <sqlite3.h>

namespace clrscope::heap {
namespace {

// The collation in which a short name equals the whole name of its type.
constexpr const char* kTypeNames = "type_name";

// What the tables and functions of one query share.
struct Shared {
    Analysis* analysis = nullptr;
    std::unique_ptr<sql::Functions> functions;
    std::unique_ptr<sql::TypeAliases> aliases;
    bool needs_values = false;
    std::exception_ptr failure;

    // No exception may pass through SQLite.
    template <class Work> int guard(const Work& work) {
        try {
            work();
            return SQLITE_OK;
        } catch (...) {
            failure = std::current_exception();
            return SQLITE_ERROR;
        }
    }
};

struct VirtualTable : sqlite3_vtab {
    Shared* shared;
    const sql::Table* table;
};

struct Cursor : sqlite3_vtab_cursor {
    sql::Rows rows;
    sql::Row row;
    bool has_row;

    const VirtualTable& owner() const { return *static_cast<VirtualTable*>(pVtab); }
};

Cell cell_of(sqlite3_value* value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return {};
    case SQLITE_INTEGER:
        return int64_t{sqlite3_value_int64(value)};
    case SQLITE_FLOAT:
        return sqlite3_value_double(value);
    default:
        const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
        return text == nullptr ? std::string()
                               : std::string(text, static_cast<size_t>(sqlite3_value_bytes(value)));
    }
}

void give(sqlite3_context* context, const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the library's constant
        sqlite3_result_text64(context, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (const auto* integer = std::get_if<int64_t>(&cell)) {
        sqlite3_result_int64(context, *integer);
    } else if (const auto* real = std::get_if<double>(&cell)) {
        sqlite3_result_double(context, *real);
    }
}

int connect(sqlite3* database, void* shared, int, const char* const* words, sqlite3_vtab** out,
            char**) {
    const sql::Table& table =
        *std::ranges::find(sql::tables(), std::string_view(words[0]), &sql::Table::name);
    return static_cast<Shared*>(shared)->guard([&] {
        sqlite3_declare_vtab(database, fmt::format("CREATE TABLE x({})", table.columns).c_str());
        *out = new VirtualTable{{}, static_cast<Shared*>(shared), &table};
    });
}

int choose_key(sqlite3_vtab* base, sqlite3_index_info* plan) {
    constexpr double kAllRows = 1e7;
    constexpr double kRowsOfAName = 1e5;
    const sql::Table& table = *static_cast<VirtualTable*>(base)->table;
    const bool is_small = table.address_keys[0] == sql::kNoKey;
    plan->idxNum = sql::kNoKey;
    plan->estimatedCost = is_small ? kRowsOfAName / 10 : kAllRows;
    int chosen = -1;
    for (int index = 0; index < plan->nConstraint; ++index) {
        const auto& constraint = plan->aConstraint[index];
        const bool by_address = std::ranges::count(table.address_keys, constraint.iColumn) != 0;
        const std::string collation = to_lower(sqlite3_vtab_collation(plan, index));
        const bool by_name = constraint.iColumn == table.name_key &&
                             (collation == "binary" || collation == kTypeNames);
        // A search by name still passes every object.
        const double cost = by_address ? 1 + constraint.iColumn : kAllRows / 10;
        if (constraint.usable != 0 && constraint.op == SQLITE_INDEX_CONSTRAINT_EQ &&
            constraint.iColumn >= 0 && (by_address || by_name) && cost < plan->estimatedCost) {
            chosen = index;
            plan->idxNum = constraint.iColumn;
            plan->estimatedCost = cost;
        }
    }
    plan->estimatedRows = static_cast<int64_t>(
        chosen >= 0 && plan->idxNum == table.name_key ? kRowsOfAName : plan->estimatedCost);
    if (chosen >= 0) {
        plan->aConstraintUsage[chosen] = {1, plan->idxNum != table.name_key};
    }
    return SQLITE_OK;
}

int advance(sqlite3_vtab_cursor* base) {
    auto& cursor = *static_cast<Cursor*>(base);
    return cursor.owner().shared->guard([&] { cursor.has_row = cursor.rows(cursor.row); });
}

int start(sqlite3_vtab_cursor* base, int key, const char*, int count, sqlite3_value** values) {
    auto& cursor = *static_cast<Cursor*>(base);
    Shared& shared = *cursor.owner().shared;
    return shared.guard([&] {
        const sql::Table& table = *cursor.owner().table;
        Cell value = count > 0 ? cell_of(values[0]) : Cell();
        if (auto* text = std::get_if<std::string>(&value);
            text != nullptr && key == table.name_key && contains(table.columns, kTypeNames)) {
            *text = std::string(shared.aliases->whole_name(*text));
        }
        cursor.rows = table.rows(*shared.analysis, key, value);
        cursor.has_row = cursor.rows(cursor.row);
    });
}

int give_column(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
    const auto& cursor = *static_cast<Cursor*>(base);
    Shared& shared = *cursor.owner().shared;
    return shared.guard(
        [&] { give(context, cursor.owner().table->cell(*shared.analysis, cursor.row, column)); });
}

sqlite3_module make_module() {
    sqlite3_module module{};
    module.xConnect = connect;
    module.xBestIndex = choose_key;
    module.xDisconnect = [](sqlite3_vtab* table) {
        delete static_cast<VirtualTable*>(table);
        return SQLITE_OK;
    };
    module.xOpen = [](sqlite3_vtab*, sqlite3_vtab_cursor** out) {
        *out = new (std::nothrow) Cursor{};
        return *out != nullptr ? SQLITE_OK : SQLITE_NOMEM;
    };
    module.xClose = [](sqlite3_vtab_cursor* cursor) {
        delete static_cast<Cursor*>(cursor);
        return SQLITE_OK;
    };
    module.xFilter = start;
    module.xNext = advance;
    module.xEof = [](sqlite3_vtab_cursor* cursor) {
        return static_cast<Cursor*>(cursor)->has_row ? 0 : 1;
    };
    module.xColumn = give_column;
    module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* out) {
        const sql::Row& row = static_cast<Cursor*>(cursor)->row;
        *out = static_cast<sqlite3_int64>((uint64_t{row.object} << 32U) ^ row.part);
        return SQLITE_OK;
    };
    return module;
}

int compare_type_names(void* own, int size, const void* text, int other_size, const void* other) {
    Shared& shared = *static_cast<Shared*>(own);
    const auto whole = [&](const void* start, int count) {
        return shared.aliases->whole_name(
            {static_cast<const char*>(start), static_cast<size_t>(count)});
    };
    int order = 0;
    shared.guard([&] { order = whole(text, size).compare(whole(other, other_size)); });
    return order;
}

// Each takes an address, and some a path.
template <auto Function>
void call_function(sqlite3_context* context, int count, sqlite3_value** values) {
    Shared& shared = *static_cast<Shared*>(sqlite3_user_data(context));
    const int result = shared.guard([&] {
        const auto* path = count == 2 ? sqlite3_value_text(values[1]) : nullptr;
        if constexpr (std::is_invocable_v<decltype(Function), sql::Functions&, Cell>) {
            give(context, std::invoke(Function, *shared.functions, cell_of(values[0])));
        } else {
            give(context, std::invoke(Function, *shared.functions, cell_of(values[0]),
                                      path == nullptr ? "" : reinterpret_cast<const char*>(path)));
        }
    });
    if (result != SQLITE_OK) {
        sqlite3_result_error_code(context, result);
    }
}

int authorize(void* shared, int action, const char* first, const char* second, const char*,
              const char*) {
    const auto is = [](const char* word, const char* other) {
        return word != nullptr && sqlite3_stricmp(word, other) == 0;
    };
    if ((action == SQLITE_READ && is(first, "fields") && is(second, "value")) ||
        (action == SQLITE_FUNCTION &&
         (is(second, "field") || is(second, "display") || is(second, "text")))) {
        static_cast<Shared*>(shared)->needs_values = true;
    }
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA || is(second, "load_extension")
               ? SQLITE_DENY
               : SQLITE_OK;
}

} // namespace

std::string schema_text() {
    std::string text;
    for (const sql::Table& table : sql::tables()) {
        text += fmt::format("{}{}(", text.empty() ? "" : ", ", table.name);
        for (const std::string& column : split(table.columns, ',')) {
            text += (text.ends_with('(') ? "" : ",") + column.substr(0, column.find(' ', 1));
        }
        text += ")";
    }
    return text;
}

struct Query::State {
    Shared shared;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database{nullptr, sqlite3_close};
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement{nullptr, sqlite3_finalize};
};

Query::Query(const std::string& text) : state_(std::make_unique<State>()) {
    static const sqlite3_module kModule = make_module();
    sqlite3* database = nullptr;
    const int opened = sqlite3_open_v2(":memory:", &database,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    state_->database.reset(database);
    if (opened != SQLITE_OK) {
        throw std::bad_alloc();
    }
    Shared* shared = &state_->shared;
    for (const sql::Table& table : sql::tables()) {
        sqlite3_create_module(database, table.name, &kModule, shared);
    }
    constexpr int kFlags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    const auto define = [&](const char* name, int arguments, auto* function) {
        sqlite3_create_function(database, name, arguments, kFlags, shared, function, nullptr,
                                nullptr);
    };
    define("field", 2, call_function<&sql::Functions::field>);
    define("display", 1, call_function<&sql::Functions::display>);
    define("display", 2, call_function<&sql::Functions::display>);
    define("text", 1, call_function<&sql::Functions::text>);
    sqlite3_create_collation(database, kTypeNames, SQLITE_UTF8, shared, compare_type_names);
    sqlite3_set_authorizer(database, authorize, shared);

    sqlite3_stmt* statement = nullptr;
    const char* rest = nullptr;
    const int prepared = sqlite3_prepare_v2(database, text.c_str(), -1, &statement, &rest);
    state_->statement.reset(statement);
    if (prepared != SQLITE_OK) {
        fail("the query is wrong: {}. The tables are {}, and there are the functions "
             "field(address, path), display(address, path) and text(address).",
             sqlite3_errmsg(database), schema_text());
    }
    sqlite3_stmt* second = nullptr;
    const bool has_more =
        sqlite3_prepare_v2(database, rest, -1, &second, nullptr) != SQLITE_OK || second != nullptr;
    sqlite3_finalize(second);
    if (has_more || sqlite3_column_count(statement) == 0 || sqlite3_stmt_readonly(statement) == 0) {
        fail("the query must be one SELECT. Use WITH for several steps.");
    }
}

Query::~Query() = default;

bool Query::needs_values() const {
    return state_->shared.needs_values;
}

std::vector<std::string> Query::columns() const {
    std::vector<std::string> names;
    for (int column = 0; column < sqlite3_column_count(state_->statement.get()); ++column) {
        // They become the keys of JSON objects.
        const std::string own = sqlite3_column_name(state_->statement.get(), column);
        std::string name = own;
        for (int number = 2; std::ranges::count(names, name) != 0; ++number) {
            name = fmt::format("{}:{}", own, number);
        }
        names.push_back(name);
    }
    return names;
}

void Query::run(Analysis& analysis, const std::function<void(const std::vector<Cell>&)>& take_row,
                std::function<bool()> is_enough) {
    constexpr int kStepsBetweenAsking = 100;
    // So that a misspelt field gives an error, and no rows before it.
    constexpr size_t kMostRowsHeldBack = 100'000;
    Shared& shared = state_->shared;
    shared.analysis = &analysis;
    shared.functions = std::make_unique<sql::Functions>(analysis.heap());
    shared.aliases =
        std::make_unique<sql::TypeAliases>(analysis.heap(), sqlite3_sql(state_->statement.get()));
    const auto ask = [](void* own) {
        return (*static_cast<std::function<bool()>*>(own))() ? 1 : 0;
    };
    sqlite3_progress_handler(state_->database.get(), is_enough ? kStepsBetweenAsking : 0, ask,
                             &is_enough);
    sqlite3_stmt* statement = state_->statement.get();
    std::vector<Cell> row(static_cast<size_t>(sqlite3_column_count(statement)));
    int result = SQLITE_OK;
    std::vector<std::vector<Cell>> held;
    const auto hand_over = [&] {
        for (const auto& each : std::exchange(held, {})) {
            take_row(each);
            if (is_enough && is_enough()) {
                return false;
            }
        }
        return true;
    };
    while ((result = sqlite3_step(statement)) == SQLITE_ROW && !shared.failure) {
        for (size_t column = 0; column < row.size(); ++column) {
            row[column] = cell_of(sqlite3_column_value(statement, static_cast<int>(column)));
        }
        held.push_back(row);
        if ((!shared.functions->has_doubts() || held.size() == kMostRowsHeldBack) && !hand_over()) {
            return;
        }
    }
    if (shared.failure) {
        std::rethrow_exception(shared.failure);
    }
    if (result == SQLITE_DONE) {
        shared.functions->check_paths();
    }
    hand_over();
    if (result != SQLITE_DONE && result != SQLITE_INTERRUPT) {
        fail("the query failed: {}.", sqlite3_errmsg(state_->database.get()));
    }
}

} // namespace clrscope::heap
