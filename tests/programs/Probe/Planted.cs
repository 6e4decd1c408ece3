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
            "messages" => MessageLoop.Prepare(),
            "yields" => () => Task.Run(YieldOften).Wait(),
            "left-behind" => LeaveBehind,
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

    // On one CPU: a thread works, then waits for the CPU for a second, and then sleeps to the end.
    private static void LeaveBehind()
    {
        using var worked = new ManualResetEvent(false);
        bool isOver = false;
        Burn.Start("left-behind", () =>
        {
            Burn.Repeat(0.1, static () => Burn.Sink += Burn.Spin(10_000));
            worked.Set();
            int priority = 0;
            _ = Native.sched_setscheduler(0, Native.IdlePolicy, ref priority);
            while (!Volatile.Read(ref isOver))
            {
                Thread.Yield();
            }
            Thread.Sleep(Timeout.Infinite);
        });
        worked.WaitOne();
        Burn.Repeat(1, static () => Burn.Sink += Burn.Spin(10_000));
        Volatile.Write(ref isOver, true);
        Thread.Sleep(2000);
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
