using System.Collections.Concurrent;
using System.IO.Pipes;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// A thread named "ui" that handles short messages, and one long one for each cause of a stall.
public static class EventLoop
{
    private static readonly BlockingCollection<Action> Messages = [];
    private static readonly object Gate = new();
    private static volatile bool busy;

    private sealed record Link(object? Next);

    public static Action Prepare()
    {
        Link? chain = Enumerable.Range(0, 8_000_000).Aggregate((Link?)null, (next, _) => new Link(next));
        GC.Collect();
        var pipe = new AnonymousPipeServerStream(PipeDirection.In);
        var writer = new AnonymousPipeClientStream(PipeDirection.Out, pipe.ClientSafePipeHandle);
        Burn.Start("ui", Loop);
        Stall("warm-up", () => { });
        return () =>
        {
            Stall("cpu", Computes);
            Monitor.Enter(Gate);
            Stall("lock", Locks, () => After(300, () => Monitor.Exit(Gate)));
            Stall("io", () => Reads(pipe), () => After(350, () => writer.WriteByte(1)));
            Stall("sleep", () => Thread.Sleep(250));
            bool collected = false;
            Stall("gc", () => { while (!Volatile.Read(ref collected)) { Burn.Spin(100); } }, () => After(0, () =>
            {
                for (double end = Burn.Now + 0.3; Burn.Now < end;)
                {
                    GC.Collect();
                }
                Volatile.Write(ref collected, true);
            }));
            Stall("jit", () => { for (double end = Burn.Now + 0.3; Burn.Now < end;) { HugeMethod().CreateDelegate<Func<long, long>>()(1); } });
            Stall("end", () => { });
            GC.KeepAlive(chain);
        };
    }

    [MethodImpl(NoInlining)]
    private static void Loop()
    {
        while (true)
        {
            Messages.Take()();
        }
    }

    private static void Stall(string name, Action handler, Action? meanwhile = null)
    {
        for (int index = 0; index < 10; index++)
        {
            Messages.Add(() => Burn.For(0.003));
            Thread.Sleep(20);
        }
        busy = true;
        Messages.Add(() =>
        {
            Planted.Time(name, handler);
            busy = false;
        });
        meanwhile?.Invoke();
        Planted.SleepUntil(() => !busy);
        Thread.Sleep(30);
    }

    private static void After(int milliseconds, Action action)
    {
        Thread.Sleep(milliseconds + 3);
        action();
    }

    private static DynamicMethod HugeMethod()
    {
        var method = new DynamicMethod("Huge", typeof(long), [typeof(long)]);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        for (int index = 0; index < 500; index++)
        {
            il.Emit(OpCodes.Ldc_I8, 3L + index);
            il.Emit(OpCodes.Call, typeof(Math).GetMethod(nameof(Math.Max), [typeof(long), typeof(long)])!);
        }
        il.Emit(OpCodes.Ret);
        return method;
    }

    [MethodImpl(NoInlining | NoOptimization)] private static void Computes() => Burn.For(0.4);
    [MethodImpl(NoInlining | NoOptimization)] private static void Reads(Stream pipe) => pipe.ReadByte();

    [MethodImpl(NoInlining)]
    private static void Locks()
    {
        lock (Gate)
        {
            Burn.Sink++;
        }
    }
}
