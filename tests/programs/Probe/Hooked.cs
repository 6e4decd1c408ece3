using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Methods of every shape that hooks must count, each called a known number of times.
public static class Counted
{
    private static readonly long[] Cells = new long[4];

    public struct Pair(long first)
    {
        public readonly Pair Doubled() => new(first * 2);
        public readonly long First => first;
    }

    public sealed class Box<T>(T item)
    {
        public T Take() => item;
    }

    public static long Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
    [MethodImpl(AggressiveInlining)] public static long Inlined(long value) => value + 1;
    [MethodImpl(AggressiveOptimization)] public static bool IsEven(int n) => n == 0 || IsOdd(n - 1);
    [MethodImpl(AggressiveOptimization)] public static bool IsOdd(int n) => n != 0 && IsEven(n - 1);
    public static T Generic<T>(T value) => value;
    public static ref long Cell(int index) => ref Cells[index];
    [MethodImpl(Synchronized)] public static void Synchronised() => Cells[0]++;
    public static void Slow() => Thread.Sleep(20);

    public static void Outer()
    {
        Thread.Sleep(30);
        Slow();
    }

    public static int Fails(int depth) => depth == 0 ? throw new PlantedException() : Fails(depth - 1) + 1;

    public static int Guarded(int kind)
    {
        Span<int> cells = stackalloc int[kind + 1];
        try
        {
            switch (kind)
            {
                case 0: return Fails(3);
                case 1: return cells.Length;
                case 2: break;
                default: return -1;
            }
        }
        catch (PlantedException) when (kind == 0)
        {
            return 10;
        }
        finally
        {
            Cells[1]++;
        }
        return 100;
    }

    public interface IStep
    {
        Task<int> Run<T>();
    }

    public sealed class Step : IStep, IEquatable<Step>
    {
        public static long operator +(Step left, Step right) => left == right ? 1 : 2;
        public static explicit operator long(Step step) => step is null ? 0 : 3;

        async Task<int> IStep.Run<T>() => await Task.FromResult(4);
        bool IEquatable<Step>.Equals(Step? other) => other is not null;
    }

    public static async Task<int> Later()
    {
        await Task.Yield();
        return 1;
    }
}

public static class Hooked
{
    // Before the recording, callers are optimised, with copies of their callees inlined.
    public static Action Prepare()
    {
        long expected = Work();
        for (double end = Burn.Now + 0.4; Burn.Now < end;)
        {
            Burn.Sink += CallsInlined(100) + CallsFramework(1);
        }
        return () =>
        {
            long[] results = new long[3];
            Enumerable.Range(0, 3).Select(index => Burn.Start("caller", () => results[index] = Work())).ToList()
                .ForEach(thread => thread.Join());
            Planted.Add("right", results.Count(result => result == expected));
            Planted.Add("tail", TailCalls.Load()(1_000_000));
            Planted.Add("framework", CallsFramework(1234));
            for (int round = 0; round < 10; round++)
            {
                Planted.Time("Outer", Counted.Outer);
            }
        };
    }

    // For each line of input, prints the nanoseconds that a call takes.
    public static void Loop(int calls)
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            double start = Native.ThreadCpuSeconds();
            for (int round = 0; round < calls / 1000; round++)
            {
                Burn.Sink += CallsInlined(1000);
            }
            Console.WriteLine((Native.ThreadCpuSeconds() - start) * 1e9 / calls);
        }
    }

    public static long Work()
    {
        long sum = Counted.Fibonacci(20) + CallsInlined(100_000) + (Counted.IsEven(999) ? 1 : 2);
        sum += Counted.Generic(1) + Counted.Generic("ab").Length + Counted.Generic(new Counted.Pair(3)).Doubled().First;
        sum += new Counted.Box<string>("abc").Take().Length + new Counted.Box<long>(4).Take();
        Counted.Cell(2) = 5;
        Counted.Synchronised();
        var step = new Counted.Step();
        sum += step + step + (long)step + ((Counted.IStep)step).Run<int>().Result + (((IEquatable<Counted.Step>)step).Equals(step) ? 1 : 0);
        return sum + Enumerable.Range(0, 4).Sum(Counted.Guarded) + Counted.Later().Result + Counted.Cell(2);
    }

    [MethodImpl(NoInlining)]
    private static long CallsInlined(int times)
    {
        long value = 0;
        for (int round = 0; round < times; round++)
        {
            value = Counted.Inlined(value);
        }
        return value;
    }

    // Precompiled code, and a generic type of it.
    [MethodImpl(NoInlining)]
    private static long CallsFramework(int times)
    {
        var queue = new PriorityQueue<int, int>();
        for (int round = 0; round < times; round++)
        {
            queue.Enqueue(new Version(1, round).CompareTo(null), round);
        }
        return queue.Count;
    }
}
