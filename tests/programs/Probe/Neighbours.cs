using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Native libraries that make life hard for a sampler.
public static class Neighbours
{
    private const string Library = "neighbours";

    [DllImport(Library)] public static extern int work_and_read_signals();
    [DllImport(Library)] private static extern void take_sampling_signal(int ignores);
    [DllImport(Library)] private static extern int count_foreign_signals();
    [DllImport(Library)] private static extern void work_near_end_of_stack(long size, long spare, int startsHigh);

    // Prints how many signals of others the library got after the first half second.
    public static void TakeSignal(bool ignores)
    {
        Before();
        take_sampling_signal(ignores ? 1 : 0);
        Burn.For(0.3);
        int early = count_foreign_signals();
        After();
        Console.WriteLine(count_foreign_signals() - early);
    }

    public static void SmallStack(long size, long spare, bool startsHigh) =>
        work_near_end_of_stack(size, spare, startsHigh ? 1 : 0);

    [MethodImpl(NoInlining)]
    private static void Before() => Burn.For(0.3);

    // With faults, which the runtime handles on a stack that has no room for a sample.
    [MethodImpl(NoInlining)]
    private static void After()
    {
        Runtime.Fault(0.3);
        Burn.For(0.5);
        Burn.Sink++;
    }
}
