#pragma once

// What an await waits for, in the words of a report.

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace clrscope::clr::bcl {

struct AwaitKind {
    std::string_view start; // of a name
    std::string_view name;
};

// Whatever these wait for, their callers wait for them.
constexpr std::array<AwaitKind, 19> kAwaitedClients{{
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

constexpr std::array<AwaitKind, 17> kAwaitedObjects{{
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

template <class Kinds> const AwaitKind* kind_of(const Kinds& kinds, std::string_view name) {
    const auto* found = std::ranges::find_if(
        kinds, [&](const AwaitKind& kind) { return name.starts_with(kind.start); });
    return found != kinds.end() ? found : nullptr;
}

// What a method waited for, from the class of the awaited object, which may be empty, and from the
// names of that method and of those that await it.
inline std::string_view await_kind(std::string_view awaited,
                                   std::span<const std::string_view> chain) {
    // The outermost, since a database may be reached over HTTP.
    const AwaitKind* client = kind_of(kAwaitedClients, awaited);
    // Some complete a plain task with a result of their own.
    if (constexpr std::string_view kTask = "System.Threading.Tasks.Task<";
        awaited.starts_with(kTask)) {
        client = kind_of(kAwaitedClients, awaited.substr(kTask.size()));
    }
    for (const std::string_view method : chain) {
        const AwaitKind* own = kind_of(kAwaitedClients, method);
        client = own != nullptr ? own : client;
    }
    const AwaitKind* of_method = chain.empty() ? nullptr : kind_of(kAwaitedObjects, chain[0]);
    const AwaitKind* found = client != nullptr      ? client
                             : of_method != nullptr ? of_method
                                                    : kind_of(kAwaitedObjects, awaited);
    return found != nullptr ? found->name : "other";
}

} // namespace clrscope::clr::bcl
