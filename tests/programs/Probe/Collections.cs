using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Collections of every kind, and what the runtime itself says of them.
public static class Collections
{
    public static void Run()
    {
        var live = Enumerable.Range(0, 1_000_000).Select(_ => new Parcel()).ToList();
        byte[] large = new byte[5_000_000];
        byte[] pinnedHeap = GC.AllocateArray<byte>(3_000_000, pinned: true);
        for (int round = 0; round < 3; round++)
        {
            long before = GC.GetGCMemoryInfo(GCKind.Background).Index;
            InBackground();
            for (double end = Burn.Now + 5; GC.GetGCMemoryInfo(GCKind.Background).Index == before && Burn.Now < end;)
            {
                Allocate();
            }
        }
        Enumerable.Range(0, 50).ToList().ForEach(_ => Allocate());
        GCHandle[] pins = [.. Enumerable.Range(0, 500).Select(_ => Pin())];
        Induce();
        GCMemoryInfo info = GC.GetGCMemoryInfo(GCKind.FullBlocking);
        GCGenerationInfo[] generations = info.GenerationInfo.ToArray();
        Console.WriteLine(JsonSerializer.Serialize(new
        {
            counts = new[] { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) },
            pause = GC.GetTotalPauseDuration().TotalSeconds,
            background = GC.GetGCMemoryInfo(GCKind.Background).Index,
            number = info.Index,
            promoted = info.PromotedBytes,
            pinned_objects = info.PinnedObjectsCount,
            before = generations.Select(each => each.SizeBeforeBytes - each.FragmentationBeforeBytes),
            after = generations.Select(each => each.SizeAfterBytes - each.FragmentationAfterBytes),
        }));
        GC.KeepAlive((live, large, pinnedHeap, pins));
    }

    private static GCHandle Pin()
    {
        Allocations.Sink = new byte[1000];
        return GCHandle.Alloc(new byte[976], GCHandleType.Pinned);
    }

    [MethodImpl(NoInlining)]
    private static void Allocate()
    {
        for (int index = 0; index < 1000; index++)
        {
            Allocations.Sink = new byte[1000];
        }
    }

    [MethodImpl(NoInlining | NoOptimization)]
    private static void InBackground() => GC.Collect(2, GCCollectionMode.Forced, blocking: false);

    [MethodImpl(NoInlining | NoOptimization)]
    private static void Induce() => GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
}
