using System.Data.Common;
using System.Diagnostics;
using Dapper;
using Grpc.Core;
using Grpc.Net.Client;
using Microsoft.Data.SqlClient;
using Microsoft.EntityFrameworkCore;

namespace Lending;

/// <summary>Known operations. Every secret has "hunter" or 7719 in it.</summary>
public sealed class Calls(Backends backends)
{
    private readonly Lazy<GrpcChannel> _channel = new(() => GrpcChannel.ForAddress(backends.Http2));
    private readonly SemaphoreSlim _notes = new(1);

    public async Task Statements(string database)
    {
        await using DbConnection connection = backends.Connect(database);
        await connection.OpenAsync(); // opens
        await using DbCommand command = connection.CreateCommand();
        command.CommandText = $"select 'hunter{Random.Shared.Next()}', 7719771977197719 as literal -- hunter";
        command.ExecuteScalar(); // synchronous
        command.CommandText = "select 1 as three union all select 2 union all select 3";
        for (int turn = 0; turn < 3; ++turn)
        {
            await using DbDataReader reader = await command.ExecuteReaderAsync(); // three readers
            while (await reader.ReadAsync())
            {
            }
        }
        await connection.QueryAsync<string>("select @name as dapper", new { name = "hunter" }); // Dapper
        command.CommandText = "select 'hunter' 'hunter' from from";
        try
        {
            await command.ExecuteNonQueryAsync(); // fails
        }
        catch (DbException failure)
        {
            Clock.Add("failures", 1);
            Task wrapped = Task.FromException(new InvalidOperationException($"It failed: {failure.Message}"));
            try
            {
                await wrapped;
            }
            catch (InvalidOperationException)
            {
                Clock.Add("wrapped failures", 1);
            }
        }
    }

    /// <summary>SQLite's provider passes plain SQL on to any connection.</summary>
    public async Task Entities(string database)
    {
        await using var context = new DbContext(new DbContextOptionsBuilder().UseSqlite(backends.Connect(database), true).Options);
        await context.Database.OpenConnectionAsync(); // opens a context
        await context.Database.SqlQueryRaw<long>("select 7719771977197719 as mapped").ToListAsync(); // maps
        await using (var transaction = await context.Database.BeginTransactionAsync())
        {
            context.Database.ExecuteSqlRaw("select 'hunter' as changed"); // changes
            await transaction.CommitAsync(); // commits
        }
        try
        {
            await context.Database.ExecuteSqlRawAsync("select from from"); // is refused
        }
        catch (DbException)
        {
            Clock.Add("failures", 1);
        }
    }

    /// <summary>The partner is no SQL Server, and does not answer.</summary>
    public async Task SqlServer(bool blocks)
    {
        await using var connection = new SqlConnection($"Server=tcp:127.0.0.1,{new Uri(backends.Https).Port};"
            + "User Id=reader;Password=hunter;Connect Timeout=1;ConnectRetryCount=0;Pooling=false");
        long start = Stopwatch.GetTimestamp();
        try
        {
            if (blocks)
            {
                connection.Open(); // blocks for SQL Server
            }
            await connection.OpenAsync(); // awaits SQL Server
        }
        catch (DbException)
        {
            Clock.Since("sql server", start);
        }
    }

    public async Task Sleep(string database)
    {
        await using DbConnection connection = backends.Connect(database);
        await connection.OpenAsync();
        await using DbCommand command = connection.CreateCommand();
        command.CommandText = database == "sqlite"
            ? "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000) select max(i) from n"
            : Backends.Sleep(database, "0.03");
        long start = Stopwatch.GetTimestamp();
        await command.ExecuteScalarAsync(); // sleeps
        Clock.Since(database, start);
    }

    public async Task Http()
    {
        string url = backends.Http.Replace("//", "//hunter:hunter@");
        await backends.Client.GetStringAsync($"{url}/books/{Random.Shared.Next()}/copies?key=hunter"); // gets
        using var put = new HttpRequestMessage(HttpMethod.Put, $"{url}/books/{Guid.NewGuid()}/copies");
        put.Headers.Add("X-Key", "hunter");
        backends.Client.Send(put).Dispose(); // puts
        long start = Stopwatch.GetTimestamp();
        await backends.Client.PostAsync($"{backends.Http}/wait/30", new StringContent("hunter")); // posts
        Clock.Since("http", start);
        await Task.WhenAll(Enumerable.Range(0, 3).Select(_ => backends.Client.GetStringAsync($"{backends.Http}/side"))); // fans out
    }

    public async Task Tls()
    {
        using var client = new HttpClient(new HttpClientHandler
        {
            ServerCertificateCustomValidationCallback = HttpClientHandler.DangerousAcceptAnyServerCertificateValidator,
        });
        await client.GetStringAsync($"{backends.Https.Replace("127.0.0.1", "localhost")}/secure"); // shakes hands
    }

    public async Task Nested()
    {
        using var client = new HttpClient(new Authorising(backends) { InnerHandler = new SocketsHttpHandler() });
        await client.GetStringAsync($"{backends.Http}/outer"); // has one inside
    }

    public Task<string> Headers() => backends.Client.GetStringAsync($"{backends.Http}/headers");

    public async Task Grpc()
    {
        var bytes = Marshallers.Create<byte[]>(each => each, each => each);
        var find = new Method<byte[], byte[]>(MethodType.Unary, "lending.v1.Catalogue", "Find", bytes, bytes);
        await _channel.Value.CreateCallInvoker().AsyncUnaryCall(find, null, default, "hunter"u8.ToArray()); // calls
    }

    public async Task Redis()
    {
        await backends.Cache.StringSetAsync("hunter", "hunter"); // sets
        backends.Cache.StringGet("hunter"); // looks up
        var batch = backends.Cache.CreateBatch();
        Task both = Task.WhenAll(batch.StringIncrementAsync("one"), batch.StringIncrementAsync("two")); // batches
        batch.Execute();
        await both;
    }

    public async Task Files()
    {
        await _notes.WaitAsync();
        using (var file = new FileStream($"{backends.Folder}/notes", FileMode.Create, FileAccess.Write, FileShare.None, 0)) // creates
        {
            for (int turn = 0; turn < 100; ++turn)
            {
                file.Write("hunter"u8); // writes
            }
            file.Flush(true); // flushes
        }
        await File.ReadAllBytesAsync($"{backends.Folder}/notes"); // reads
        _notes.Release();
    }

    /// <summary>About 30 ms of each part.</summary>
    public async Task Parts()
    {
        long start = Stopwatch.GetTimestamp();
        while (Stopwatch.GetElapsedTime(start).TotalMilliseconds < 30)
        {
            Thread.SpinWait(1000); // spins
        }
        Clock.Since("cpu", start);
        await Sleep("postgres");
        start = Stopwatch.GetTimestamp();
        await backends.Client.GetStringAsync($"{backends.Http}/wait/30"); // waits for the partner
        Clock.Since("http", start);
        start = Stopwatch.GetTimestamp();
        Thread.Sleep(30); // blocks
        Clock.Since("blocked", start);
        start = Stopwatch.GetTimestamp();
        await Task.Delay(30);
        Clock.Since("other", start);
    }

    public void Hang() => _ = backends.Client.GetStringAsync($"{backends.Http}/wait/60000"); // never ends

    /// <summary>For the cost of one operation.</summary>
    public async Task Repeat(string what, int times)
    {
        await using DbConnection connection = backends.Connect(what is "postgres" or "mariadb" ? what : "sqlite");
        await connection.OpenAsync();
        await using DbCommand command = connection.CreateCommand();
        command.CommandText = "select 1";
        using var file = File.OpenHandle($"{backends.Folder}/repeated", FileMode.Create, FileAccess.Write);
        TimeSpan start = Process.GetCurrentProcess().TotalProcessorTime;
        for (int turn = 0; turn < times; ++turn)
        {
            if (what == "file")
            {
                RandomAccess.Write(file, "text"u8, 0);
                continue;
            }
            await (what == "http" ? backends.Client.GetStringAsync($"{backends.Http}/side")
                : what == "redis" ? backends.Cache.StringGetAsync("one") : (Task)command.ExecuteScalarAsync());
        }
        Clock.Add("cpu", (Process.GetCurrentProcess().TotalProcessorTime - start).TotalSeconds);
    }

    private sealed class Authorising(Backends backends) : DelegatingHandler
    {
        protected override async Task<HttpResponseMessage> SendAsync(HttpRequestMessage request, CancellationToken token)
        {
            await backends.Client.GetStringAsync($"{backends.Http}/token", token); // is inside
            return await base.SendAsync(request, token);
        }
    }
}
