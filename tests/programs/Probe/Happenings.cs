using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Probe;

[EventSource(Name = "Probe-Shop")]
public sealed class ShopEvents : EventSource
{
    [Event(1, Level = EventLevel.Informational)]
    public void Ordered(string item, int count) => WriteEvent(1, item, count);

    [Event(2, Level = EventLevel.Verbose)]
    public void Browsed(long page) => WriteEvent(2, page);
}

public sealed class PlantedException : Exception;

// A known number of things that the runtime announces, between two lines of input.
public static class Happenings
{
    public static void Run()
    {
        using var events = new ShopEvents();
        Console.WriteLine("ready");
        Console.ReadLine();
        for (int index = 0; index < 7; index++)
        {
            ThrowAndCatch();
            events.Ordered("tea\u001b[2J", index);
            events.Browsed(index);
        }
        Burn.Start("announced", Optimised).Join();
        Unloading.WithPlugin(fromMemory: false, work => work(1));
        Unloading.WithDynamicMethod("Announced", work => work(1));
        Unloading.Collect();
        // By CPU time, so that on a busy machine the background compiler too has had its turn.
        for (double end = Native.ThreadCpuSeconds() + 1; Native.ThreadCpuSeconds() < end;)
        {
            for (int call = 0; call < 10_000; call++)
            {
                Hot();
            }
        }
        Console.WriteLine("done");
        Console.ReadLine();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Hot() => Burn.Sink++;

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static void Optimised() => Allocations.Sink = new Crate<Point>();

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void ThrowAndCatch()
    {
        try
        {
            throw new PlantedException();
        }
        catch (PlantedException)
        {
            Burn.Sink++;
        }
    }
}
