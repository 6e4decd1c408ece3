using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Placed;

// Methods that leave the stack by a tail call before their callee allocates.
public class Tails
{
    private static Tails unknown = new();
    private static long sink;

    public static void Run()
    {
        for (int round = 0; round < 100; round++)
        {
            Direct();
            Virtual();
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Direct() => sink += First(1);

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Virtual() => sink += unknown.Any(2);

    // It is too large to inline. The JIT makes no tail calls in a method that forbids inlining.
    [MethodImpl(AggressiveOptimization)]
    private static long First(int kilobytes) => kilobytes switch
    {
        > 1000 => throw new ArgumentException($"{kilobytes} is more than {sink} or {unknown} or {Environment.ProcessId}"),
        < 0 => throw new ArgumentException($"{kilobytes} is less than {sink} or {unknown} or {Environment.ProcessId}"),
        _ => Lines.Make(kilobytes),
    };

    [MethodImpl(AggressiveOptimization)]
    public virtual long Any(int kilobytes) => Lines.Make(kilobytes);
}
