#include "capture/await_kinds.h"

#include <algorithm>
#include <array>

namespace clrscope::capture {
namespace {

struct Kind {
    std::string_view start; // of a name
    std::string_view name;
};

// Whatever these wait for, their callers wait for them.
constexpr std::array<Kind, 19> kClients{{
    {"Microsoft.EntityFrameworkCore.", "database"},
    {"Microsoft.Data.", "database"},
    {"System.Data.", "database"},
    {"Npgsql.", "database"},
    {"MySqlConnector.", "database"},
    {"MySql.Data.", "database"},
    {"Oracle.", "database"},
    {"FirebirdSql.", "database"},
    {"Dapper.", "database"},
    {"MongoDB.", "database"},
    {"StackExchange.Redis.", "database"},
    {"Cassandra.", "database"},
    {"ClickHouse.", "database"},
    {"Microsoft.Azure.Cosmos.", "database"},
    {"Amazon.DynamoDBv2.", "database"},
    {"Elastic.", "database"},
    {"System.Net.Http.", "HTTP"},
    {"Grpc.Net.Client.", "HTTP"},
    {"Microsoft.Extensions.Http.", "HTTP"},
}};

constexpr std::array<Kind, 17> kObjects{{
    {"System.Threading.Tasks.Task.DelayPromise", "timer"},
    {"System.Threading.PeriodicTimer", "timer"},
    {"System.Threading.SemaphoreSlim", "semaphore"},
    {"System.Threading.RateLimiting.", "semaphore"},
    {"System.Threading.Channels.", "channel"},
    {"System.Net.Sockets.", "socket"},
    {"System.Net.Security.", "socket"},
    {"System.Net.Quic.", "socket"},
    {"System.Net.WebSockets.", "socket"},
    {"Microsoft.AspNetCore.Server.Kestrel.", "web server"},
    {"System.IO.Pipelines.", "pipe"},
    {"System.IO.", "file"},
    {"Microsoft.Win32.SafeHandles.SafeFileHandle", "file"},
    {"System.Threading.Tasks.Task.WhenAllPromise", "several tasks"},
    {"System.Threading.Tasks.Task.TwoTaskWhenAnyPromise", "several tasks"},
    {"System.Threading.Tasks.TaskFactory.CompleteOnInvokePromise", "several tasks"},
    {"System.Threading.Tasks.", "task"},
}};

template <class Kinds> const Kind* kind_of(const Kinds& kinds, std::string_view name) {
    const auto* found =
        std::ranges::find_if(kinds, [&](const Kind& kind) { return name.starts_with(kind.start); });
    return found != kinds.end() ? found : nullptr;
}

} // namespace

std::string_view await_kind(std::string_view awaited, std::span<const std::string_view> chain) {
    // The outermost, since a database may be reached over HTTP.
    const Kind* client = kind_of(kClients, awaited);
    // Some complete a plain task with a result of their own.
    if (constexpr std::string_view kTask = "System.Threading.Tasks.Task<";
        awaited.starts_with(kTask)) {
        client = kind_of(kClients, awaited.substr(kTask.size()));
    }
    for (const std::string_view method : chain) {
        const Kind* own = kind_of(kClients, method);
        client = own != nullptr ? own : client;
    }
    const Kind* of_method = chain.empty() ? nullptr : kind_of(kObjects, chain[0]);
    const Kind* found = client != nullptr      ? client
                        : of_method != nullptr ? of_method
                                               : kind_of(kObjects, awaited);
    return found != nullptr ? found->name : "other";
}

} // namespace clrscope::capture
