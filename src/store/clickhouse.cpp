#include "store/clickhouse.h"

#include "formats/gzip.h"
#include "support/text.h"

#include <fmt/format.h>
#include <random>

namespace clrscope::store::clickhouse {

const Table kLocations{
    "locations",
    "day Date, id UInt64, address UInt64, functions Array(String), kinds Array(UInt8), "
    "namespaces Array(UInt32), modules Array(String), module_kinds Array(UInt8), "
    "module_ids Array(String), files Array(String), lines Array(UInt32)",
    "ReplacingMergeTree", "id", "id"};
const Table kStacks{"stacks", "day Date, id UInt64, locations Array(UInt64)", "ReplacingMergeTree",
                    "id", "id"};
const Table kSamples{"samples",
                     "day Date, time DateTime, series UInt64, batch UInt64, stack UInt64, weight "
                     "UInt64, observations UInt64",
                     "MergeTree", "(series, time, batch)", "batch"};
const Table kSegments{
    "segments",
    "day Date, time DateTime, series UInt64, batch UInt64, segment UInt64, process UInt64, "
    "service String, metric String, duration UInt64, total UInt64, lost UInt64, is_biased UInt8, "
    "label_names Array(String), label_values Array(String)",
    "MergeTree", "time", "batch"};

void check_name(const std::string& name) {
    if (name.empty() || name != label_name_for(name)) {
        throw UsageError(fmt::format("'{}' is no name for a database, which starts with a letter "
                                     "and has only letters, digits and '_'.",
                                     name));
    }
}

std::vector<std::string> schema(const std::string& database, const Cluster& cluster) {
    std::vector<std::string> statements{"CREATE DATABASE IF NOT EXISTS " + database};
    for (const Table* table : {&kLocations, &kStacks, &kSamples, &kSegments}) {
        const std::string local =
            fmt::format("{}{}", table->name, cluster.name.empty() ? "" : "_local");
        const std::string engine =
            cluster.name.empty() || cluster.is_unreplicated
                ? fmt::format("{}()", table->engine)
                : fmt::format("Replicated{}('/clickhouse/tables/{{shard}}/{}/{}', '{{replica}}')",
                              table->engine, database, local);
        statements.push_back(fmt::format(
            "CREATE TABLE IF NOT EXISTS {}.{} ({}) ENGINE = {} PARTITION BY day ORDER BY {}",
            database, local, table->columns, engine, table->order));
        if (!cluster.name.empty()) {
            statements.push_back(fmt::format("CREATE TABLE IF NOT EXISTS {0}.{1} AS {0}.{2} ENGINE "
                                             "= Distributed({3}, {0}, {2}, {4})",
                                             database, table->name, local, literal(cluster.name),
                                             table->shard_key));
        }
    }
    return statements;
}

std::string literal(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) {
        const auto byte = static_cast<uint8_t>(letter);
        const bool is_plain = byte >= ' ' && byte <= '~' && letter != '\'' && letter != '\\';
        quoted += is_plain ? std::string(1, letter) : fmt::format("\\x{:02X}", byte);
    }
    return quoted + "'";
}

std::string like_pattern(std::string_view glob) {
    std::string pattern = escaped(glob, "%_\\");
    std::ranges::replace(pattern, '*', '%');
    std::ranges::replace(pattern, '?', '_');
    return pattern;
}

Database::Database(const std::string& url) : server_("CLICKHOUSE", url) {
    if (const size_t slash = server_.url.rfind('/');
        slash != std::string::npos && slash > server_.url.find("//") + 1) {
        name_ = server_.url.substr(slash + 1);
        server_.url.resize(slash);
        check_name(name_);
    }
}

std::string Database::checked(HttpResponse response) const {
    if (response.is_success()) {
        return std::move(response.body);
    }
    if (response.body.starts_with("Code: 81")) {
        throw MissingDatabase(server_.complaint(response));
    }
    if (response.body.starts_with("Code: 60")) {
        throw MissingTable(server_.complaint(response));
    }
    throw Error(server_.complaint(response));
}

// Even with IF NOT EXISTS, making a database needs the right to do so.
void Database::create() const {
    const std::vector<std::string> statements = schema(name_, {});
    for (const std::string& statement : std::span(statements).subspan(1)) {
        try {
            checked(server_.post("/", statement));
        } catch (const MissingDatabase&) {
            checked(server_.post("/", statements[0]));
            checked(server_.post("/", statement));
        }
    }
}

// A Distributed table would otherwise answer before the rows are on their shards.
void Database::insert(const Table& table, Bytes rows) const {
    std::vector<std::string> names;
    for (const std::string& column : split(" " + std::string(table.columns), ',')) {
        names.push_back(split(column, ' ')[1]);
    }
    const std::string sql =
        fmt::format("INSERT INTO {} ({}) FORMAT RowBinary", name_of(table), fmt::join(names, ", "));
    if (!rows.empty()) {
        checked(server_.post("/?insert_distributed_sync=1&query=" + url_escaped(sql),
                             formats::gzip(text_of(rows)),
                             {"Content-Type: application/octet-stream", "Content-Encoding: gzip"}));
    }
}

// Without that wait, an error would come after the first rows, under the status of a success.
std::string Database::select(const std::string& sql) const {
    return checked(server_.post("/?wait_end_of_query=1", sql + " FORMAT RowBinary",
                                {"Content-Type: text/plain"}));
}

std::string Database::select(const std::string& sql, std::span<const uint64_t> ids) const {
    std::random_device random;
    const std::string boundary = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
    return checked(
        server_.post("/?wait_end_of_query=1&ids_structure=id+UInt64&ids_format=RowBinary&query=" +
                         url_escaped(sql + " FORMAT RowBinary"),
                     fmt::format("--{0}\r\nContent-Disposition: form-data; name=\"ids\"; "
                                 "filename=\"ids\"\r\n\r\n{1}\r\n--{0}--\r\n",
                                 boundary, text_of(bytes_of_items(ids))),
                     {"Content-Type: multipart/form-data; boundary=" + boundary}));
}

} // namespace clrscope::store::clickhouse
