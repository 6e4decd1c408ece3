using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// A service in miniature. Every millisecond it makes garbage, and does one more thing that is or
// is not a fault. It runs for the given time, or with zero until its input closes.
public static unsafe class Retention
{
    private static readonly List<byte[]> Forgotten = [];
    private static readonly Queue<byte[]> Recent = new();
    private static readonly Queue<nint> RecentNative = new();
    private static readonly Queue<GCHandle> Pins = new();
    private static long kept;

    public static void Run(string fault, double seconds)
    {
        Action step = fault switch
        {
            "leak" => Leak,
            "batch" => Compute,
            "native-leak" => LeakNative,
            "library-leak" => LeakInLibrary,
            "queue" => Rotate,
            "mid-life" => RotateSlowly,
            "boxing" => Box,
            "large" => ChurnLarge,
            "pinning" => Pin,
            _ => throw new ArgumentException(fault),
        };
        byte[][] cache = FillCache();
        bool closed = false;
        if (seconds == 0)
        {
            Burn.Start("input", () =>
            {
                AnswerAfterFullCollections();
                Volatile.Write(ref closed, true);
            });
        }
        Console.WriteLine("ready");
        for (double end = Burn.Now + seconds; seconds == 0 ? !Volatile.Read(ref closed) : Burn.Now < end;)
        {
            MakeGarbage();
            step();
            Thread.Sleep(1);
        }
        Console.WriteLine(kept);
        GC.KeepAlive(cache);
    }

    // Answers each line once a collection of generation 2 has both begun and ended.
    private static void AnswerAfterFullCollections()
    {
        while (Console.ReadLine() is not null)
        {
            for (int wanted = GC.CollectionCount(2) + 2; GC.CollectionCount(2) < wanted;)
            {
                Thread.Sleep(10);
            }
            Console.WriteLine("collected");
        }
    }

    [MethodImpl(NoInlining)]
    private static byte[][] FillCache() => [.. Enumerable.Range(0, 10_000).Select(_ => new byte[1000])];

    [MethodImpl(NoInlining)]
    private static void MakeGarbage()
    {
        for (int index = 0; index < 100; index++)
        {
            Allocations.Sink = new char[500 + Random.Shared.Next(500)];
        }
        NativeMemory.Free(NativeMemory.Alloc(50_000));
    }

    [MethodImpl(NoInlining)]
    private static void Leak()
    {
        for (int index = 0; index < 10; index++)
        {
            Forgotten.Add(new byte[2000 + Random.Shared.Next(2000)]); // the managed leak
        }
    }

    // It keeps its results, and is busy for most of the time.
    private static void Compute()
    {
        Burn.Repeat(0.004, static () => Burn.Sink += Burn.Spin(10_000));
        Leak();
    }

    [MethodImpl(NoInlining)]
    private static void LeakNative()
    {
        NativeMemory.Fill(NativeMemory.Alloc(20_000), 20_000, 1); // the native leak
        kept += 20_000;
    }

    [MethodImpl(NoInlining)]
    private static void LeakInLibrary() => kept += Native.native_leak(10_000);

    [MethodImpl(NoInlining)]
    private static void Rotate() => Rotate(200);

    [MethodImpl(NoInlining)]
    private static void RotateSlowly()
    {
        for (int index = 0; index < 5; index++)
        {
            Rotate(1500);
        }
    }

    private static void Rotate(int length)
    {
        Recent.Enqueue(new byte[30_000]);
        RecentNative.Enqueue(Marshal.AllocHGlobal(30_000));
        if (Recent.Count > length)
        {
            Recent.Dequeue();
            Marshal.FreeHGlobal(RecentNative.Dequeue());
        }
    }

    [MethodImpl(NoInlining)]
    private static void Box()
    {
        for (int index = 0; index < 10_000; index++)
        {
            Allocations.Sink = index;
        }
    }

    [MethodImpl(NoInlining)]
    private static void ChurnLarge() => Allocations.Sink = new long[50_000];

    [MethodImpl(NoInlining)]
    private static void Pin()
    {
        for (int index = 0; index < 10; index++)
        {
            Pins.Enqueue(GCHandle.Alloc(new byte[100], GCHandleType.Pinned));
            if (Pins.Count > 1000)
            {
                Pins.Dequeue().Free();
            }
        }
    }

    // Four groups of 60 MB: three die in generations 0, 1 and 2, and one stays. The server collector
    // may decline to promote, so it prints the bytes that were dropped in each generation, and those
    // that stay in each, after the number of dead objects that the collector has not freed.
    public static void Generations()
    {
        var groups = new byte[4][][];
        var watched = new List<WeakReference>();
        long[] dropped = new long[3], staying = new long[3];
        GC.TryStartNoGCRegion(200_000_000);
        groups[3] = Stay();
        groups[2] = DieOld();
        GC.EndNoGCRegion();
        GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.TryStartNoGCRegion(200_000_000);
        groups[1] = DieInTheMiddle();
        groups[0] = DieYoung();
        GC.EndNoGCRegion();
        for (int generation = 0; generation < 3; generation++)
        {
            Weigh(groups[generation], dropped);
            Drop(groups, generation, watched);
            GC.Collect(generation, GCCollectionMode.Forced, blocking: true, compacting: true);
        }
        Weigh(groups[3], staying);
        int alive = watched.Count(reference => reference.IsAlive);
        Console.WriteLine($"[{alive}, [{string.Join(',', dropped)}], [{string.Join(',', staying)}]]");
        GC.KeepAlive(groups);
    }

    [MethodImpl(NoInlining)]
    private static void Weigh(byte[][] group, long[] byGeneration)
    {
        foreach (byte[] item in group)
        {
            byGeneration[GC.GetGeneration(item)] += item.Length + 24;
        }
    }

    [MethodImpl(NoInlining)]
    private static void Drop(byte[][][] groups, int index, List<WeakReference> watched)
    {
        watched.AddRange(groups[index].Select(item => new WeakReference(item, trackResurrection: true)));
        Array.Clear(groups[index]);
    }

    [MethodImpl(NoInlining)] private static byte[][] Stay() => Group()[..];
    [MethodImpl(NoInlining)] private static byte[][] DieOld() => Group()[..];
    [MethodImpl(NoInlining)] private static byte[][] DieInTheMiddle() => Group()[..];
    [MethodImpl(NoInlining)] private static byte[][] DieYoung() => Group()[..];

    private static byte[][] Group() => [.. Enumerable.Range(0, 3000).Select(_ => new byte[19_976])];
}
