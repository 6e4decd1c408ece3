using System.Collections.Concurrent;
using System.Data.Common;
using System.Diagnostics;
using System.Text.Json;
using Microsoft.Data.Sqlite;
using MySqlConnector;
using Npgsql;
using StackExchange.Redis;

namespace Lending;

/// <summary>What the service talks to. A client library is loaded only when it is first used.</summary>
public sealed class Backends(IConfiguration settings)
{
    private readonly string[] _partner = settings["partner"]?.Split(' ') ?? [];
    private readonly Lazy<object> _redis = new(() => ConnectionMultiplexer.Connect(settings["redis"]!));

    public HttpClient Client { get; } = new();
    public string Http => _partner[0];
    public string Https => _partner[1];
    public string Http2 => _partner[2];
    public string Folder => settings["folder"]!;
    public IDatabase Cache => ((ConnectionMultiplexer)_redis.Value).GetDatabase();

    public static string Sleep(string database, string seconds) =>
        database == "postgres" ? $"select pg_sleep({seconds})" : $"select sleep({seconds})";

    /// <summary>The small pool has three connections, and gives up after a second.</summary>
    public DbConnection Connect(string database, bool small = false) => database switch
    {
        "postgres" => Postgres(small ? ";Maximum Pool Size=3;Timeout=1" : ""),
        "mariadb" => MariaDb(small ? ";Maximum Pool Size=3;Connection Timeout=1" : ""),
        _ => Sqlite(),
    };

    private NpgsqlConnection Postgres(string more) => new(settings["postgres"] + more);

    private MySqlConnection MariaDb(string more) => new(settings["mariadb"] + more);

    private SqliteConnection Sqlite() => new($"Data Source={Folder}/books.db");
}

/// <summary>Sums by name, in seconds or as counts.</summary>
public static class Clock
{
    private static ConcurrentDictionary<string, double> _sums = new();

    public static void Add(string name, double amount) => _sums.AddOrUpdate(name, amount, (_, sum) => sum + amount);

    public static void Since(string name, long start) => Add(name, Stopwatch.GetElapsedTime(start).TotalSeconds);

    public static string Take() => JsonSerializer.Serialize(Interlocked.Exchange(ref _sums, new()));
}

/// <summary>It does the work of a logger, and keeps nothing.</summary>
public sealed class DiscardingLogger : ILoggerProvider, ILogger
{
    public ILogger CreateLogger(string categoryName) => this;

    public IDisposable? BeginScope<TState>(TState state) where TState : notnull => null;

    public bool IsEnabled(LogLevel logLevel) => true;

    public void Log<TState>(LogLevel logLevel, EventId eventId, TState state, Exception? exception,
        Func<TState, Exception?, string> formatter) => TextWriter.Null.WriteLine($"{DateTime.Now:O} {formatter(state, exception)}");

    public void Dispose()
    {
    }
}
