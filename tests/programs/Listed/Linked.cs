using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Listed;

public static class Linked
{
    // It runs for so many seconds, or until it is killed.
    public static void Main(string[] arguments)
    {
        Console.WriteLine("ready");
        for (var clock = Stopwatch.StartNew(); arguments is [] || clock.Elapsed.TotalSeconds < double.Parse(arguments[0]);)
        {
            Twice(100_000);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static ulong Twice(int rounds)
    {
        ulong first = Embedded.Divide(rounds); // the short call
        ulong second = Wrap(3 * rounds); // the long call
        return first + second;
    }

    private static ulong Wrap(int rounds) => Embedded.Divide(rounds);
}
