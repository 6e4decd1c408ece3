// A small service with several planted faults, each marked below. It runs for the given seconds, or
// until its input ends.
using System.Collections.Concurrent;
using System.Globalization;
using System.Text.Json;

namespace Warehouse;

public record Line(string Article, string Quantity);

public record Order(int Id, string Customer, List<Line> Lines);

public record Shipment(Order Order, byte[] Label);

public class Stock
{
    private readonly object gate = new();
    private readonly Dictionary<string, int> counts =
        Enumerable.Range(0, 3000).ToDictionary(number => $"article-{number}", _ => 1_000_000);

    public void Take(string article, int quantity)
    {
        lock (gate)
        {
            counts[article] -= quantity;
        }
    }

    // Fault: it waits for a slow disk while it holds the lock.
    public void Save()
    {
        lock (gate)
        {
            _ = JsonSerializer.SerializeToUtf8Bytes(counts.OrderBy(row => row.Key).ToList());
            Thread.Sleep(160);
        }
    }
}

public class Dispatcher(Stock stock)
{
    // Fault: nothing ever leaves it.
    private static readonly ConcurrentDictionary<int, Shipment> History = new();

    public void Handle(string request)
    {
        Order order = JsonSerializer.Deserialize<Order>(request)!;
        foreach (Line line in order.Lines)
        {
            stock.Take(line.Article, QuantityOf(line));
        }
        History[order.Id] = new Shipment(order, PrintLabel(order));
    }

    // Fault: an exception for an ordinary case.
    private static int QuantityOf(Line line)
    {
        try
        {
            return int.Parse(line.Quantity, CultureInfo.InvariantCulture);
        }
        catch (FormatException)
        {
            return 1;
        }
    }

    // Fault: each step copies the whole text.
    private static byte[] PrintLabel(Order order)
    {
        string text = order.Customer;
        for (int row = 0; row < 120; row++)
        {
            text += $"|{order.Id * 31 % (row + 1):x6}{order.Lines[row % order.Lines.Count].Article}";
        }
        return System.Text.Encoding.UTF8.GetBytes(text);
    }
}

public static class Program
{
    private static int lastOrder;

    public static void Main(string[] args)
    {
        var stock = new Stock();
        var dispatcher = new Dispatcher(stock);
        foreach (string name in new[] { "packer-1", "packer-2" })
        {
            Repeat(name, 2, () => Enumerable.Range(0, 4).Select(_ => NextRequest()).ToList().ForEach(dispatcher.Handle));
        }
        Repeat("display", 20, () => stock.Take("article-0", 0));
        Repeat("saver", 700, stock.Save);
        Console.WriteLine("ready");
        if (args.Length > 0)
        {
            Thread.Sleep(TimeSpan.FromSeconds(double.Parse(args[0], CultureInfo.InvariantCulture)));
        }
        else
        {
            Console.In.ReadToEnd();
        }
    }

    private static string NextRequest()
    {
        int id = Interlocked.Increment(ref lastOrder);
        List<Line> lines = [.. Enumerable.Range(id, 12).Select(number =>
            new Line($"article-{number * 7 % 3000}", number % 40 == 0 ? "a few" : $"{number % 5}"))];
        return JsonSerializer.Serialize(new Order(id, $"customer-{id % 100}", lines));
    }

    private static void Repeat(string name, int restMilliseconds, Action work)
    {
        void Loop()
        {
            while (true)
            {
                work();
                Thread.Sleep(restMilliseconds);
            }
        }
        new Thread(Loop) { Name = name, IsBackground = true }.Start();
    }
}
