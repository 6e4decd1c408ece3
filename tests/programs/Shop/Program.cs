// A service whose endpoints reach one helper through different kinds of await. Each ends in a method
// of Burn that no other calls, so a sample's leaf tells what its chain and its endpoint must be.
// It prints its address, and for each line of input what it has measured since the last.
//   --steps=N        the cost of one burn
//   --quiet=true     no logger, and so no Activity
//   --compact=true   compacting collections all the time
//   --compile=true   a slow compilation nearly all the time
//   --count=true     it prints the number of requests instead
//   --database=TEXT  a connection string of PostgreSQL
using System.Diagnostics;
using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Shop;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.SetMinimumLevel(LogLevel.Critical);
if (builder.Configuration.GetValue<bool>("quiet"))
{
    builder.Logging.ClearProviders();
}
builder.WebHost.ConfigureKestrel(server =>
{
    server.Listen(IPAddress.Loopback, 0);
    server.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http2);
});
var app = builder.Build();
Burn.Steps = builder.Configuration.GetValue("steps", Burn.Steps);
var waits = new Waits(() => [.. app.Urls], builder.Configuration["database"]);

long served = 0;
bool counts = builder.Configuration.GetValue<bool>("count");
app.Use((context, next) =>
{
    Interlocked.Increment(ref served);
    return next(context);
});
app.MapGet("/task", Chains.ByTask);
app.MapGet("/value/{id}", Chains.ByValueTask);
app.MapGet("/all", Chains.ByWhenAll);
app.MapGet("/run", Chains.ByRun);
app.MapGet("/stream", Chains.ByIterator);
app.MapGet("/forget", Chains.Forgetting);
app.MapPost("/span", Chains.InOwnSpan);
app.MapGet("/spiky/{id}", Chains.Spiky);
app.MapGet("/allocate", Chains.Allocating);
app.MapGet("/lock", Chains.Locking);
app.MapGet("/throw", Chains.Throwing);
app.MapGet("/plain", () => Burn.Plain());
app.MapGet("/empty", () => { });
app.MapGet("/slow", () => Task.Delay(30));
app.MapGet("/waits", waits.All);
app.MapGet("/relay", waits.OverHttp2);
await app.StartAsync();
Console.WriteLine(app.Urls.First());
if (builder.Configuration.GetValue<bool>("compact"))
{
    new Thread(Compact) { IsBackground = true }.Start();
}
if (builder.Configuration.GetValue<bool>("compile"))
{
    new Thread(Compiler.Run) { IsBackground = true }.Start();
}
while (Console.ReadLine() is { } line)
{
    if (line == "job")
    {
        using Activity job = new Activity("Nightly job").Start();
        await Task.WhenAll(Enumerable.Range(0, 200).Select(_ => Helper.Work(Burn.Job)));
    }
    Console.WriteLine(counts ? $"[{Interlocked.Read(ref served)}]" : Truth.Take());
}
await app.StopAsync();

static void Compact()
{
    for (int round = 0; ; round++)
    {
        long start = Stopwatch.GetTimestamp();
        GC.Collect(2, round % 50 == 0 ? GCCollectionMode.Aggressive : GCCollectionMode.Forced, blocking: true, compacting: true);
        Thread.Sleep(Stopwatch.GetElapsedTime(start) + TimeSpan.FromMilliseconds(1));
    }
}
