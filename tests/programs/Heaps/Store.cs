using System.Reflection;
using System.Reflection.Emit;

namespace Shop;

public enum Status : byte { New, Paid, Packed, Shipped }

public record struct Place(short Row, float Height, string Label);

public sealed record Customer(string Name);

public abstract class Entity
{
    private readonly long id;

    protected Entity(long id) => this.id = id;

    public long Id => id;
}

public sealed class Order(int id) : Entity(id)
{
    public Status Status { get; } = (Status)(id % 4);
    public decimal Total { get; } = -12.50m * id;
    public DateTime Placed { get; } = new DateTime(2024, 2, 29, 13, 5, 9, DateTimeKind.Utc).AddDays(id);
    public TimeSpan Wait { get; } = new(1, 2, 3, 4, 500);
    public Guid Key { get; } = new("01234567-89ab-cdef-0123-456789abcdef");
    public Place Place { get; } = new((short)-id, 0.1f, "shelf");
    public int? Discount { get; } = id % 2 == 1 ? id : null;
    public char Mark { get; } = 'é';
    public ulong Serial { get; } = ulong.MaxValue;
    public Customer Customer { get; } = Store.Customers[id % 10];
    public byte[] Payload { get; } = new byte[1000 + id];
}

public sealed class Link(Link? next)
{
    public Link? Next { get; } = next;
}

public sealed class Visit(int number)
{
    public byte[] Trace { get; } = new byte[100 + number % 2];
}

public sealed class Basket : List<int>;

// Objects with values and sizes to check.
public static class Store
{
    public static readonly Customer[] Customers = [.. Enumerable.Range(0, 10).Select(id => new Customer($"customer {id}"))];
    private static readonly Dictionary<int, Order> Orders = [];
    private static readonly List<Visit> Visits = [];
    private static readonly List<Visit> Archive = [];
    private static object[] samples = [];
    private static Link? chain;

    public static void Fill()
    {
        for (int id = 0; id < 1000; id++)
        {
            Orders[id] = new Order(id);
        }
        for (int count = 0; count < 50_000; count++)
        {
            chain = new Link(chain);
        }
        var holed = new Dictionary<string, Status> { ["a"] = Status.Paid, ["gone"] = Status.New, ["c"] = Status.Shipped };
        holed.Remove("gone");
        var ring = new Queue<ushort>([1, 2, 3, 4]);
        ring.Dequeue();
        ring.Enqueue(5);
        samples =
        [
            holed, ring, new List<Place> { new(1, 1.5f, "one"), new(2, 2.5f, "two") }, new Basket { 7, 8, 9 },
            new HashSet<sbyte> { -1, 1 }, new Customer[,] { { Customers[0] }, { Customers[1] } }, new Place(3, 3.5f, "boxed"),
            string.Concat("hunter2-", Environment.ProcessId), string.Concat("\u001b[2J\0😀 '); DROP\n", 1), OddlyNamed(),
            string.Concat("</script><img src=x onerror=document.title='run'>\u202e", 2),
        ];
    }

    public static void Grow(int count)
    {
        for (int number = 0; number < count; number++)
        {
            Visits.Add(new Visit(number));
        }
        GC.KeepAlive(samples);
    }

    // The same visits, by another path.
    public static void HandOver()
    {
        Archive.AddRange(Visits);
        Visits.Clear();
    }

    private static object OddlyNamed()
    {
        TypeBuilder type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Odd"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Odd").DefineType("Odd\u001b[2J<script>'\"", TypeAttributes.Public);
        type.DefineField("odd\nfield", typeof(int), FieldAttributes.Public);
        return Activator.CreateInstance(type.CreateType())!;
    }
}
