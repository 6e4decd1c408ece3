using System.Runtime.CompilerServices;

namespace Clrscope.Assertions;

/// <summary>
/// Adds up what threads allocate while they run in one execution context or in those made from it. The runtime
/// counts each thread's bytes exactly, and tells when a thread enters or leaves such a context.
/// </summary>
internal sealed class AllocationMeter
{
    private static readonly AsyncLocal<AllocationMeter?> Current = new(OnChange);

    [ThreadStatic]
    private static long bytesAtEntry;

    private readonly AllocationMeter? outer = Current.Value;
    private long bytes;
    private int threads;
    private volatile bool isStopped;

    public long Bytes => Interlocked.Read(ref bytes);

    /// <summary>A thread that has not left yet has not added its bytes.</summary>
    public bool IsWhole => Volatile.Read(ref threads) == 0;

    /// <summary>The current context with this meter in it.</summary>
    public ExecutionContext Context()
    {
        Current.Value = this;
        ExecutionContext context = ExecutionContext.Capture()!;
        Current.Value = outer;
        return context;
    }

    /// <summary>Forgets what making its context has allocated.</summary>
    public void Reset() => bytes = 0;

    /// <summary>What the block has left running is no longer slowed down.</summary>
    public void Stop() => isStopped = true;

    private static void OnChange(AsyncLocalValueChangedArgs<AllocationMeter?> change)
    {
        long allocated = GC.GetAllocatedBytesForCurrentThread() - bytesAtEntry;
        // Entered first, so that a meter which both have is never without a thread.
        for (AllocationMeter? meter = change.CurrentValue; meter != null; meter = meter.outer)
        {
            Interlocked.Increment(ref meter.threads);
        }
        for (AllocationMeter? meter = change.PreviousValue; meter != null; meter = meter.outer)
        {
            Interlocked.Add(ref meter.bytes, allocated);
            Interlocked.Decrement(ref meter.threads);
        }
        bool isMetered = change.CurrentValue is { isStopped: false };
        AgentEvents.Log.WantsEveryObject(isMetered ? 1 : 0);
        if (isMetered)
        {
            UseUpAllocationContext();
        }
        bytesAtEntry = GC.GetAllocatedBytesForCurrentThread();
    }

    // Until then the thread allocates without a call that the agent could see.
    [MethodImpl(MethodImplOptions.NoOptimization)]
    private static void UseUpAllocationContext() => GC.KeepAlive(new Filler[20_000]);
}
