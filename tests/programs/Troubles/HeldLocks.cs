namespace Bank;

public static class HeldLocks
{
    private static readonly Account Thin = new();
    private static readonly Account Wanted = new();
    private static readonly ReaderWriterLockSlim Rates = new();
    private static readonly SemaphoreSlim Counters = new(1, 1);

    public static void Plant()
    {
        Action? enter = Environment.Version.Major >= 9 ? Threads.NewLock() : null;
        Threads.Park("Owner", () =>
        {
            var ledger = new Ledger(null);
            string note = string.Concat("kept on ", Thread.CurrentThread.Name);
            Monitor.Enter(Thin);
            Monitor.Enter(Thin);
            Monitor.Enter(Wanted);
            Rates.EnterReadLock();
            Counters.Wait();
            enter?.Invoke();
            Threads.Rest();
            GC.KeepAlive(ledger);
            GC.KeepAlive(note);
        });
        Threads.Park("Reader", () =>
        {
            Rates.EnterReadLock();
            Threads.Rest();
        });
        for (int index = 0; index < 3; index++)
        {
            Threads.Park($"Waiter {index}", WantMonitor);
        }
        Threads.Park("Writer", Rates.EnterWriteLock);
        Threads.Park("Queuer", Counters.Wait);
        _ = Task.WhenAll(Queue(), Queue());
        if (enter != null)
        {
            Threads.Park("Locker \u001b[31m\u00e9", () => enter());
        }
    }

    private static void WantMonitor()
    {
        lock (Wanted)
        {
            Threads.Rest();
        }
    }

    private static async Task Queue() => await Counters.WaitAsync();
}
