using System.Runtime.CompilerServices;

namespace Listed;

public static class Embedded
{
    public static ulong Divisor { get; set; } = 1_000_000_007;

    // Each division waits for the one before it, and takes far longer than the rest of the loop.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Divide(int rounds)
    {
        ulong divisor = Divisor, value = ulong.MaxValue;
        for (int round = 0; round < rounds; round++)
        {
            value = ~(value % divisor); // the division
        }
        if (value == 0)
        {
            Console.WriteLine("a planted secret");
        }
        return value;
    }
}
