using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;

namespace Probe;

[EventSource(Name = "Probe-Depot")]
public sealed class DepotCounters : EventSource
{
    private readonly PollingCounter shelves;

    public DepotCounters() => shelves = new PollingCounter("shelves", this, () => 42);

    protected override void Dispose(bool disposing)
    {
        shelves.Dispose();
        base.Dispose(disposing);
    }
}

// A steady load for `top`. Each second has 20 steps, each with 1 MB, 5 exceptions, 10 orders and
// one wait for a lock. A line of input makes a second meter.
public static class Vitals
{
    private static readonly object Gate = new();

    public static void Run()
    {
        using var counters = new DepotCounters();
        using var meter = new Meter("Probe.Shop");
        Counter<long> orders = meter.CreateCounter<long>("orders");
        Histogram<double> weights = meter.CreateHistogram<double>("weight", "kg");
        meter.CreateObservableGauge("stock\u001b[2J", () => 17.5);
        Task.Run(() => { }).Wait();
        Burn.Start("steady", () =>
        {
            for (double due = Burn.Now; ; due += 0.05)
            {
                Planted.SleepUntil(() => Burn.Now >= due);
                orders.Add(10, new KeyValuePair<string, object?>("region", "north"));
                weights.Record(8);
                Step();
            }
        });
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            new Meter("Probe.Late").CreateObservableGauge("level", () => 3);
        }
    }

    private static void Step()
    {
        for (int index = 0; index < 1000; index++)
        {
            Allocations.Sink = new byte[976];
        }
        for (int index = 0; index < 5; index++)
        {
            Runtime.CatchFault();
        }
        Thread waiter;
        lock (Gate)
        {
            waiter = Burn.Start("waiter", () => { lock (Gate) { Burn.Sink++; } });
            Burn.For(0.015);
            Thread.Sleep(5);
        }
        waiter.Join();
    }
}
