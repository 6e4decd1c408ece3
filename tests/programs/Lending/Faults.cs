using System.Data.Common;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Serialization;
using System.Text.RegularExpressions;
using System.Threading.Channels;
using Dapper;

namespace Lending;

/// <summary>Each endpoint has a fault at a marked line, unless it is mended.</summary>
public sealed class Faults(Backends backends, ILogger log, bool mended)
{
    private const string Address = @"^[\w.+-]+@([\w-]+\.)+[a-z]{2,}$";
    private static readonly Regex KeptPattern = new(Address, RegexOptions.Compiled);
    private static readonly JsonSerializerOptions KeptOptions = new() { Converters = { new JsonStringEnumConverter() } };
    private static readonly string Notice = new('n', 1000);

    private readonly Lazy<ILogger> _console = new(() =>
    {
        Console.SetError(new StreamWriter("/dev/null") { AutoFlush = true });
        return LoggerFactory.Create(all => all.AddConsole(own => own.LogToStandardErrorThreshold = LogLevel.Trace)).CreateLogger("notices");
    });
    private readonly object _journal = new();
    private readonly Channel<string> _entries = Channel.CreateUnbounded<string>();
    private readonly List<DbConnection> _forgotten = [];
    private readonly SemaphoreSlim _desks = new(2);
    private readonly TaskCompletionSource _opening = new();
    private int _turns;

    public async Task Loans(string database)
    {
        await using DbConnection connection = backends.Connect(database);
        await connection.OpenAsync();
        if (mended)
        {
            await connection.QueryAsync<int>($"select 1 as loan where 7 in ({string.Join(", ", Enumerable.Range(0, 20))})");
            return;
        }
        for (int loan = 0; loan < 20; ++loan)
        {
            await connection.QueryAsync<int>($"select 1 as loan where 7 = {loan}"); // fault: n-plus-one
        }
    }

    public async Task Search(string database)
    {
        await using DbConnection connection = backends.Connect(database);
        await connection.ExecuteAsync("select 1 as quick");
        await connection.ExecuteAsync(Backends.Sleep(database, mended ? "0" : "0.06")); // fault: slow-query
    }

    public async Task Stock(string database)
    {
        DbConnection connection = backends.Connect(database, small: true);
        await connection.OpenAsync(); // fault: pool-exhausted
        await connection.ExecuteAsync("select 1 as stock");
        if (mended || Interlocked.Increment(ref _turns) % 2 == 0)
        {
            await connection.DisposeAsync();
            return;
        }
        lock (_forgotten)
        {
            _forgotten.Add(connection);
        }
    }

    public async Task Keep(string database)
    {
        DbConnection connection = backends.Connect(database);
        connection.ConnectionString += ";Maximum Pool Size=1";
        _forgotten.Add(connection);
        await connection.OpenAsync(); // keeps
    }

    public async Task<int> Desk(int reader)
    {
        await _desks.WaitAsync(); // queues
        try
        {
            await _opening.Task; // serves
            return reader;
        }
        finally
        {
            _desks.Release();
        }
    }

    public void OpenDesks() => _opening.SetResult();

    public string Member()
    {
        Regex pattern = mended ? KeptPattern : new(Address, RegexOptions.Compiled); // fault: repeated-compilation
        return Describe(pattern.IsMatch("reader@example.org"));
    }

    public void Rules()
    {
        for (int rule = 0; rule < (mended ? 1 : 2000); ++rule)
        {
            log.LogInformation("Rule {Rule} holds for {Name}", rule, "reader"); // fault: excessive-logging
        }
    }

    public void Notices()
    {
        for (int notice = 0; notice < (mended ? 0 : 100); ++notice)
        {
            _console.Value.LogWarning("Notice {Number}: {Text}", notice, Notice); // fault: console
        }
    }

    public async Task Quote()
    {
        await backends.Client.GetStringAsync($"{backends.Http}/tax");
        await backends.Client.GetStringAsync($"{backends.Http}/wait/{(mended ? 0 : 60)}"); // fault: slow-call
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public Task<string> Fee()
    {
        if (mended)
        {
            return backends.Client.GetStringAsync($"{backends.Http}/wait/0");
        }
        return Task.FromResult(backends.Client.GetStringAsync($"{backends.Http}/wait/40").Result); // fault: result
    }

    public async Task Shipping()
    {
        using HttpClient? own = mended ? null : new();
        await (own ?? backends.Client).GetStringAsync($"{backends.Http}/rates"); // fault: connection-churn
    }

    public void Audit()
    {
        if (mended)
        {
            _entries.Writer.TryWrite("seen");
            return;
        }
        lock (_journal)
        {
            using var file = new FileStream($"{backends.Folder}/journal", FileMode.Create);
            file.Write(new byte[3000]);
            file.Flush(true); // fault: blocking-io
        }
    }

    public Task Burst() => Task.WhenAll(Enumerable.Range(0, 60).Select(_ => Task.Run(Renew)));

    private async Task Renew()
    {
        if (mended)
        {
            await Task.Delay(50);
            return;
        }
        Thread.Sleep(50); // fault: thread-pool-starvation
    }

    private string Describe(bool isValid) => JsonSerializer.Serialize(new { isValid, Day = DayOfWeek.Monday }, // fault: options
        mended ? KeptOptions : new() { Converters = { new JsonStringEnumConverter() } });
}
