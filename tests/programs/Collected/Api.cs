using System.Runtime;
using System.Runtime.InteropServices;
using static Collected.Garbage;

namespace Collected;

internal static class Api
{
    public static object Describe()
    {
        Make(1000);
        long threadBefore = GC.GetAllocatedBytesForCurrentThread();
        Make(12_800_000);
        long ofThread = GC.GetAllocatedBytesForCurrentThread() - threadBefore;
        long allBefore = GC.GetTotalAllocatedBytes(precise: true);
        Elsewhere(() => { Make(12_800_000); return 0; });
        long ofAll = GC.GetTotalAllocatedBytes(precise: true) - allBefore;

        long usedBefore = GC.GetTotalMemory(forceFullCollection: true);
        byte[][] kept = [new byte[8_000_000], .. Enumerable.Range(0, 2000).Select(_ => new byte[976])];
        long grown = GC.GetTotalMemory(forceFullCollection: true) - usedBefore;

        GCHandle[] pins = [.. kept[1..8].Select(each => GCHandle.Alloc(each, GCHandleType.Pinned))];
        int[] before = [.. Enumerable.Range(0, 3).Select(GC.CollectionCount)];
        object item = new();
        int young = GC.GetGeneration(item);
        GC.Collect(0);
        GC.Collect();
        int[] counts = [.. Enumerable.Range(0, 3).Select(generation => GC.CollectionCount(generation) - before[generation])];
        GCMemoryInfo info = GC.GetGCMemoryInfo();
        bool isLast = info.Index == GC.CollectionCount(0);
        GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        GC.AddMemoryPressure(100_000_000);
        GC.KeepAlive(kept);
        return new
        {
            ofThread,
            ofAll,
            grown,
            counts,
            young,
            old = GC.GetGeneration(item),
            isLast,
            info.Generation,
            info.Compacted,
            info.PinnedObjectsCount,
            used = info.HeapSizeBytes - info.FragmentedBytes,
            usedAtStart = usedBefore,
            parts = info.GenerationInfo.ToArray().Select(part => part.SizeAfterBytes - part.FragmentationAfterBytes),
            info.TotalCommittedBytes,
            info.TotalAvailableMemoryBytes,
            info.MemoryLoadBytes,
            pause = info.PauseDurations[0].TotalSeconds,
            allPauses = GC.GetTotalPauseDuration().TotalSeconds,
            background = GC.GetGCMemoryInfo(GCKind.Background).Index,
            latency = GCSettings.LatencyMode.ToString(),
            GCSettings.IsServerGC,
            limit = GC.GetConfigurationVariables()["GCHeapHardLimit"],
            collections = GC.CollectionCount(0),
        };
    }

    public static object NoGcRegions()
    {
        using var called = new ManualResetEventSlim();
        bool Fails(Action action)
        {
            try
            {
                action();
                return false;
            }
            catch (Exception error) when (error is InvalidOperationException or ArgumentOutOfRangeException)
            {
                return true;
            }
        }

        GC.TryStartNoGCRegion(40_000_000);
        int before = GC.CollectionCount(0);
        GC.RegisterNoGCRegionCallback(10_000_000, called.Set);
        Make(5_000_000);
        bool notEarly = !called.Wait(50);
        Make(30_000_000);
        bool[] within = [notEarly, called.Wait(20_000), GC.CollectionCount(0) == before, GCSettings.LatencyMode == GCLatencyMode.NoGCRegion,
            !Fails(GC.EndNoGCRegion)];

        GC.TryStartNoGCRegion(1_000_000);
        Make(20_000_000);
        bool exceeded = GCSettings.LatencyMode != GCLatencyMode.NoGCRegion && Fails(GC.EndNoGCRegion);
        GC.TryStartNoGCRegion(1_000_000);
        GC.Collect();
        return new { within, exceeded, induced = Fails(GC.EndNoGCRegion), tooLarge = Fails(() => GC.TryStartNoGCRegion(1L << 50)) };
    }
}
