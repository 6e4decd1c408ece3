using System.Diagnostics;
using System.Net;
using System.Text.Json;
using System.Threading.Channels;
using Npgsql;

namespace Shop;

// Sums by name.
internal static class Truth
{
    private static readonly Dictionary<string, double> Sums = [];

    public static void Add(string name, double amount)
    {
        lock (Sums)
        {
            Sums[name] = Sums.GetValueOrDefault(name) + amount;
        }
    }

    public static string Take()
    {
        lock (Sums)
        {
            string text = JsonSerializer.Serialize(Sums);
            Sums.Clear();
            return text;
        }
    }
}

// Awaits of each kind, timed by the clock around them.
internal sealed class Waits(Func<string[]> urls, string? database)
{
    private static readonly HttpClient Client = new();
    private readonly NpgsqlDataSource? source = database is null ? null : NpgsqlDataSource.Create(database);

    public async Task All()
    {
        await Timed("timer", async () => await Task.Delay(20));
        using var semaphore = new SemaphoreSlim(0);
        using (new Timer(_ => semaphore.Release(), null, 35, Timeout.Infinite))
        {
            await Timed("semaphore", async () => await semaphore.WaitAsync());
        }
        var channel = Channel.CreateUnbounded<int>();
        using (new Timer(_ => channel.Writer.TryWrite(1), null, 25, Timeout.Infinite))
        {
            await Timed("channel", async () => await channel.Reader.ReadAsync());
        }
        await Timed("HTTP", async () => await Client.GetStringAsync(urls()[0] + "/slow"));
        if (source is not null)
        {
            await using NpgsqlCommand command = source.CreateCommand("select pg_sleep(0.06)");
            await Timed("database", async () => await command.ExecuteNonQueryAsync());
        }
    }

    public async Task OverHttp2()
    {
        foreach (string path in (string[])["/task", "/plain"])
        {
            using var request = new HttpRequestMessage(HttpMethod.Get, urls()[1] + path)
            {
                Version = HttpVersion.Version20,
                VersionPolicy = HttpVersionPolicy.RequestVersionExact,
            };
            using HttpResponseMessage response = await Client.SendAsync(request);
            response.EnsureSuccessStatusCode();
        }
    }

    private static async Task Timed(string kind, Func<Task> wait)
    {
        long start = Stopwatch.GetTimestamp();
        await wait();
        Truth.Add(kind, Stopwatch.GetElapsedTime(start).TotalSeconds);
    }
}
