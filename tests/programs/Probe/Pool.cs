using System.Runtime.CompilerServices;

namespace Probe;

// Loads on the thread pool.
public static class Pool
{
    private static readonly object Gate = new();

    // More work than the pool has threads for: it blocks, or else it computes.
    public static void Flood(bool blocking)
    {
        int threads = ThreadPool.ThreadCount;
        for (int index = 0; index < 2000; index++)
        {
            ThreadPool.QueueUserWorkItem(blocking ? _ => BlocksOnTask() : _ => Burn.For(0.05));
        }
        Thread.Sleep(2500);
        Planted.Add("threads", ThreadPool.ThreadCount);
        Planted.Add("injected", ThreadPool.ThreadCount - threads);
        Planted.Add("queued", ThreadPool.PendingWorkItemCount);
    }

    // A little of everything, as a sound program has it.
    public static void Healthy() => Task.WaitAll([.. Enumerable.Range(0, 8).Select(async worker =>
    {
        for (int round = 0; round < 200; round++)
        {
            await Task.Delay(10);
            lock (Gate)
            {
                Burn.Sink += Burn.Spin(10_000) + $"{worker} {round}".Length;
            }
            Burn.Sink += round % 100 == 0 ? Runtime.CatchFault() : Burn.Spin(200_000);
        }
    })]);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void BlocksOnTask() => Fetch().GetAwaiter().GetResult();

    private static async Task Fetch() => await Task.Delay(20);
}
