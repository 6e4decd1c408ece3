using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Shop;

internal static class Helper
{
    public static async Task Work(Action burn)
    {
        // Long enough for every method above to have awaited its task.
        await Task.Delay(1);
        burn();
    }
}

internal static class Chains
{
    private static readonly object Gate = new();
    private static readonly AsyncLocal<int>[] Locals = [.. Enumerable.Range(0, 40).Select(_ => new AsyncLocal<int>())];

    public static async Task ByTask()
    {
        await Task.Yield();
        await Middle(); // the second await
    }

    private static async Task Middle() => await Helper.Work(Burn.Task).ConfigureAwait(false);

    public static async Task ByValueTask(int id) => await Outer(id);

    private static async ValueTask<int> Outer(int id)
    {
        await Pooled();
        return id;
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    private static async ValueTask Pooled()
    {
        await Helper.Work(Burn.Value);
        Burn.Pooled();
    }

    public static async Task ByWhenAll() => await Task.WhenAll(Branch(), Branch(), Branch());

    private static async Task Branch() => await Helper.Work(Burn.All);

    public static async Task ByRun()
    {
        await Task.Run(Burn.Run);
        await Task.Run(Started);
    }

    private static async Task Started() => await Helper.Work(Burn.RunAsync);

    public static async Task ByIterator()
    {
        await foreach (int _ in Items())
        {
        }
    }

    private static async IAsyncEnumerable<int> Items()
    {
        await Helper.Work(Burn.Stream);
        yield return 1;
        await Task.Delay(1);
        Burn.Item();
        yield return 2;
    }

    public static void Forgetting() => _ = Helper.Work(Burn.Forgotten);

    // The runtime keeps a few, some and many async locals in different ways.
    public static async Task<string> InOwnSpan(int locals)
    {
        foreach (AsyncLocal<int> local in Locals.Take(locals))
        {
            local.Value = 1;
        }
        using Activity span = new Activity("inner").Start();
        await Helper.Work(() => Burn.Span(50));
        return span.SpanId.ToHexString();
    }

    public static async Task Spiky(int id)
    {
        await Helper.Work(Burn.Usual);
        if (id % 100 == 50)
        {
            await Task.Delay(150);
            Burn.Spike(100);
        }
    }

    public static async Task Allocating() => await Helper.Work(Burn.Allocate);

    public static async Task Locking() => await Helper.Work(() => Burn.Lock(Gate));

    public static async Task Throwing() => await Helper.Work(Burn.Throw);
}
