using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Recursions that fit a stack of 8 MB only as optimised code.
public static class Recursion
{
    private const int StackSize = 8 << 20;

    [MethodImpl(AggressiveOptimization)] public static long Tail(long n, long sum) => n == 0 ? sum : Tail(n - 1, sum + 1);
    [MethodImpl(AggressiveOptimization)] public static long Ping(long n) => n == 0 ? 7 : Pong(n - 1);
    [MethodImpl(AggressiveOptimization)] public static long Pong(long n) => n == 0 ? 7 : Ping(n - 1);
    [MethodImpl(NoInlining | AggressiveOptimization)] public static long Deep(int n) => n == 0 ? Leaf(0) : Deep(n - 1) + 1;
    [MethodImpl(NoInlining)] public static long Leaf(long value) => value;

    // These are optimised only once they have been called often.
    public static long Tiered(long n, long sum) => n == 0 ? sum : Tiered(n - 1, sum + 1);
    [MethodImpl(NoInlining)] public static long Outer(int n) => n == 0 ? Inlined(0) : Outer(n - 1) + 1;
    [MethodImpl(AggressiveInlining)] public static long Inlined(long value) => value + 1;

    // Answers each line of input with the result of the recursion that it names.
    public static void Serve()
    {
        for (double end = Burn.Now + 0.7; Burn.Now < end; Thread.Sleep(1))
        {
            Burn.Sink += Tiered(10, 0) + Outer(10);
        }
        Console.WriteLine("ready");
        while (Console.ReadLine() is { } name)
        {
            var thread = new Thread(() => Console.WriteLine(name switch
            {
                "tail" => Tail(1_000_000, 0),
                "mutual" => Ping(1_000_000),
                "deep" => Deep(400_000),
                "tiered" => Tiered(1_000_000, 0),
                "inliner" => Outer(200_000),
                "twice" => Outer(200_000) + Deep(400_000) + Outer(200_000),
                _ => Deep(100),
            }), StackSize);
            thread.Start();
            thread.Join();
        }
    }
}
