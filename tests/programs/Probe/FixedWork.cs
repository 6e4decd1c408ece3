using System.Diagnostics;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// For each line of input: the same work, 30 calls deep. Prints in seconds the process's CPU time,
// the time that the work was interrupted, and the CPU time of the other threads.
public static class FixedWork
{
    // A step takes a fifth of a microsecond. Longer gaps than the upper bound are other processes.
    private static readonly long ShortestGap = Stopwatch.Frequency / 1_000_000;
    private static readonly long LongestGap = Stopwatch.Frequency / 5_000;

    public static void Run(int sleepers, int steps)
    {
        Shares.StartSleepers(sleepers);
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line.StartsWith("signals ", StringComparison.Ordinal))
            {
                Console.WriteLine(Native.native_take_empty_signals(int.Parse(line[8..])) != 0 ? "ok" : "failed");
                continue;
            }
            double thread = Native.ThreadCpuSeconds();
            double process = Native.ProcessCpuSeconds();
            double interrupted = Descend(30, steps) / (double)Stopwatch.Frequency;
            process = Native.ProcessCpuSeconds() - process;
            thread = Native.ThreadCpuSeconds() - thread;
            Console.WriteLine($"[{process}, {interrupted}, {process - thread}]");
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Descend(int depth, int steps) => Math.Abs(depth == 0 ? Step(steps) : Descend(depth - 1, steps));

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Step(int steps)
    {
        long interrupted = 0;
        for (long last = Stopwatch.GetTimestamp(); steps > 0; steps--)
        {
            Burn.Sink += Burn.Spin(200);
            long gap = Stopwatch.GetTimestamp() - last;
            interrupted += gap > ShortestGap && gap < LongestGap ? gap : 0;
            last += gap;
        }
        return interrupted;
    }
}
