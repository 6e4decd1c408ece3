namespace Bank;

// All that a diagnosis looks at, in a process that is well.
public static class Healthy
{
    private static readonly object First = new();
    private static readonly object Second = new();
    private static readonly ReaderWriterLockSlim Shared = new();

    public static void KeepWorking()
    {
        for (int index = 0; index < 3; index++)
        {
            Repeat(() =>
            {
                lock (First)
                {
                    lock (Second)
                    {
                        Thread.Sleep(1);
                    }
                }
                Shared.EnterWriteLock();
                Shared.ExitWriteLock();
            });
        }
        Repeat(() => Task.WaitAll([.. Enumerable.Range(0, 20).Select(_ => Task.Run(async () => await Task.Delay(1)))]));
        Repeat(() =>
        {
            try
            {
                _ = new Receipt();
                throw new InvalidOperationException("caught");
            }
            catch (InvalidOperationException)
            {
                Thread.Sleep(1);
            }
        });
        Repeat(() =>
        {
            GC.Collect();
            Thread.Sleep(5);
        });
    }

    private static void Repeat(Action work) => Threads.Start("Worker", () =>
    {
        while (true)
        {
            work();
        }
    });

    private sealed class Receipt
    {
        ~Receipt() => Thread.SpinWait(100);
    }
}
