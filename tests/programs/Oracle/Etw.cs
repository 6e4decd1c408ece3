using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

// What TraceEvent makes of the events of an .etl file, which scripts/etl_files.py has put into BPerf's container.
internal static class Etw
{
    public static object Read(string path, bool onlySamples)
    {
        const int Room = 2 << 20;
        using var events = new BPerfEventSource(path, new(), new byte[Room], new byte[Room], false, (from, start, size, to, _) =>
        {
            Array.Copy(from, start, to, 0, size);
            return size;
        });
        using var log = new TraceLog(TraceLog.CreateFromEventTraceLogFile(events, path + ".etlx"));
        var source = log.Events.GetSource();
        var stacks = new Dictionary<string, Dictionary<(int Process, CallStackIndex Stack), long>>();
        var counts = new Dictionary<string, long>();
        void Count(string metric, TraceEvent each, long weight)
        {
            stacks.TryAdd(metric, []);
            var key = (each.ProcessID, each.CallStackIndex());
            stacks[metric][key] = stacks[metric].GetValueOrDefault(key) + weight;
        }
        source.Kernel.PerfInfoSample += each => Count("cpu", each, log.SampleProfileInterval.Ticks * 100);
        if (!onlySamples)
        {
            source.NeedLoadedDotNetRuntimes();
            source.Clr.GCAllocationTick += each => Count("alloc", each, each.AllocationAmount64);
            source.Clr.ExceptionStart += each => Count("exceptions", each, 1);
            source.Dynamic.All += _ => { };
            source.AllEvents += each =>
            {
                string name = $"{each.ProviderName}/{each.EventName}";
                counts[name] = counts.GetValueOrDefault(name) + 1;
            };
        }
        source.Process();
        return new
        {
            events = counts,
            stacks = stacks.ToDictionary(each => each.Key, each => each.Value.Select(row =>
                new { pid = row.Key.Process, frames = FramesOf(log.CallStacks[row.Key.Stack]), weight = row.Value })),
            collections = onlySamples ? [] : source.Processes().SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? [])
                .Where(each => each.IsComplete)
                .Select(each => new { number = each.Number, generation = each.Generation, pause = each.PauseDurationMSec / 1000 }),
        };
    }

    // Outermost first. Code without a name is spelled as with --addresses.
    private static List<string> FramesOf(TraceCallStack? frame)
    {
        var frames = new List<string>();
        for (; frame is not null; frame = frame.Caller)
        {
            TraceCodeAddress code = frame.CodeAddress;
            ulong start = code.ModuleFile?.ImageBase ?? 0;
            frames.Insert(0, code.Method is not null ? $"{code.ModuleName}!{code.FullMethodName}"
                : $"{code.ModuleFile?.FilePath.Split('\\', '/')[^1]}+0x{code.Address - start:x}");
        }
        return frames;
    }
}
