using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Bank;

public sealed class Statement
{
    public static readonly ManualResetEventSlim Entered = new();

    ~Statement()
    {
        Entered.Set();
        Threads.Rest();
    }
}

public static unsafe class Hangs
{
    private static volatile bool isInside;
    private static int serving;

    public static void Starve()
    {
        ThreadPool.SetMinThreads(4, 4);
        ThreadPool.SetMaxThreads(Math.Max(4, Environment.ProcessorCount), 4);
        ThreadPool.GetMaxThreads(out int most, out _);
        for (int index = 0; index < most + 50; index++)
        {
            ThreadPool.QueueUserWorkItem(Serve, most);
        }
        while (ThreadPool.PendingWorkItemCount > 50 + most || ThreadPool.ThreadCount < most)
        {
            Thread.Sleep(20);
        }
        Thread.Sleep(300);
    }

    public static void BlockFinalizer()
    {
        DropStatements();
        GC.Collect();
        Statement.Entered.Wait();
        Thread.Sleep(100);
    }

    public static void BlockInitializer()
    {
        Threads.Park("Teller", () => Console.Write(Rates.Today));
        Thread.Sleep(300);
    }

    public static void BlockExit()
    {
        AppDomain.CurrentDomain.ProcessExit += Flush;
        Threads.Start("Teller", () => Environment.Exit(0));
        Statement.Entered.Wait();
    }

    // A thread that never reaches a safe point.
    public static void StartHolder(string kind)
    {
        Threads.Start("Holder", kind == "blocked" ? Doze : Spin);
        while (!isInside)
        {
            Thread.Sleep(10);
        }
        Thread.Sleep(100);
    }

    // No thread can answer once it is planted, so it says first that it will be.
    public static void HoldUpCollection(string kind)
    {
        StartHolder(kind);
        Console.WriteLine("ready");
        GC.Collect();
    }

    private static void Flush(object? sender, EventArgs arguments)
    {
        Statement.Entered.Set();
        Threads.Rest();
    }

    // No thread is left for the timer by the time that it is due.
    private static void Serve(object? state)
    {
        Interlocked.Increment(ref serving);
        SpinWait.SpinUntil(() => Volatile.Read(ref serving) >= (int)state!);
        _ = Awaits.FetchBalance().Result;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void DropStatements()
    {
        for (int index = 0; index < 100; index++)
        {
            _ = new Statement();
        }
    }

    private static void Doze()
    {
        int never = eventfd(0, 0);
        ulong count;
        isInside = true;
        _ = read(never, &count, sizeof(ulong));
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static void Spin()
    {
        ulong* all = stackalloc ulong[16];
        new Span<ulong>(all, 16).Fill(ulong.MaxValue);
        _ = pthread_sigmask(0, all, null);
        isInside = true;
        while (isInside)
        {
        }
    }

    [DllImport("libc"), SuppressGCTransition]
    private static extern nint read(int descriptor, ulong* place, nint size);

    [DllImport("libc")]
    private static extern int eventfd(uint start, int flags);

    [DllImport("libc")]
    private static extern int pthread_sigmask(int how, ulong* set, ulong* before);
}
