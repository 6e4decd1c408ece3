using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Bank;

public sealed class Account
{
    [MethodImpl(MethodImplOptions.Synchronized)]
    public void Use(Action work) => work();
}

public static unsafe class Deadlocks
{
    private static readonly Account Checking = new();
    private static readonly Account Savings = new();
    private static readonly ReaderWriterLockSlim Rates = new();

    // Each gate takes something, and runs the work while it has it.
    private delegate void Gate(Action work);

    public static void Plant(string kind)
    {
        (Gate first, Gate second) = kind switch
        {
            "monitor" => (Locking(Checking), Locking(Savings)),
            "synchronized" => (Checking.Use, Savings.Use),
            "timed" => (Locking(Checking), Taking(() => Monitor.TryEnter(Savings, 1_000_000))),
            "lock" => (Taking(Threads.NewLock()), Taking(Threads.NewLock())),
            "mutex" => (Taking(NewMutex()), Taking(NewMutex())),
            "mixed" => (Locking(Checking), Taking(NewMutex())),
            "reader-writer" => (Locking(Checking), Taking(ReadFirstThenWrite())),
            _ => (Locking(Checking), (Gate)null!),
        };
        if (kind is "join" or "task")
        {
            Threads.Park("Teller", () => first(() => WaitForHelper(kind, () => first(Threads.Rest))));
        }
        else
        {
            var both = new Barrier(3);
            Threads.Start("Teller", () => Transfer(first, second, both));
            Threads.Start("Auditor", () => Transfer(second, first, both));
            both.SignalAndWait();
        }
        Threads.Start("Customer", () => first(Threads.Rest));
        Thread.Sleep(300);
    }

    public static void Abandon()
    {
        Threads.Start("Leaver", () => Monitor.Enter(Checking)).Join();
        Threads.Park("Teller", () => Locking(Checking)(Threads.Rest));
    }

    private static void Transfer(Gate from, Gate to, Barrier both) => from(() =>
    {
        both.SignalAndWait();
        to(Threads.Rest);
    });

    private static void WaitForHelper(string kind, Action work)
    {
        void Help()
        {
            Thread.CurrentThread.Name = "Auditor";
            work();
        }
        if (kind == "join")
        {
            Threads.Start("", Help).Join();
        }
        else
        {
            Task.Factory.StartNew(Help, TaskCreationOptions.LongRunning).Wait();
        }
    }

    private static Gate Locking(object gate) => work =>
    {
        lock (gate) // line of the wait
        {
            work();
        }
    };

    private static Gate Taking(Action take) => work =>
    {
        take();
        work();
    };

    private static Action ReadFirstThenWrite()
    {
        int calls = 0;
        return () => (Interlocked.Increment(ref calls) == 1 ? Rates.EnterReadLock : (Action)Rates.EnterWriteLock)();
    }

    private static Action NewMutex()
    {
        nint mutex = (nint)NativeMemory.AllocZeroed(64);
        return () => _ = pthread_mutex_lock(mutex);
    }

    [DllImport("libc")]
    private static extern int pthread_mutex_lock(nint mutex);
}
