using System.Runtime.CompilerServices;

namespace Probe;

// Does a fixed amount of work under a stack that takes long to sample: deep, and full of references.
public static class Crowded
{
    public static void Run()
    {
        Thread.CurrentThread.Name = "known"; // the heap is found through an object of a thread
        Burn.For(0.2);
        Descend(4000);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Descend(int depth)
    {
        var own = new TaskCompletionSource<int>().Task;
        if (depth == 0)
        {
            Burn.Sink = Burn.Spin(300_000_000);
            return;
        }
        Descend(depth - 1);
        GC.KeepAlive(own);
    }
}
