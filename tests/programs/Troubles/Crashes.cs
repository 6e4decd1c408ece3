using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Bank;

public sealed class OverdraftException(string message, Exception? inner = null) : Exception(message, inner);

public sealed class Ledger(Ledger? next)
{
    public readonly Ledger? Next = next;
    public long Cents, Fees, Interest, Taxes;
}

public static unsafe class Crashes
{
    private static readonly List<object> Kept = [];
    private static int zero;

    public static void Plant(string kind) => Threads.Start("Teller", () => Crash(kind)).Join();

    public static void ThrowAndCatch()
    {
        foreach (Action work in new Action[] { () => Parse("x"), () => Withdraw("Card 1"), () => Withdraw("Card 2") })
        {
            try
            {
                work();
            }
            catch (Exception error) when (error is FormatException or OverdraftException)
            {
                Kept.Add(error);
            }
        }
    }

    public static void Hoard(int megabytes)
    {
        for (int index = 0; index < megabytes; index++)
        {
            var block = new long[125_000];
            Array.Fill(block, index + 1);
            Kept.Add(block);
            Thread.Sleep(megabytes < 1000 ? 2 : 0);
        }
    }

    public static void Forest(int objects)
    {
        for (int made = 0; made < objects; made += 1000)
        {
            Ledger? chain = null;
            for (int index = 0; index < 1000; index++)
            {
                chain = new Ledger(chain);
            }
            Kept.Add(chain!);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Crash(string kind)
    {
        switch (kind)
        {
            case "unhandled": Withdraw("No cover"); break;
            case "null": Touch((long*)zero); break;
            case "divide": Console.WriteLine(100 / zero); break;
            case "overflow": Ping(0); break;
            case "memory": Hoard(int.MaxValue); break;
            case "small-objects": Task.Run(HoardInLocal).GetAwaiter().GetResult(); break;
            case "reference": Nulls.Crash(); break;
            case "managed": Touch((long*)0xDEAD_0000); break;
            case "native": Measure(0xBEEF_0000); break;
            case "fail-fast": Environment.FailFast("The books do not balance"); break;
            case "abort": abort(); break;
        }
        zero++;
    }

    // Its task catches the exception, and the chain is dead by the time that it is thrown again.
    private static void HoardInLocal()
    {
        for (object[]? chain = null; ;)
        {
            object[] next = new object[250];
            next[0] = chain!;
            chain = next;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Withdraw(string reason)
    {
        try
        {
            Parse("x");
        }
        catch (FormatException error)
        {
            throw new OverdraftException(reason, error); // line of the throw
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Parse(string text) => throw new FormatException($"'{text}' is no amount");

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Touch(long* place) => *place = 7; // line of the write

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Measure(ulong text) => zero += (int)strlen(text); // line of the call

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Ping(int depth) => Pong(depth + 1) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Pong(int depth) => Ping(depth + 1) + 1;

    [DllImport("libc")]
    private static extern nint strlen(ulong text);

    [DllImport("libc")]
    private static extern void abort();
}
