using System.Runtime.CompilerServices;
using System.Text.Json;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

public sealed class Parcel
{
    public long Weight { get; set; }
    public long Height { get; set; }
}

public sealed class Crate<T>
{
    public T? Content { get; set; }
}

public record struct Point(int X, int Y);

// Each of these methods allocates one type, and the runtime's own counter tells how much.
public static class Allocations
{
    public static object? Sink { get; set; }

    private static readonly (string Name, Action Allocate)[] Sites =
        [("Small", Small), ("Medium", Medium), ("Text", Text), ("Large", Large)];

    // Prints the bytes of each method. Each gets at least `megabytes`.
    public static void Run(string pattern, int megabytes)
    {
        // Calls in one round, which gives each method 200 kB or more. Its small objects repeat every
        // 4,096 bytes, in step with the runtime's buffers.
        int[] calls = [6400, 200, 1600, 1];
        int[] plan = [.. Enumerable.Range(0, 200).SelectMany(step =>
            Enumerable.Range(0, Sites.Length).SelectMany(site =>
                Enumerable.Repeat(site, calls[site] / 200 + (step < calls[site] % 200 ? 1 : 0))))];
        var random = new Random(7);
        long[] bytes = new long[Sites.Length];
        for (int round = 0; round < megabytes * 5; round++)
        {
            if (pattern == "random" && round % 16 == 0)
            {
                random.Shuffle(plan);
            }
            Follow(plan, bytes);
        }
        Console.WriteLine(JsonSerializer.Serialize(
            Enumerable.Range(0, Sites.Length).ToDictionary(site => Sites[site].Name, site => bytes[site])));
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Follow(int[] plan, long[] bytes)
    {
        long last = GC.GetAllocatedBytesForCurrentThread();
        foreach (int site in plan)
        {
            Sites[site].Allocate();
            long now = GC.GetAllocatedBytesForCurrentThread();
            bytes[site] += now - last;
            last = now;
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Small() => Sink = new Parcel();

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Medium() => Sink = new int[250];

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Text() => Sink = new string('x', 116);

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Large() => Sink = new byte[200_000];

    // Small objects between arrays, which take nearly all of the runtime's ticks. Prints the bytes of
    // the small ones.
    public static void Lopsided(int megabytes)
    {
        long bytes = 0;
        for (int round = 0; round < megabytes * 1000; round++)
        {
            Sink = new byte[30_000];
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int count = 0; count < 30; count++)
            {
                Small();
            }
            bytes += GC.GetAllocatedBytesForCurrentThread() - before;
        }
        Console.WriteLine($"{{\"Small\":{bytes}}}");
    }

    // Exactly `count` of each, on each of three threads at once.
    public static void Shapes(int count)
    {
        Thread[] threads = [.. Enumerable.Range(0, 3).Select(_ => Burn.Start("shapes", () =>
        {
            for (int index = 0; index < count; index++)
            {
                Shape(index);
            }
        }))];
        Array.ForEach(threads, thread => thread.Join());
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Shape(int index)
    {
        Sink = new Point(index, index);
        Sink = new Crate<string>();
        Sink = new Crate<Dictionary<int, Parcel>>[1];
        Sink = new Parcel[1][,];
    }

    // For each line of input, this many bytes of objects of one size. Prints the process's CPU time.
    public static void Loop(int size, int megabytes)
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            double start = Native.ProcessCpuSeconds();
            Fill(size, megabytes * 1_000_000L / size);
            Console.WriteLine(Native.ProcessCpuSeconds() - start);
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Fill(int size, long count)
    {
        for (; count > 0; count--)
        {
            Sink = size == 24 ? new object() : new byte[size - 24];
        }
    }
}
