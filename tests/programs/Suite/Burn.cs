using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Suite;

// Takes a known CPU time, however busy the machine is.
public static class Burn
{
    public static double Scale { get; } = double.Parse(Environment.GetEnvironmentVariable("BURN_SCALE") ?? "1");

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Cpu(int milliseconds)
    {
        long sum = 1;
        for (long end = ThreadTime() + (long)(milliseconds * Scale * 1e6); ThreadTime() < end;)
        {
            for (int step = 0; step < 20_000; step++)
            {
                sum = sum * 31 + step;
            }
        }
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Bytes(int megabytes)
    {
        for (int count = 0; count < megabytes * Scale * 1000; count++)
        {
            Last = new byte[976];
        }
    }

    public static object? Last { get; private set; }

    private static long ThreadTime()
    {
        const int ThreadClock = 3;
        _ = clock_gettime(ThreadClock, out Time time);
        return time.Seconds * 1_000_000_000 + time.Nanoseconds;
    }

    [DllImport("libc")]
    private static extern int clock_gettime(int clock, out Time time);

    private readonly record struct Time(long Seconds, long Nanoseconds);
}
