#pragma once

// The libraries through which a program reaches a database or a cache, and the methods in which
// their operations begin and end.

#include "clr/bcl/classes.h"

#include <array>
#include <cstdint>
#include <string_view>

namespace clrscope::clr::bcl {

// What one start is of.
enum class Io : uint8_t {
    Statement,
    Query, // a statement that goes on until its reader is closed
    Commit,
    Rollback,
    Open,    // of a connection to a database, which is held until it is closed
    Connect, // the part of that in which a new one is made
    Redis,
    Http,
    // Parts of an HTTP request.
    Dns,
    Socket,
    Tls,
    // Of files.
    OpenFile,
    Read,
    Write,
    Flush,
    // No I/O: a task whose methods the runtime suspends itself is suspended, or resumed.
    Await,
};

enum class Client : uint8_t { Npgsql, MySqlConnector, Sqlite, Redis, SqlClient, RuntimeAsync };

// By Client for those with probes, and then those whose operations cannot be recorded.
constexpr auto kClientLibraries = std::to_array<std::string_view>(
    {"Npgsql.dll", "MySqlConnector.dll", "Microsoft.Data.Sqlite.dll", "StackExchange.Redis.dll",
     "Microsoft.Data.SqlClient.dll", kCoreLibrary, "MySql.Data.dll", "System.Data.SQLite.dll",
     "System.Data.SqlClient.dll", "Oracle.ManagedDataAccess.dll",
     "FirebirdSql.Data.FirebirdClient.dll", "MongoDB.Driver.dll"});
constexpr size_t kProbedClients = static_cast<size_t>(Client::RuntimeAsync) + 1;

enum class Probing : uint8_t {
    Async,    // from the start to the end of each async method of this name
    Blocking, // likewise of the method with one parameter, or none if it ends a transaction
    Starts,   // as it is called
    Ends,     // as it is called
    Closes,   // likewise: the reader of a query, or a connection
};

// After a '|' in a type or a text comes the name that older releases have.
struct ProbedMethod {
    Client client;
    std::string_view type;
    std::string_view name;
    Probing how;
    Io io;
    // Fields or properties of the subject. Without a key the subject itself tells the operation.
    // The text of a connection only tells its pool from others, and does not leave the process.
    std::string_view text = {};
    std::string_view key = {};
    std::string_view subject = {}; // its class, if it is the first argument and not `this`
    bool is_required = true;
};

constexpr std::string_view kRuntimeTaskInMetadata = "RuntimeAsyncTask`1";
constexpr std::string_view kRedisMessage = "StackExchange.Redis.Message";
// The recorder drops the key.
constexpr std::string_view kRedisText = "CommandString|CommandAndKey";
constexpr std::string_view kSqlConnection = "Microsoft.Data.SqlClient.SqlConnection";
constexpr std::string_view kTdsParser =
    "Microsoft.Data.SqlClient.Parser.TdsParser|Microsoft.Data.SqlClient.TdsParser";

// clang-format off
constexpr auto kProbedMethods = std::to_array<ProbedMethod>({
    // All other ways to execute a command go through the first, and close its reader.
    {Client::Npgsql, "Npgsql.NpgsqlCommand", "ExecuteReader", Probing::Async, Io::Query, "CommandText"},
    {Client::Npgsql, "Npgsql.NpgsqlDataReader", "Cleanup", Probing::Closes, Io::Query, "", "Command"},
    {Client::Npgsql, "Npgsql.NpgsqlTransaction", "Commit", Probing::Async, Io::Commit},
    {Client::Npgsql, "Npgsql.NpgsqlTransaction", "Rollback", Probing::Async, Io::Rollback},
    {Client::Npgsql, "Npgsql.NpgsqlConnection", "Open", Probing::Async, Io::Open, "_userFacingConnectionString"},
    {Client::Npgsql, "Npgsql.NpgsqlConnection", "Close", Probing::Closes, Io::Open},
    {Client::Npgsql, "Npgsql.Internal.NpgsqlConnector", "Open", Probing::Async, Io::Connect},

    {Client::MySqlConnector, "MySqlConnector.MySqlCommand", "ExecuteReaderAsync", Probing::Async, Io::Query, "CommandText"},
    {Client::MySqlConnector, "MySqlConnector.MySqlCommand", "ExecuteNonQueryAsync", Probing::Async, Io::Statement, "CommandText"},
    {Client::MySqlConnector, "MySqlConnector.MySqlCommand", "ExecuteScalarAsync", Probing::Async, Io::Statement, "CommandText"},
    {Client::MySqlConnector, "MySqlConnector.MySqlDataReader", "DisposeAsync", Probing::Closes, Io::Query, "", "Command"},
    {Client::MySqlConnector, "MySqlConnector.MySqlBatch", "ExecuteDbDataReader", Probing::Blocking, Io::Statement},
    {Client::MySqlConnector, "MySqlConnector.MySqlBatch", "ExecuteDbDataReaderAsync", Probing::Async, Io::Statement},
    {Client::MySqlConnector, "MySqlConnector.MySqlBatch", "ExecuteNonQueryAsync", Probing::Async, Io::Statement},
    {Client::MySqlConnector, "MySqlConnector.MySqlBatch", "ExecuteScalarAsync", Probing::Async, Io::Statement},
    {Client::MySqlConnector, "MySqlConnector.MySqlConnection", "OpenAsync", Probing::Async, Io::Open, "m_connectionString"},
    {Client::MySqlConnector, "MySqlConnector.MySqlConnection", "CloseAsync", Probing::Closes, Io::Open},
    {Client::MySqlConnector, "MySqlConnector.Core.ServerSession", "ConnectAsync", Probing::Async, Io::Connect},

    {Client::Sqlite, "Microsoft.Data.Sqlite.SqliteCommand", "ExecuteReader", Probing::Blocking, Io::Query, "CommandText"},
    {Client::Sqlite, "Microsoft.Data.Sqlite.SqliteDataReader", "Dispose", Probing::Closes, Io::Query, "", "_command"},

    {Client::Redis, "StackExchange.Redis.ConnectionMultiplexer", "PrepareToPushMessageToBridge", Probing::Starts, Io::Redis, kRedisText, "", kRedisMessage},
    {Client::Redis, "StackExchange.Redis.RedisBatch", "ExecuteAsync", Probing::Starts, Io::Redis, kRedisText, "", kRedisMessage, false},
    {Client::Redis, kRedisMessage, "Complete", Probing::Ends, Io::Redis},

    // Its statements come from its event source. An open that fails is closed.
    {Client::SqlClient, kSqlConnection, "Open", Probing::Blocking, Io::Open, "_connectionString"},
    {Client::SqlClient, kSqlConnection, "InternalOpenAsync", Probing::Starts, Io::Open, "_connectionString"},
    {Client::SqlClient, kSqlConnection, "SetInnerConnectionEvent", Probing::Ends, Io::Open},
    {Client::SqlClient, kSqlConnection, "CloseInnerConnection", Probing::Closes, Io::Open},
    {Client::SqlClient, kTdsParser, "Connect", Probing::Starts, Io::Connect},
    {Client::SqlClient, "Microsoft.Data.SqlClient.SqlTransaction", "Commit", Probing::Blocking, Io::Commit},
    {Client::SqlClient, "Microsoft.Data.SqlClient.SqlTransaction", "Rollback", Probing::Blocking, Io::Rollback},

    // The task library announces these only to a debugger.
    {Client::RuntimeAsync, kRuntimeTaskInMetadata, "HandleSuspended", Probing::Ends, Io::Await},
    {Client::RuntimeAsync, kRuntimeTaskInMetadata, "DispatchContinuations", Probing::Closes, Io::Await},
});
// clang-format on

// Under these a thread waits for an operation, although another thread may end it.
constexpr std::array<std::string_view, 4> kBlockingCalls{
    "System.Net.Http.HttpClient.Send", "System.Net.Http.HttpMessageInvoker.Send",
    "StackExchange.Redis.ConnectionMultiplexer.ExecuteSyncImpl",
    "Microsoft.Data.SqlClient.SqlConnection.Open"};
// Under this a pool thread does a file operation that the program awaits.
constexpr std::string_view kAsyncFileWork =
    "Microsoft.Win32.SafeHandles.SafeFileHandle.ThreadPoolValueTaskSource.";
// It has no async I/O, so awaiting it changes nothing.
constexpr std::string_view kInProcessDatabase = "Microsoft.Data.Sqlite.";

// The messages of exceptions from these namespaces can quote a statement's values, or a URL.
constexpr std::array<std::string_view, 10> kQuotingExceptions{
    "Npgsql.",      "MySqlConnector.",
    "MySql.Data.",  "Microsoft.Data.",
    "System.Data.", "StackExchange.Redis.",
    "Oracle.",      "Microsoft.EntityFrameworkCore.",
    "System.Net.",  "Grpc."};

} // namespace clrscope::clr::bcl
