using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Probe;

public static unsafe class Native
{
    public const string Library = "probe_first";
    public const int IdlePolicy = 5;

    [DllImport(Library)] public static extern ulong native_spin(ulong rounds);
    [DllImport(Library)] public static extern ulong native_call_back(delegate* unmanaged<ulong, ulong> callback, ulong rounds);
    [DllImport(Library)] public static extern void native_spin_on_own_thread(ulong rounds);
    [DllImport(Library)] public static extern void native_call_back_on_own_thread(delegate* unmanaged<void> callback, ulong rounds);
    [DllImport(Library)] public static extern int native_count_disturbed_calls(int rounds);
    [DllImport(Library)] public static extern int native_take_empty_signals(int rate);
    [DllImport(Library)] public static extern long native_wait_in_leaf(long seconds);
    [DllImport(Library)] public static extern long native_leak(long size);
    [DllImport("libc")] public static extern void* memset(void* start, int value, nuint size);
    [DllImport("libc")] public static extern int sched_setscheduler(int thread, int policy, ref int priority);
    [DllImport("libc")] private static extern int clock_gettime(int clock, long* time);

    public static double ThreadCpuSeconds() => Clock(3);

    public static double ProcessCpuSeconds() => Clock(2);

    private static double Clock(int clock)
    {
        long* time = stackalloc long[2];
        _ = clock_gettime(clock, time);
        return time[0] + time[1] / 1e9;
    }
}

public static class Burn
{
    public static long Sink { get; set; }

    // A loop without calls or a frame.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static long Spin(long rounds)
    {
        long value = 1;
        for (long round = 0; round < rounds; round++)
        {
            value = value * 31 + round;
        }
        return value;
    }

    // Seconds of this thread's CPU time.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void For(double seconds) => Repeat(seconds, static () => Sink += Spin(200_000));

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Repeat(double seconds, Action step)
    {
        for (double end = Native.ThreadCpuSeconds() + seconds; Native.ThreadCpuSeconds() < end;)
        {
            step();
        }
    }

    public static Thread Start(string? name, Action work)
    {
        var thread = new Thread(() => work()) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    public static double Now => Stopwatch.GetTimestamp() / (double)Stopwatch.Frequency;
}
