using System.Runtime.CompilerServices;

namespace Bank;

public static class Awaits
{
    private static readonly AsyncLocal<string> User = new();
    private static readonly AsyncLocal<int> Request = new();
    private static readonly TaskCompletionSource<int> Answer = new();
    private static readonly List<Timer> Timers = [];

    public static void Plant()
    {
        for (int index = 0; index < 7; index++)
        {
            _ = Handle(index);
        }
        _ = Audit();
        _ = Stream();
        Forget();
        Threads.Park("Caller", () =>
        {
            User.Value = "caller";
            Nap().Wait();
        });
        for (int index = 0; index < 3; index++)
        {
            Timers.Add(new Timer(Tick, new Account(), 600_000, 60_000));
        }
    }

    public static async Task<int> FetchBalance()
    {
        await Task.Delay(1);
        return 5;
    }

    private static async Task Handle(int request)
    {
        User.Value = $"user {request}";
        Request.Value = request;
        await Task.CompletedTask;
        await Load<string>(); // line of the await
    }

    private static async ValueTask<int> Load<T>() => await Answer.Task;

    private static async Task Audit() => await Task.WhenAll(Check(), Check());

    private static async Task Check() => await Answer.Task;

    private static async Task Stream()
    {
        await foreach (int item in Items())
        {
            GC.KeepAlive(item);
        }
    }

    private static async IAsyncEnumerable<int> Items()
    {
        yield return await Answer.Task;
    }

    private static async Task Nap() => await Task.Delay(900_000);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Forget() => _ = Forgotten();

    private static async Task Forgotten() => await new TaskCompletionSource().Task;

    private static void Tick(object? state) => GC.KeepAlive(state);
}
