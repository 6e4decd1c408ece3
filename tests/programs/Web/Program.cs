// A small JSON service. It prints its address, and for each line of input how many requests it has
// served and how many bytes it has allocated. It stops when its input closes. --cached=N gives it
// a heap of that many products, and --leaks=true plants leaks.
using System.Text.RegularExpressions;

var builder = WebApplication.CreateBuilder(args);
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
builder.Services.AddScoped<Catalog>();
builder.Services.AddTransient<Session>();
var app = builder.Build();
if (builder.Configuration.GetValue<bool>("leaks"))
{
    Leaks.Plant(app.Services);
}
Dictionary<int, Product> cache = Enumerable.Range(0, builder.Configuration.GetValue<int>("cached"))
    .ToDictionary(id => id, id => new Product(id, $"product number {id}", id, [$"tag {id % 100}"]));
app.MapGet("/products/{count:int}", async (int count, Catalog catalog) => await catalog.Search(count));
await app.StartAsync();
Console.WriteLine(app.Urls.First());
while (Console.ReadLine() is not null)
{
    Console.WriteLine($"[{Catalog.Served}, {GC.GetTotalAllocatedBytes()}]");
}
await app.StopAsync();
GC.KeepAlive(cache);

internal sealed record Product(int Id, string Name, decimal Price, string[] Tags);

internal sealed class Catalog
{
    private static readonly Regex Vowels = new("[aeiou]+", RegexOptions.Compiled);
    private static long served;
    private int searches;

    public static long Served => Interlocked.Read(ref served);

    public async Task<List<Product>> Search(int count)
    {
        await Task.Yield();
        searches++;
        Interlocked.Increment(ref served);
        return [.. Enumerable.Range(searches, count)
            .Select(id => new Product(id, Vowels.Replace($"product number {id}", "_"), id * 1.5m, ["a", "b"]))
            .OrderByDescending(product => product.Name)];
    }
}
