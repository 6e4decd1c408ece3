using Clrscope;

namespace Marked;

public enum Status { Open, Shipped }

public readonly record struct Place(int Row, string Shelf);

public sealed record Customer(string Name);

public sealed class Order(int number, Customer customer)
{
    private readonly long _weight = number * 10L;

    public int Number { get; } = number;
    public Customer Customer { get; } = customer;
    public decimal Total { get; } = number * 1.25m;
    public Status Status { get; } = number % 4 == 0 ? Status.Shipped : Status.Open;
    public int? Discount { get; } = number == 7 ? 5 : null;
    public DateTime Placed { get; } = new DateTime(2020, 1, 2, 3, 4, 5, DateTimeKind.Utc).AddDays(number);
    public TimeSpan Delay { get; } = TimeSpan.FromMinutes(-1500.5);
    public Guid Key { get; } = new(number, 1, 2, new byte[8]);
    public double Ratio { get; } = double.NegativeInfinity;
    public object Boxed { get; } = number;
    public Place Place { get; } = new(number, "top");
    public List<Place> Route { get; } = [new(1, "a"), new(2, "b")];
    public List<int?> Counts { get; } = [1, null];
    public object[] Mixed { get; } = [1.5, "text", customer];
    public Dictionary<string, int> Lines { get; } = new() { ["apple"] = number, ["pear"] = 2 };

    public long Weight() => _weight;
}

// Each entry is what it has read from a snapshot of itself, and what is true.
public static class Reader
{
    private static readonly Customer[] Customers = [new("Ann"), new("Zoë \"😀\"")];
    private static readonly Order[] Orders = [.. Enumerable.Range(0, 200).Select(number => new Order(number, Customers[number % 2]))];

    public static object Run(string path)
    {
        Order real = Orders[7];
        Profiler.TakeSnapshot(path, withValues: true);
        using var heap = HeapSnapshot.Open(path);
        var orders = heap.Objects("Marked.Order");
        dynamic read = orders.Single(order => order.Number == 7);
        Profiler.TakeSnapshot(path + ".plain");
        using var plain = HeapSnapshot.Open(path + ".plain");
        return new Dictionary<string, object?[]>
        {
            ["count"] = [orders.Count, Orders.Length],
            ["sum"] = [orders.Where(order => order.Status == "Open").Sum(order => (decimal)order.Total),
                Orders.Where(order => order.Status == Status.Open).Sum(order => order.Total)],
            ["groups"] = [orders.GroupBy(order => (object)order.Customer).Count(), 2],
            ["name"] = [read.Customer.Name, real.Customer.Name],
            ["private"] = [read.Weight, real.Weight()],
            ["types"] = [new object[] { read.Number, read.Total, read.Placed, read.Delay, read.Key, read.Ratio, read.Boxed, read.Discount }
                .SequenceEqual([real.Number, real.Total, real.Placed, real.Delay, real.Key, real.Ratio, real.Boxed, real.Discount]), true],
            ["enum"] = [new[] { (int)(Status)read.Status, read.Status == Status.Open ? 1 : 0 }, new[] { 0, 1 }],
            ["null"] = [orders.Count(order => order.Discount == null), 199],
            ["struct"] = [read.Place.Shelf + read.Place.Row, "top7"],
            ["list"] = [string.Join(' ', ((IEnumerable<dynamic>)read.Route).Select(place => place.Shelf)) + read.Route[1].Row + read.Route.Count, "a b22"],
            ["nullables"] = [((IEnumerable<dynamic>)read.Counts).ToArray(), real.Counts],
            ["boxes"] = [((IEnumerable<dynamic>)read.Mixed).Take(2).ToArray(), real.Mixed[..2]],
            ["dictionary"] = [read.Lines["apple"] + ((IEnumerable<dynamic>)read.Lines).Sum(pair => (int)pair.Value), 16],
            ["static"] = [heap.Value("Marked.Reader.Orders[7].Customer") == read.Customer, true],
            ["no such type"] = [heap.Objects("Nothing", mayBeAbsent: true).Count, 0],
            ["misspelled type"] = [ErrorOf(() => heap.Objects("Marked.Ordr")).Contains("no object has the type"), true],
            ["no such field"] = [ErrorOf(() => read.Numbr).Contains("The nearest names are Number"), true],
            ["no values"] = [ErrorOf(() => plain.Objects("Order")[0].Customer.Name).Contains("with its values"), true],
            ["no file"] = [ErrorOf(() => HeapSnapshot.Open(path + ".missing")).Contains(".missing"), true],
        };
    }

    private static string ErrorOf(Func<object?> read)
    {
        try
        {
            return $"no error, but {read()}";
        }
        catch (ClrscopeException error)
        {
            return error.Message;
        }
    }
}
