// The ways in which a chain of awaiters can end, or go on. Each case burns in a method of its own.
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.Loader;

namespace Awaiting;

public static class Program
{
    public static async Task Main(string[] args)
    {
        if (args.Length > 0)
        {
            await Pooled.Run();
            return;
        }
        await Plain();
        Task shared = Work(Burn.Shared);
        await Task.WhenAll(AwaitIt(shared), AwaitIt(shared));
        await Bridged();
        await Continued();
        await Raced();
        await Recursive(3);
        await OnContext();
        await Inlined();
        await Late();
        await Looped();
        await Unloadable();
    }

    public static async Task Plugged() => await Work(Burn.Plugged);

    private static async Task Work(Action burn)
    {
        await Task.Delay(20);
        burn();
    }

    private static async Task Plain()
    {
        await Task.Delay(50);
        await Work(Burn.Plain); // the second await
    }

    private static async Task AwaitIt(Task task) => await task;

    // The method that completes a source runs its awaiter, and is not awaited by it.
    private static async Task Bridged()
    {
        var source = new TaskCompletionSource();
        _ = Completer(source);
        await source.Task;
        Burn.Woken();
    }

    private static async Task Completer(TaskCompletionSource source)
    {
        await Work(Burn.Forgotten);
        source.SetResult();
    }

    private static async Task Continued() =>
        await Work(Burn.Before).ContinueWith(_ => Burn.After(), TaskContinuationOptions.ExecuteSynchronously);

    private static async Task Raced() => await Task.WhenAny(Work(Burn.Raced).WaitAsync(TimeSpan.FromMinutes(1)), Task.Delay(60_000));

    private static async Task Recursive(int depth)
    {
        await Task.Delay(20);
        if (depth == 0)
        {
            Burn.Deepest();
            return;
        }
        await Recursive(depth - 1);
        if (depth == 2)
        {
            Burn.Halfway();
        }
    }

    private sealed class Loop : SynchronizationContext
    {
        public BlockingCollection<Action> Queue { get; } = [];

        public override void Post(SendOrPostCallback callback, object? state) => Queue.Add(() => callback(state));
    }

    private static async Task OnContext()
    {
        var loop = new Loop();
        new Thread(() =>
        {
            SynchronizationContext.SetSynchronizationContext(loop);
            foreach (Action work in loop.Queue.GetConsumingEnumerable())
            {
                work();
            }
        })
        { IsBackground = true }.Start();
        SynchronizationContext.SetSynchronizationContext(loop);
        Task task = Posted();
        SynchronizationContext.SetSynchronizationContext(null);
        await task;
    }

    private static async Task Posted() => await Work(Burn.Posted);

    private static async Task Inlined()
    {
        await Task.Delay(20);
        new Task(Burn.Inlined).RunSynchronously();
    }

    // One item runs before its worker is first suspended, and one after.
    private static async Task Looped()
    {
        await Task.Delay(20);
        await Parallel.ForEachAsync([1], async (_, _) => await Work(Burn.Item));
        await Parallel.ForEachAsync([1], (_, _) =>
        {
            Burn.FirstItem();
            return default;
        });
    }

    private static async Task Early() => await Task.Delay(400);

    private static async Task Late()
    {
        Task early = Early();
        await Task.Delay(300);
        await early;
    }

    private static async Task Unloadable()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Type copy = context.LoadFromAssemblyPath(typeof(Program).Assembly.Location).GetType(typeof(Program).FullName!)!;
        await (Task)copy.GetMethod(nameof(Plugged))!.Invoke(null, null)!;
        context.Unload();
    }
}

internal static class Burn
{
    public static void Plain() => Spin();
    public static void Shared() => Spin();
    public static void Woken() => Spin();
    public static void Forgotten() => Spin();
    public static void Before() => Spin();
    public static void After() => Spin();
    public static void Raced() => Spin();
    public static void Deepest() => Spin();
    public static void Halfway() => Spin();
    public static void Posted() => Spin();
    public static void Inlined() => Spin();
    public static void Item() => Spin();
    public static void FirstItem() => Spin();
    public static void Plugged() => Spin();

    private static void Spin()
    {
        for (long start = Stopwatch.GetTimestamp(); Stopwatch.GetElapsedTime(start).TotalMilliseconds < 120;)
        {
        }
    }
}
