using System.IO.Pipes;
using System.Net;
using System.Net.Sockets;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

public static class Waits
{
    private static readonly object Gate = new();

    // One thread goes round three states. Prints the seconds of wall time in each.
    public static void Run(double seconds)
    {
        double[] spent = new double[3];
        Burn.Start("cycler", () =>
        {
            var random = new Random(1);
            for (double end = Burn.Now + seconds; Burn.Now < end;)
            {
                int state = random.Next(3);
                double start = Burn.Now;
                (state switch { 0 => Sleeps, 1 => WaitsForEvent, _ => (Action)Works })();
                spent[state] += Burn.Now - start;
            }
        }).Join();
        Console.WriteLine($"{{\"Probe.Waits.Sleeps\":{spent[0]},\"Probe.Waits.WaitsForEvent\":{spent[1]},\"Probe.Waits.Works\":{spent[2]}}}");
    }

    // For attaching to: threads blocked in different ways and a busy one, until the input closes.
    public static void Serve()
    {
        Monitor.Enter(Gate);
        Burn.Start("in-sleep", SleepsForEver);
        Burn.Start("in-lock", TakesLock);
        Burn.Start("in-read", ReadsPipe);
        Burn.Start("in-accept", Accepts);
        Burn.Start("in-task", WaitsForTask);

        var method = new DynamicMethod("MadeEarlier", typeof(long), null);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I8, 900_000L);
        il.Emit(OpCodes.Call, typeof(Burn).GetMethod(nameof(Burn.Spin))!);
        il.Emit(OpCodes.Neg);
        il.Emit(OpCodes.Ret);
        var work = method.CreateDelegate<Func<long>>();
        Burn.Start("busy", () => Burn.Repeat(double.MaxValue, () => work()));
        Thread.Sleep(200);
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        Console.WriteLine("done");
    }

    [MethodImpl(NoInlining | NoOptimization)] private static void Sleeps() => Thread.Sleep(50);
    [MethodImpl(NoInlining | NoOptimization)] private static void WaitsForEvent() => new ManualResetEvent(false).WaitOne(30);
    [MethodImpl(NoInlining | NoOptimization)] private static void Works() => Burn.For(0.02);
    [MethodImpl(NoInlining)] private static void SleepsForEver() => Thread.Sleep(Timeout.Infinite);
    [MethodImpl(NoInlining)] private static void TakesLock() => Monitor.Enter(Gate);
    [MethodImpl(NoInlining)] private static void WaitsForTask() => new TaskCompletionSource().Task.Wait();

    [MethodImpl(NoInlining)]
    private static void ReadsPipe()
    {
        using var pipe = new AnonymousPipeServerStream(PipeDirection.In);
        pipe.ReadByte();
    }

    [MethodImpl(NoInlining)]
    private static void Accepts()
    {
        using var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        listener.AcceptSocket();
    }
}
