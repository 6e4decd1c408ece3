using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// A loop that wakes by the clock, and prints the CPU seconds of its three parts.
public static unsafe class FixedRate
{
    private const int Monotonic = 1, Absolute = 1;

    [DllImport("libc")] private static extern int clock_nanosleep(int clock, int flags, long* time, long* left);

    // It works for about 60% of the time.
    public static void Run(int hertz, double seconds)
    {
        Action<long>[] parts = [First, Second, Third];
        double[] spent = new double[parts.Length];
        double before = Native.ThreadCpuSeconds();
        Burn.Sink += Burn.Spin(20_000_000);
        long rounds = (long)(20_000_000 / (Native.ThreadCpuSeconds() - before) * 0.2 / hertz);

        long* time = stackalloc long[2];
        // A millisecond before a tick, so that every run meets the ticks in the same way.
        long start = ((long)(Burn.Now * 50) + 2) * 20_000_000 - 1_000_000;
        for (long cycle = 0; cycle < seconds * hertz; cycle++)
        {
            (time[0], time[1]) = Math.DivRem(start + cycle * 1_000_000_000 / hertz, 1_000_000_000);
            _ = clock_nanosleep(Monotonic, Absolute, time, null);
            for (int part = 0; part < parts.Length; part++)
            {
                before = Native.ThreadCpuSeconds();
                parts[part](rounds);
                spent[part] += Native.ThreadCpuSeconds() - before;
            }
        }
        Console.WriteLine(JsonSerializer.Serialize(
            parts.Zip(spent).ToDictionary(part => $"Probe.FixedRate.{part.First.Method.Name}", part => part.Second)));
    }

    [MethodImpl(NoInlining)] private static void First(long rounds) => Burn.Sink += Burn.Spin(rounds);
    [MethodImpl(NoInlining)] private static void Second(long rounds) => Burn.Sink += Burn.Spin(rounds);
    [MethodImpl(NoInlining)] private static void Third(long rounds) => Burn.Sink += Burn.Spin(rounds);
}
