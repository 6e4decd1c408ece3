using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Three releases of one program, each with a known CPU time in each method: "old"; "slower", in
// which Parse takes twice as long; and "called", in which Divide has only moved out of Price. What that
// call costs depends on branch prediction and differs between processes, so the others do not make it.
public static unsafe class Versions
{
    private static long Divisor { get; set; } = 3;

    public static void Run(string version)
    {
        Burn.Repeat(version == "slower" ? 1.0 : 0.5, static () => Burn.Sink = Parse());
        Burn.Repeat(0.5, static () => Burn.Sink = Render());
        Burn.Repeat(0.5, () => Burn.Sink = Price(version == "called" ? &Divide : null));
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Parse()
    {
        long value = 1;
        for (int round = 0; round < 400_000; round++)
        {
            value = value * 31 + round;
        }
        return value;
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Render() => Burn.Spin(400_000) + 1;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Price(delegate*<long, long, long> called)
    {
        long value = 1;
        long divisor = Divisor;
        for (int round = 0; round < 20_000; round++)
        {
            value = called != null ? called(value | long.MinValue, divisor) : Divide(value | long.MinValue, divisor);
        }
        return value;
    }

    // One expression, so that it owns no code where it is inlined.
    [MethodImpl(AggressiveInlining | AggressiveOptimization)]
    private static long Divide(long value, long by) => value / by / by / by / by / by / by / by / by;
}
