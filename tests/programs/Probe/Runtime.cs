using System.Runtime.CompilerServices;

namespace Probe;

// Workloads that spend their time inside the runtime.
public static class Runtime
{
    // Prints the seconds of CPU time that went to collections.
    public static void Collect(double seconds)
    {
        var live = Enumerable.Range(0, 1_000_000).Select(_ => new object()).ToArray();
        double start = Native.ProcessCpuSeconds();
        for (double end = Burn.Now + seconds; Burn.Now < end;)
        {
            GC.Collect();
        }
        double spent = Native.ProcessCpuSeconds() - start;
        Burn.For(seconds);
        Console.WriteLine(spent);
        GC.KeepAlive(live);
    }

    public static void Compile(double seconds) =>
        Burn.Repeat(seconds, () => Unloading.WithDynamicMethod("Compiled", work => work(1)));

    public static void Fault(double seconds) => Burn.Repeat(seconds, () => Burn.Sink += CatchFault());

    public static unsafe void FaultOnNativeThread() => Native.native_call_back_on_own_thread(&CalledBack, 300_000_000);

    [System.Runtime.InteropServices.UnmanagedCallersOnly]
    private static void CalledBack() => Fault(1);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CatchFault()
    {
        try
        {
            return LengthOf(null!);
        }
        catch (NullReferenceException)
        {
            return 1;
        }
        finally
        {
            Burn.Spin(100);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static int LengthOf(string text) => text.Length;
}
