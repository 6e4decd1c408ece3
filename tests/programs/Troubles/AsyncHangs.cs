using System.Collections.Concurrent;
using System.Runtime.CompilerServices;

namespace Bank;

public sealed class Vault
{
    public SemaphoreSlim Door { get; } = new(1, 1);
}

// A lock for `using`, as libraries have it.
public sealed class AsyncGate
{
    private readonly SemaphoreSlim _semaphore = new(1, 1);

    public async Task<Key> Enter()
    {
        await _semaphore.WaitAsync();
        return new Key(this);
    }

    public readonly struct Key(AsyncGate gate) : IDisposable
    {
        public void Dispose() => gate._semaphore.Release();
    }
}

public sealed class AsyncHangs
{
    private static readonly SemaphoreSlim Ledger = new(1);
    private static readonly SemaphoreSlim Tellers = new(2, 2);
    private static readonly SemaphoreSlim Signal = new(0, 1);
    private static readonly TaskCompletionSource Closing = new();
    private static readonly CancellationTokenSource Shutdown = new();
    private static readonly object Counter = new();
    private static readonly List<Task> Kept = [];

    private readonly AsyncGate _gate = new();

    public static void Plant(string kind)
    {
        var all = new TaskCompletionSource();
        Func<Task> start = kind switch
        {
            "ring" => () => Ring(5, all.Task),
            "self" => Post,
            "using" => new AsyncHangs().Open,
            "two-units" => () => Task.WhenAll(Serve(all.Task), Serve(all.Task)),
            "with-thread" => () => Book(all.Task),
            "context" => UnderContext,
            "missed-release" => Miss,
            "forsaken" => Forsake,
            _ => Idle,
        };
        Threads.Park("Teller", () => start().Wait());
        if (kind == "with-thread")
        {
            Threads.Park("Auditor", Audit);
        }
        all.SetResult();
        Thread.Sleep(300);
    }

    private static Task Ring(int length, Task all)
    {
        Vault[] vaults = [.. Enumerable.Range(0, length).Select(_ => new Vault())];
        return Task.WhenAll(vaults.Select((vault, index) => Move(vault, vaults[(index + 1) % length], all)));
    }

    private static async Task Move(Vault from, Vault to, Task all)
    {
        await from.Door.WaitAsync(Shutdown.Token);
        try
        {
            await all;
            await to.Door.WaitAsync(Shutdown.Token); // line of the second door
            to.Door.Release();
        }
        finally
        {
            from.Door.Release();
        }
    }

    private static async Task Post()
    {
        await Ledger.WaitAsync();
        try
        {
            await Task.WhenAll(Task.Delay(1), Task.Run(Check)); // line of the post
        }
        finally
        {
            Ledger.Release();
        }
    }

    private static async Task Check()
    {
        await Ledger.WaitAsync(1_000_000); // line of the check
        Ledger.Release();
    }

    private static async Task Serve(Task all)
    {
        await Tellers.WaitAsync();
        try
        {
            await all;
            await Tellers.WaitAsync(); // line of the second teller
            Tellers.Release();
        }
        finally
        {
            Tellers.Release();
        }
    }

    private static async Task Book(Task all)
    {
        await Ledger.WaitAsync();
        try
        {
            await all;
            await Task.Yield();
            await Task.Run(() => { lock (Counter) { Thread.Yield(); } });
        }
        finally
        {
            Ledger.Release();
        }
    }

    private static void Audit()
    {
        lock (Counter)
        {
            Ledger.Wait();
        }
    }

    private static Task UnderContext()
    {
        SynchronizationContext.SetSynchronizationContext(new Window());
        return Refresh();
    }

    private static async Task Refresh() => await Awaits.FetchBalance();

    private static async Task Miss()
    {
        await Withdraw(fails: true).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await Withdraw(fails: false);
    }

    private static async Task Withdraw(bool fails)
    {
        await Ledger.WaitAsync(); // line of the withdrawal
        ArgumentOutOfRangeException.ThrowIfEqual(fails, true);
        Ledger.Release();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Task NewPromise() => new TaskCompletionSource().Task;

    private static async Task Forsake() => await NewPromise(); // line of the promise

    // Each of these waits can end, and one holder of two is enough.
    private static Task Idle()
    {
        Kept.AddRange([Rest(), Serve(Task.CompletedTask), Signal.WaitAsync(), Hear()]);
        return Task.WhenAll([.. Kept, Close()]);
    }

    private static async Task Rest()
    {
        await Tellers.WaitAsync();
        try
        {
            await Task.Delay(900_000);
        }
        finally
        {
            Tellers.Release();
        }
    }

    private static async Task Hear() => await Signal.WaitAsync(); // line of the signal

    private static async Task Close() => await Closing.Task;

    private async Task Open()
    {
        using (await _gate.Enter())
        {
            await Reopen(); // line of the reopening
        }
    }

    private async Task Reopen()
    {
        using AsyncGate.Key key = await _gate.Enter();
    }

    private sealed class Window : SynchronizationContext
    {
        private readonly ConcurrentQueue<(SendOrPostCallback, object?)> _messages = new();

        public override void Post(SendOrPostCallback d, object? state) => _messages.Enqueue((d, state));
    }
}

public static class Rates
{
    static Rates()
    {
        Threads.Start("Auditor", () => Console.Write(Today)).Join(); // line of the initializer
        Today = "";
    }

    public static string Today { get; }
}
