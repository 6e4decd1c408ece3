using System.Globalization;

namespace Probe;

// Runs one planted case between two lines of input, and prints what it measured itself as JSON.
public static class Planted
{
    private static readonly Dictionary<string, double> Truth = [];

    public static void Run(string kind)
    {
        Action work = kind switch
        {
            "monitor" => Contended.ByMonitor,
            "lock" => Contended.ByLock,
            "crowd" => Contended.ByCrowd,
            "timeouts" => Contended.WithTimeouts,
            "handles" => Contended.OnHandles,
            "deadlock" => Contended.Deadlock,
            "starvation" => () => Pool.Flood(blocking: true),
            "backlog" => () => Pool.Flood(blocking: false),
            "healthy" => Pool.Healthy,
            "exceptions" => Thrown.OfEveryKind,
            "storm" => Thrown.InAStorm,
            "stalls" => EventLoop.Prepare(),
            "yields" => () => Task.Run(YieldOften).Wait(),
            "calls" => Hooked.Prepare(),
            _ => throw new ArgumentException(kind),
        };
        Console.WriteLine("ready");
        Console.ReadLine();
        work();
        lock (Truth)
        {
            Console.WriteLine("{" + string.Join(',', Truth.Select(row =>
                string.Create(CultureInfo.InvariantCulture, $"\"{row.Key}\":{row.Value}"))) + "}");
        }
        Console.ReadLine();
    }

    private static async Task YieldOften()
    {
        for (int round = 0; round < 40_000; round++)
        {
            await YieldOnce();
        }
    }

    private static async Task YieldOnce() => await Task.Yield();

    public static void Add(string name, double amount)
    {
        lock (Truth)
        {
            Truth[name] = Truth.GetValueOrDefault(name) + amount;
        }
    }

    // Adds the seconds that it takes.
    public static void Time(string name, Action work)
    {
        double start = Burn.Now;
        work();
        Add(name, Burn.Now - start);
    }

    public static void SleepUntil(Func<bool> condition)
    {
        while (!condition())
        {
            Thread.Sleep(1);
        }
    }
}
