#pragma once

// The tables, which docs/watch.md describes, are a released format. All SQL must suit ClickHouse
// from 18.16 on.

#include "store/query.h"
#include "store/sink.h"

namespace clrscope::store::clickhouse {

constexpr Nanos kDay = 86'400 * kSecond;

struct Table {
    std::string_view name;
    std::string_view columns;
    std::string_view engine;
    std::string_view order;
    std::string_view shard_key;
};
extern const Table kLocations;
extern const Table kStacks;
extern const Table kSamples;
extern const Table kSegments;

// Throws UsageError.
void check_name(const std::string& name);
struct Cluster {
    std::string name;
    bool is_unreplicated = false;
};
// The first statement makes the database. With a cluster, each table is a Distributed one over
// NAME_local.
std::vector<std::string> schema(const std::string& database, const Cluster& cluster);

class MissingTable : public Error {
public:
    using Error::Error;
};

class MissingDatabase : public MissingTable {
public:
    using MissingTable::MissingTable;
};

// The database that is the last part of an address, or else `clrscope`.
class Database {
public:
    explicit Database(const std::string& url);

    Server& server() { return server_; }
    std::string name_of(const Table& table) const {
        return fmt::format("{}.{}", name_, table.name);
    }

    void create() const;
    void insert(const Table& table, Bytes rows) const;
    // Rows in RowBinary.
    std::string select(const std::string& sql) const;
    // Likewise, with these in a table `ids`.
    std::string select(const std::string& sql, std::span<const uint64_t> ids) const;

private:
    std::string checked(HttpResponse response) const;

    Server server_;
    std::string name_ = "clrscope";
};

std::string literal(std::string_view text);
// A pattern with * and ?, for LIKE.
std::string like_pattern(std::string_view glob);

// The metric to fetch, or else the first or all. The others are listed without samples.
struct Wanted {
    std::string metric;
    bool is_first_enough = false;
};
profile::Profile read(const std::string& url, Query query, const Wanted& wanted);

} // namespace clrscope::store::clickhouse
