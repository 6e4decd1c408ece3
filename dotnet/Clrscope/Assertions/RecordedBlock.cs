using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Clrscope.Assertions;

/// <summary>The block of an assertion. It runs in a region of its own, which keeps other tests out of its figures.</summary>
internal sealed class RecordedBlock : IDisposable
{
    private static readonly AsyncLocal<string?> Regions = new();
    private static int count;

    private readonly SharedRecording shared;
    private readonly Recording recording;
    private readonly string region = $"Clrscope assertion {Interlocked.Increment(ref count)}";
    private readonly ExecutionContext context;

    public RecordedBlock(SharedRecording shared)
    {
        if (ExecutionContext.IsFlowSuppressed())
        {
            throw new ClrscopeException("An assertion follows its block by the execution context. Call it outside of ExecutionContext.SuppressFlow.");
        }
        this.shared = shared;
        recording = shared.Join();
        if (!Profiler.IsRecording)
        {
            shared.Leave();
            throw new ClrscopeException(
                "clrscope cannot tell the block from other work, because the event source of Clrscope.dll is off. "
                + "Keep that assembly's name, and do not set EventSourceSupport to false.");
        }
        Meter = shared == SharedRecording.OfObjects ? new AllocationMeter() : null;
        if (Meter != null)
        {
            AgentPreparation.ShowAllocator();
        }
        ExecutionContext? made = null;
        ExecutionContext.Run(Meter?.Context() ?? ExecutionContext.Capture()!, _ =>
        {
            Regions.Value = ScopeText.WithRegion(Regions.Value, region);
            made = ExecutionContext.Capture();
        }, null);
        context = made!;
        Meter?.Reset();
    }

    public AllocationMeter? Meter { get; }

    public void Run(Action block) => ExecutionContext.Run(context, Call, block);

    public async Task RunAsync(Func<Task> block)
    {
        var start = new Start(block);
        ExecutionContext.Run(context, Start.Call, start);
        await start.Task!.ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
    }

    /// <summary>Waits for a moment for the threads that are just leaving the block.</summary>
    public void WaitForThreads()
    {
        SpinWait.SpinUntil(() => Meter?.IsWhole ?? true, TimeSpan.FromSeconds(1));
        Meter?.Stop();
    }

    /// <summary>The report of the whole recording, with all that has happened so far.</summary>
    public JsonElement WholeReport(string metric)
    {
        recording.Flush();
        return recording.ReportJson("--metric", metric);
    }

    /// <summary>The same for the block alone. Null if it has nothing in <paramref name="whole"/>.</summary>
    public JsonElement? OwnReport(JsonElement whole) =>
        whole.Rows("regions").Any(row => row.Text("name") == region && row.Number("samples") != 0)
            ? recording.ReportJson("--metric", whole.Text("metric"), "--region", region)
            : null;

    public void Dispose()
    {
        Meter?.Stop();
        shared.Leave();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Call(object? block) => ((Action)block!)();

    private sealed class Start(Func<Task> block)
    {
        private readonly Func<Task> block = block;

        public Task? Task { get; private set; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Call(object? state)
        {
            var own = (Start)state!;
            own.Task = own.block();
        }
    }
}
