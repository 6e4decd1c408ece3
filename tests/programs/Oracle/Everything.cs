using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

internal static class Everything
{
    public static Dictionary<string, long> Counts(string path)
    {
        using var source = new EventPipeEventSource(path);
        var counts = new Dictionary<string, long>();
        // An event has its name once a parser wants it. AllEvents then gets each event once.
        source.Clr.All += _ => { };
        source.Dynamic.All += _ => { };
        new ClrRundownTraceEventParser(source).All += _ => { };
        new SampleProfilerTraceEventParser(source).All += _ => { };
        source.AllEvents += each => Add(counts, $"{each.ProviderName}/{each.EventName}", 1);
        source.Process();
        return counts;
    }

    // By metric, with frames as PerfView spells them.
    public static Dictionary<string, Dictionary<string, long>> Stacks(string path)
    {
        using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(path));
        var source = log.Events.GetSource();
        var stacks = new Dictionary<string, Dictionary<string, long>>();
        void Count(string metric, TraceEvent each, long weight)
        {
            var frames = new List<string>();
            for (TraceCallStack? frame = each.CallStack(); frame is not null; frame = frame.Caller)
            {
                TraceCodeAddress code = frame.CodeAddress;
                frames.Insert(0, code.Method is null ? "?!?" : $"{code.ModuleName}!{code.FullMethodName}");
            }
            stacks.TryAdd(metric, []);
            Add(stacks[metric], frames.Count == 0 ? "[truncated]" : string.Join(';', frames), weight);
        }
        new SampleProfilerTraceEventParser(source).ThreadSample += each =>
        {
            Count("wall", each, 1);
            if (each.Type == ClrThreadSampleType.Managed)
            {
                Count("cpu", each, 1);
            }
        };
        source.Clr.GCAllocationTick += each => Count("alloc", each, each.AllocationAmount64);
        source.Clr.ExceptionStart += each => Count("exceptions", each, 1);
        source.Process();
        return stacks;
    }

    private static void Add(Dictionary<string, long> sums, string key, long amount) =>
        sums[key] = sums.GetValueOrDefault(key) + amount;
}
