using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Placed;

// Each line that ends with a number allocates that many kB in a round. These are statements whose
// starts the JIT does not map.
public static class Lines
{
    private const int Rounds = 100;
    private const int ArrayHeader = 24;
    private static readonly Maker Plain = new();
    private static readonly IMaker OfInterface = new Maker();
    private static readonly Func<int, long> OfDelegate = Make;
    private static int one = 1, two = 2, three = 3, four = 4;
    private static long sink;
    private static object? kept;

    private static long Last { get; set; }

    public static void Run()
    {
        RuntimeHelpers.RunClassConstructor(typeof(Lines).TypeHandle);
        for (int round = 0; round < Rounds; round++)
        {
            TwoCallees();
            OneCallee();
            Locals();
            Dispatched(Plain, OfInterface);
            Inlined();
            Setters();
            Branches(true);
            Branches(false);
            Optional(true);
            Loop(2);
            Allocations();
            Handlers();
        }
    }

    [MethodImpl(NoInlining)]
    public static long Make(int kilobytes)
    {
        kept = new byte[(kilobytes * 1000) - ArrayHeader];
        return kilobytes;
    }

    [MethodImpl(NoInlining)]
    private static long Cheap(int kilobytes) => Make(kilobytes) + 1;

    [MethodImpl(NoInlining)]
    private static long Costly(int kilobytes) => Make(kilobytes) + 2;

    [MethodImpl(AggressiveInlining)]
    private static long Small(int kilobytes) => Make(kilobytes) + 3;

    [MethodImpl(NoInlining)]
    private static void Use(long value) => sink ^= value;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void TwoCallees()
    {
        sink += Cheap(one); // 1
        sink += Costly(four); // 4
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void OneCallee()
    {
        sink += Make(one); // 1
        sink += Make(two); // 2
        Use(sink);
        sink += Make(three); // 3
        sink += Make(four); // 4
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Locals()
    {
        long first = Make(one); // 1
        Use(sink + first);
        long second = Make(two); // 2
        Use(1 + (2 * second));
        long third = Make(three); // 3
        sink = 7 - third;
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Dispatched(Maker plain, IMaker maker)
    {
        sink += plain.Make(one); // 1
        sink += plain.Make(two); // 2
        sink += maker.Other(three); // 3
        sink += maker.Make(four); // 4
        sink += maker.Make(one); // 1
        sink += OfDelegate(two); // 2
        sink += OfDelegate(three); // 3
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Inlined()
    {
        sink += Small(one); // 1
        sink += Make(two); // 2
        sink += Small(three); // 3
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Setters()
    {
        Last = Make(one); // 1
        Last = Make(two); // 2
        Last = Small(three); // 3
        Last += Make(four); // 4
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Branches(bool first)
    {
        if (first)
        {
            sink += Make(5); // 5
        }
        else
        {
            sink ^= Make(6); // 6
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Optional(bool both)
    {
        if (both)
        {
            sink += Make(one); // 1
        }
        sink += Make(two); // 2
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Loop(int count)
    {
        for (int round = 0; round < count; round++)
        {
            sink += Make(one); // 2
            sink += Make(two); // 4
        }
        sink += Make(three); // 3
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Allocations()
    {
        sink += Size(new byte[(one * 1000) - ArrayHeader]); // 1
        sink += Size(new long[((two * 1000) - ArrayHeader) / 8]); // 2
        sink += Size(new byte[(three * 1000) - ArrayHeader]); // 3
    }

    [MethodImpl(NoInlining)]
    private static long Size(Array array) => array.Length;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Handlers()
    {
        try
        {
            sink += Make(one); // 1
            sink += Make(two); // 2
        }
        finally
        {
            sink += Make(three); // 3
            sink += Make(four); // 4
        }
    }
}

public interface IMaker
{
    long Make(int kilobytes);
    long Other(int kilobytes);
}

public class Maker : IMaker
{
    [MethodImpl(NoInlining)]
    public virtual long Make(int kilobytes) => Lines.Make(kilobytes) + 1;

    [MethodImpl(NoInlining)]
    public long Other(int kilobytes) => Lines.Make(kilobytes) + 2;
}
