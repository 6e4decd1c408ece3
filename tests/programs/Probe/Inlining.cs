using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// The tests find source lines by the comments at their ends.
public static class Inlining
{
    public static void Run(double seconds)
    {
        Console.WriteLine("ready");
        Burn.Repeat(seconds, () =>
        {
            Host();
            Folded();
            TwoLines();
            Forwards();
            // A fixed cycle could fall into step with the samples.
            Burn.Sink += Burn.Spin(Random.Shared.Next(400_000));
        });
    }

    // Three quarters in Inner, under Outer. The call between them is one that cannot be inlined.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Host()
    {
        Outer(); // calls outer
        Burn.Sink += Burn.Spin(1);
        Plain();
    }

    [MethodImpl(AggressiveInlining)]
    private static void Outer()
    {
        Inner();
        Burn.Sink += Burn.Spin(1);
    }

    [MethodImpl(AggressiveInlining)]
    private static void Inner()
    {
        long value = 1;
        for (int round = 0; round < 300_000; round++)
        {
            value = value * 31 + round;
        }
        Burn.Sink = value;
    }

    [MethodImpl(AggressiveInlining)]
    private static void Plain()
    {
        long value = 1;
        for (int round = 0; round < 100_000; round++)
        {
            value = value * 31 + round;
        }
        Burn.Sink = value;
    }

    // An inlinee that is one expression owns no code.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Folded()
    {
        long value = 1;
        for (int round = 0; round < 100_000; round++)
        {
            value = Expression(value, round);
        }
        Burn.Sink = value + Burn.Spin(1);
    }

    [MethodImpl(AggressiveInlining)]
    private static long Expression(long value, int round) => value * 31 + round;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void TwoLines()
    {
        Burn.Sink = Burn.Spin(300_000); // three quarters
        Burn.Sink = Burn.Spin(100_000); // one quarter
    }

    // The JIT counts a call in a return expression to the statement around it.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Forwards() => Burn.Sink = Forwarder();

    [MethodImpl(AggressiveInlining)]
    private static long Forwarder() => Burn.Spin(100_000);
}
