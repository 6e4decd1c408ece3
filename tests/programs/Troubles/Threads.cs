using System.Runtime.CompilerServices;

namespace Bank;

public static class Threads
{
    public static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work, maxStackSize: 1 << 20) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    // Returns once it has stopped moving.
    public static Thread Park(string name, ThreadStart work)
    {
        Thread thread = Start(name, work);
        AwaitSleep(thread);
        return thread;
    }

    public static void AwaitSleep(Thread thread)
    {
        for (int seen = 0; seen < 5; Thread.Sleep(5))
        {
            seen = thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin) ? seen + 1 : 0;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Rest() => Thread.Sleep(Timeout.Infinite);

    // The Enter method of a new System.Threading.Lock, which .NET 8 lacks.
    public static Action NewLock()
    {
        Type type = Type.GetType("System.Threading.Lock", throwOnError: true)!;
        return type.GetMethod("Enter")!.CreateDelegate<Action>(Activator.CreateInstance(type));
    }
}
