using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Waits of known number and length, for known holders.
public static class Contended
{
    private const int Rounds = 20;
    private static readonly object Gate = new();
    private static volatile int turn;

    public static void ByMonitor() => Alternate(() => Monitor.Enter(Gate), () => Monitor.Exit(Gate), HoldsAsleep);

    // By reflection, as the type is from .NET 9.
    public static void ByLock()
    {
        object gate = Activator.CreateInstance(Type.GetType("System.Threading.Lock", throwOnError: true)!)!;
        Action enter = gate.GetType().GetMethod("Enter")!.CreateDelegate<Action>(gate);
        Alternate(enter, gate.GetType().GetMethod("Exit", [])!.CreateDelegate<Action>(gate), HoldsBusy);
    }

    public static void ByCrowd() => Enumerable.Range(0, 6).Select(index => Burn.Start($"crowd-{index}", () =>
    {
        for (int round = 0; round < Rounds; round++)
        {
            Planted.Time("waited", () => Takes(() => Monitor.Enter(Gate)));
            Thread.Sleep(10);
            Monitor.Exit(Gate);
            Thread.Sleep(2);
        }
    })).ToList().ForEach(thread => thread.Join());

    public static void WithTimeouts()
    {
        lock (Gate)
        {
            Burn.Start("waiter", () =>
            {
                for (int round = 0; round < 10; round++)
                {
                    Planted.Time("waited", () => Takes(() => Monitor.TryEnter(Gate, 50)));
                    Thread.Sleep(50);
                }
            }).Join();
        }
    }

    public static void OnHandles() => Burn.Start("waiter", () =>
    {
        for (int round = 0; round < 4; round++)
        {
            Planted.Time("Probe.Contended.OnEvent", OnEvent);
            Planted.Time("Probe.Contended.OnTask", OnTask);
            Planted.Time("Probe.Contended.OnSemaphore", OnSemaphore);
            Thread.Sleep(30);
        }
    }).Join();

    public static void Deadlock()
    {
        object[] gates = [new(), new(), new()];
        for (int index = 0; index < gates.Length; index++)
        {
            (object own, object next) = (gates[index], gates[(index + 1) % gates.Length]);
            Burn.Start($"ring-{index}", () =>
            {
                Monitor.Enter(own);
                Thread.Sleep(100);
                Takes(() => Monitor.Enter(next));
            });
        }
        Thread.Sleep(1500);
    }

    private static void Alternate(Action enter, Action exit, Action hold)
    {
        Thread holder = Burn.Start("holder", () =>
        {
            for (int round = 0; round < Rounds; round++)
            {
                enter();
                turn = 1;
                hold();
                exit();
                Planted.SleepUntil(() => turn == 0);
            }
        });
        Burn.Start("waiter", () =>
        {
            for (int round = 0; round < Rounds; round++)
            {
                Planted.SleepUntil(() => turn == 1);
                Planted.Time("waited", () => Takes(enter));
                exit();
                turn = 0;
            }
        }).Join();
        holder.Join();
        Planted.Add("count", Rounds);
    }

    [MethodImpl(NoInlining | NoOptimization)] private static void Takes(Action enter) => enter();
    [MethodImpl(NoInlining | NoOptimization)] private static void HoldsAsleep() => Thread.Sleep(50);
    [MethodImpl(NoInlining | NoOptimization)] private static void HoldsBusy() => Burn.For(0.05);
    [MethodImpl(NoInlining | NoOptimization)] private static void OnEvent() => new ManualResetEvent(false).WaitOne(250);
    [MethodImpl(NoInlining | NoOptimization)] private static void OnTask() => Task.Delay(300).Wait();
    [MethodImpl(NoInlining | NoOptimization)] private static void OnSemaphore() => new SemaphoreSlim(0).Wait(200);
}
