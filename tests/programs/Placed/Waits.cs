using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Placed;

// One thread waits, and one exception has been thrown, in the second of two like calls.
public static class Waits
{
    private static int never = 1, always = 2;
    private static long sink;
    private static Exception? kept;

    public static void Run()
    {
        RuntimeHelpers.RunClassConstructor(typeof(Waits).TypeHandle);
        try
        {
            Fails();
        }
        catch (FormatException error)
        {
            kept = error;
        }
        new Thread(Imports) { Name = "importer", IsBackground = true }.Start();
        var thread = new Thread(Sleeps) { Name = "sleeper", IsBackground = true };
        thread.Start();
        SpinWait.SpinUntil(() => thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin));
        Console.WriteLine("ready");
        Console.ReadLine();
        GC.KeepAlive(kept);
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Sleeps()
    {
        sink += Sleep(never);
        sink += Sleep(always); // sleeps
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Fails()
    {
        sink += Pass(never);
        sink += Fail(always); // fails
    }

    // One statement makes two native calls, through methods that are inlined.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Imports() => sink += Naps(Parent());

    private static int Parent() => getppid() + 1_000_000;

    private static int Naps(int seconds) => Nap(seconds) + 1;

    [DllImport("libc")]
    private static extern int getppid();

    [DllImport("libc", EntryPoint = "sleep")]
    private static extern int Nap(int seconds);

    [MethodImpl(NoInlining)]
    private static long Sleep(int when)
    {
        if (when == always)
        {
            Thread.Sleep(Timeout.Infinite);
        }
        return when;
    }

    [MethodImpl(NoInlining)]
    private static long Pass(int when) => when;

    [MethodImpl(NoInlining)]
    private static long Fail(int when) => when == always ? throw new FormatException("planted") : when;
}
