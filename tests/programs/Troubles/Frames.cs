using System.Runtime.CompilerServices;

namespace Bank;

public enum Currency { Euro, Yen = 392 }

public readonly record struct Amount(long Cents, Currency Currency, string Note)
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Convert<T>(T tag, ReadOnlySpan<char> text, ref int tries)
    {
        Frames.Settle(-7, true, 'é', 2.5, Currency.Yen, new DateTime(2024, 5, 6), 12, [1, 2, 3], null);
        return Cents + text.Length + tries + tag!.GetHashCode();
    }
}

// Each variable is used again after the call, so that optimised code keeps it too.
public static class Frames
{
    private static long sink;

    public static void Plant() => Threads.Park("Clerk", () => Begin("order 17").Wait());

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Settle(short small, bool flag, char letter, double rate, Currency currency, DateTime day, int? limit,
        List<int> items, Ledger? nothing)
    {
        int first = Number(11), second = Number(22), third = Number(33);
        for (int done = 0; done < 1; done++)
        {
            sink += done;
        }
        Inlined(first);
        sink += Number(small) + Number(letter) + Number(flag ? 1 : 0) + (long)rate + Number((int)currency) + day.Day + limit!.Value
            + items.Count + (nothing?.Cents ?? 0) + Number(first) + Number(second) + Number(third);
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private static void Inlined(int number)
    {
        Block(number); // line of the inlined call
        sink++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Block(int number)
    {
        Threads.Rest();
        sink += number;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Number(int number) => number;

    private static async Task Begin(string name)
    {
        int captured = Number(5);
        var amount = new Amount(1999, Currency.Yen, "gift");
        await Task.CompletedTask;
        Run(() =>
        {
            int tries = Number(3);
            sink += amount.Convert((byte)4, name.AsSpan(6), ref tries) + captured;
        });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Run(Action work)
    {
        work();
        GC.KeepAlive(work);
    }
}
