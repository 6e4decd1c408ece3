// What Microsoft's TraceEvent reads in a .nettrace file, as JSON: the bytes of the runtime's
// allocation ticks by stack and type, which is what PerfView shows, and the collections.
// With "all" after the file: the number of each event, and the stacks of several kinds.
using System.Text.Json;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

if (args[0].EndsWith(".btl", StringComparison.Ordinal))
{
    Console.WriteLine(JsonSerializer.Serialize(Etw.Read(args[0], onlySamples: args.Length == 1)));
    return;
}
if (args.Length > 1)
{
    Console.WriteLine(JsonSerializer.Serialize(new { events = Everything.Counts(args[0]), stacks = Everything.Stacks(args[0]) }));
    return;
}
using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0]));
var source = log.Events.GetSource();
source.NeedLoadedDotNetRuntimes();
var stacks = new Dictionary<string, long>();
source.Clr.GCAllocationTick += tick =>
{
    var frames = new List<string> { $"[type] {tick.TypeName}" };
    for (TraceCallStack? frame = tick.CallStack(); frame is not null; frame = frame.Caller)
    {
        frames.Insert(0, frame.CodeAddress.FullMethodName.Split('(')[0]);
    }
    string key = string.Join(';', frames);
    stacks[key] = stacks.GetValueOrDefault(key) + tick.AllocationAmount64;
};
source.Process();
var collections = source.Processes().SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? [])
    .Where(collection => collection.IsComplete)
    .Select(collection => new
    {
        number = collection.Number,
        generation = collection.Generation,
        kind = collection.Type.ToString(),
        pause = collection.PauseDurationMSec / 1000,
        handles = collection.HeapStats?.GCHandleCount,
        pinned_objects = collection.HeapStats?.PinnedObjectCount,
    });
Console.WriteLine(JsonSerializer.Serialize(new { stacks, collections, lost = log.EventsLost }));
