// A service that waits for databases, other services and files. Calls.cs makes known operations, and Faults.cs
// has one fault for each endpoint. It prints its address, and for each line of input what it has measured
// since the last.
//   --postgres=TEXT --mariadb=TEXT --redis=TEXT  connection strings
//   --folder=PATH    for its files, and for SQLite
//   --partner=URLS   what a second process with --is-partner=true has printed
//   --mended=true    without the faults
//   --quiet=true     no logger, and so no Activity
//   --traced=true    it counts the Activities of all sources, as OpenTelemetry would export them
using System.Diagnostics;
using Lending;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.ClearProviders().AddProvider(new DiscardingLogger()).AddFilter("Microsoft", LogLevel.Warning);
if (builder.Configuration.GetValue<bool>("quiet"))
{
    builder.Logging.ClearProviders();
}
if (builder.Configuration.GetValue<bool>("is-partner"))
{
    await Partner.Run(builder);
    return;
}
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
var backends = new Backends(builder.Configuration);
var calls = new Calls(backends);
var faults = new Faults(backends, app.Logger, builder.Configuration.GetValue<bool>("mended"));
if (builder.Configuration.GetValue<bool>("traced"))
{
    ActivitySource.AddActivityListener(new ActivityListener
    {
        ShouldListenTo = source => source.Name is "Npgsql" or "MySqlConnector" or "System.Net.Http",
        Sample = (ref ActivityCreationOptions<ActivityContext> _) => ActivitySamplingResult.AllData,
        ActivityStopped = activity => Clock.Add($"span {activity.Source.Name} {activity.OperationName}", 1),
    });
}

app.MapGet("/sql/{database}", calls.Statements);
app.MapGet("/entities/{database}", calls.Entities);
app.MapGet("/sqlserver/{blocks}", calls.SqlServer);
app.MapGet("/sleep/{database}", calls.Sleep);
app.MapGet("/http", calls.Http);
app.MapGet("/tls", calls.Tls);
app.MapGet("/nested", calls.Nested);
app.MapGet("/headers", calls.Headers);
app.MapGet("/grpc", calls.Grpc);
app.MapGet("/redis", calls.Redis);
app.MapGet("/files", calls.Files);
app.MapGet("/parts", calls.Parts);
app.MapGet("/hang", calls.Hang);
app.MapGet("/repeat/{what}/{times}", calls.Repeat);
app.MapGet("/loans/{database}", faults.Loans);
app.MapGet("/search/{database}", faults.Search);
app.MapGet("/stock/{database}", faults.Stock);
app.MapGet("/keep/{database}", faults.Keep);
app.MapGet("/desk/{reader:int}", faults.Desk);
app.MapGet("/desk/blocking/{reader}", (int reader) => faults.Desk(reader).Result);
app.MapGet("/desk/open", faults.OpenDesks);
app.MapGet("/member", faults.Member);
app.MapGet("/rules", faults.Rules);
app.MapGet("/notices", faults.Notices);
app.MapGet("/quote", faults.Quote);
app.MapGet("/fee", faults.Fee);
app.MapGet("/shipping", faults.Shipping);
app.MapGet("/audit", faults.Audit);
app.MapGet("/burst", faults.Burst);
await app.StartAsync();
Console.WriteLine(app.Urls.First());
while (Console.ReadLine() is not null)
{
    Console.WriteLine(Clock.Take());
}
