using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

internal static class Burn
{
    private const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    public static int Steps { get; set; } = 400_000;
    public static byte[]? Kept { get; private set; }

    [MethodImpl(Apart)] public static void Task() => Truth.Add("Task", Spin(1));
    [MethodImpl(Apart)] public static void Value() => Truth.Add("Value", Spin(1));
    [MethodImpl(Apart)] public static void Pooled() => Truth.Add("Pooled", Spin(1));
    [MethodImpl(Apart)] public static void All() => Truth.Add("All", Spin(1));
    [MethodImpl(Apart)] public static void Run() => Truth.Add("Run", Spin(1));
    [MethodImpl(Apart)] public static void RunAsync() => Truth.Add("RunAsync", Spin(1));
    [MethodImpl(Apart)] public static void Stream() => Truth.Add("Stream", Spin(1));
    [MethodImpl(Apart)] public static void Item() => Truth.Add("Item", Spin(1));
    [MethodImpl(Apart)] public static void Forgotten() => Truth.Add("Forgotten", Spin(1));
    [MethodImpl(Apart)] public static void Usual() => Truth.Add("Usual", Spin(1));
    [MethodImpl(Apart)] public static void Plain() => Truth.Add("Plain", Spin(1));
    [MethodImpl(Apart)] public static void Job() => Truth.Add("Job", Spin(1));
    [MethodImpl(Apart)] public static void Span(int times) => Truth.Add("Span", Spin(times));
    [MethodImpl(Apart)] public static void Spike(int times) => Truth.Add("Spike", Spin(times));

    [MethodImpl(Apart)]
    public static void Allocate()
    {
        for (int count = 0; count < 1000; count++)
        {
            Kept = new byte[1000];
        }
    }

    [MethodImpl(Apart)]
    public static void Lock(object gate)
    {
        lock (gate)
        {
            Thread.Sleep(5);
        }
    }

    [MethodImpl(Apart)]
    public static void Throw()
    {
        try
        {
            throw new InvalidOperationException("planted");
        }
        catch (InvalidOperationException)
        {
            Truth.Add("Throw", 1);
        }
    }

    // Returns the CPU time that it took.
    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    private static double Spin(int times)
    {
        double start = ThreadSeconds();
        ulong state = 1;
        for (long step = 0; step < (long)Steps * times; step++)
        {
            state = (state ^ (state >> 7)) * 0x9E3779B97F4A7C15;
        }
        return state == 0 ? 0 : ThreadSeconds() - start;
    }

    private static unsafe double ThreadSeconds()
    {
        const int ThreadClock = 3;
        long* time = stackalloc long[2];
        return clock_gettime(ThreadClock, time) == 0 ? time[0] + time[1] / 1e9 : 0;
    }

    [DllImport("libc")]
    private static extern unsafe int clock_gettime(int clock, long* time);
}
