using System.Diagnostics;
using Clrscope;
using Suite;

namespace Marked;

public static class Regions
{
    // In milliseconds of CPU time: import 600, of which parse 400; export 300; none 100. Tenant a has 600, b 300.
    public static async Task<object> Run()
    {
        await Task.WhenAll(Task.Run(Import), Task.Run(Export));
        return Burn.Cpu(100);
    }

    public static async Task<object> Attached()
    {
        using (Profiler.Region("early"))
        {
            Console.WriteLine("ready");
            Console.ReadLine();
        }
        await Run();
        Console.WriteLine("done");
        return Console.ReadLine() ?? "";
    }

    public static object Unrecorded()
    {
        const int Count = 20_000_000;
        double best = double.MaxValue;
        long bytes = 0;
        for (int round = 0; round < 10; round++)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            long start = Stopwatch.GetTimestamp();
            Enter(Profiler.IsRecording ? Count / 100 : Count / 10);
            best = Math.Min(best, Stopwatch.GetElapsedTime(start).TotalNanoseconds / (Profiler.IsRecording ? Count / 100 : Count / 10));
            bytes += GC.GetAllocatedBytesForCurrentThread() - (round == 0 ? GC.GetAllocatedBytesForCurrentThread() : before);
        }
        return new { bytes, nanoseconds = best, Profiler.IsRecording };
    }

    public static object OwnRecording(string path)
    {
        Burn.Cpu(200);
        bool during;
        using (Profiler.StartRecording(path, "--cpu", "--alloc"))
        using (Profiler.Region("inside"))
        {
            during = Profiler.IsRecording;
            Burn.Cpu(300);
        }
        Burn.Cpu(200);
        return new { during, after = Profiler.IsRecording };
    }

    private static void Enter(int count)
    {
        for (int index = 0; index < count; index++)
        {
            using (Profiler.Region("nothing"))
            {
            }
        }
    }

    private static async Task Import()
    {
        using var label = Profiler.Label("tenant", "outer");
        using var inner = Profiler.Label("tenant", "a");
        using var region = Profiler.Region("import");
        Burn.Cpu(100);
        await Task.Delay(20);
        Task unawaited = Parse(3);
        Burn.Cpu(100);
        Burn.Bytes(300);
        await unawaited;
    }

    private static async Task Parse(int depth)
    {
        using var region = Profiler.Region("parse");
        await Task.Yield();
        Burn.Cpu(100);
        await (depth > 0 ? Parse(depth - 1) : Task.CompletedTask);
    }

    private static void Export()
    {
        // With these, the async locals are in a dictionary.
        AsyncLocal<object>[] others = [.. Enumerable.Range(0, 20).Select(_ => new AsyncLocal<object> { Value = "other" })];
        using var label = Profiler.Label("tenant", "b");
        using var region = Profiler.Region("export <b>|`\u001b[31m");
        var thread = new Thread(() => Burn.Cpu(100));
        thread.Start();
        Parallel.For(0, 4, _ => Burn.Cpu(50));
        Burn.Bytes(100);
        thread.Join();
        GC.KeepAlive(others);
    }
}
