using System.Collections.Concurrent;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading.Channels;

namespace Shop;

public class Parcel
{
    public readonly byte[] Content = new byte[2000];

    public void Drop() => Content[0] = 0;
}

public sealed class Listed : Parcel;

public sealed class Indexed : Parcel;

public sealed class Hop(object? next)
{
    public object? Next = next;
}

public sealed class Picture : SafeHandle
{
    public const int Size = 60_000;

    public Picture() : base(0, true) => handle = Owners.Filled(Size);

    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        Marshal.FreeHGlobal(handle);
        return true;
    }
}

// Leaks that belong to an owner, each beside a healthy case that looks like it.
public static class Owners
{
    private static readonly CancellationTokenSource Stopping = new(), Linking = new(), Healthy = new();
    private static readonly List<object> InUse = [];
    private static readonly Channel<Parcel> Outbox = Channel.CreateUnbounded<Parcel>();
    private static readonly ConcurrentQueue<long> Readings = new();
    private static readonly ConcurrentQueue<Parcel> ParcelPool = new();
    private static readonly byte[] Buffer = new byte[8_000_000];
    private static readonly List<Parcel> Recent = [];
    private static readonly Dictionary<int, Parcel> Index = [];
    private static readonly List<Type> KnownTypes = [];
    private static readonly List<byte[]> Pages = [];
    private static readonly List<CancellationTokenRegistration> FirstRegistration = [];
    // The list is on the shortest path to a chain that grows, but it neither grows nor retains it.
    private static readonly List<Hop> Observed = [new(null)];
    private static readonly Hop Owner = new(new Hop(new Hop(new Hop(Observed[0]))));
    private static byte[]? scratch = new byte[4_000_000];

    public static void Plant()
    {
        var thread = new Thread(PlantAll);
        thread.Start();
        thread.Join();
        for (int count = 0; count < 3; count++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    // As many bytes of one type come as go, and none has moved.
    public static void Replace()
    {
        Pages.AddRange(Enumerable.Range(0, scratch!.Length / 4000).Select(_ => new byte[4000]));
        scratch = null;
        for (int count = 0; count < 1000; count++)
        {
            Stopping.Token.Register(new Parcel().Drop);
        }
        for (int count = 0; count < 50_000; count++)
        {
            Observed[0].Next = new Hop(Observed[0].Next);
        }
        GC.KeepAlive(Owner);
    }

    public static void HoldNativeMemory()
    {
        InUse.AddRange(Enumerable.Range(0, 1000).Select(_ => new Picture()));
        var other = new Thread(() => InUse.AddRange([.. Enumerable.Range(0, 300).Select(_ => new Picture())]));
        other.Start();
        other.Join();
        for (int count = 0; count < 30; count++)
        {
            Filled(1_000_000);
        }
    }

    public static unsafe nint Filled(int size)
    {
        nint block = Marshal.AllocHGlobal(size);
        NativeMemory.Fill((void*)block, (nuint)size, 7);
        return block;
    }

    // So many megabytes of heap, and a quarter more of native memory.
    public static void HoldBulk(int megabytes)
    {
        for (int held = 0; held < megabytes; held += 100)
        {
            InUse.Add(new byte[100_000_000]);
            Filled(125_000_000);
        }
    }

    private static void PlantAll()
    {
        FirstRegistration.Add(Stopping.Token.Register(() => { }));
        for (int count = 0; count < 2000; count++)
        {
            Stopping.Token.Register(new Parcel().Drop);
            CancellationTokenSource.CreateLinkedTokenSource(Linking.Token);
            var used = CancellationTokenSource.CreateLinkedTokenSource(Healthy.Token);
            InUse.Add(used);
            Outbox.Writer.TryWrite(new Parcel());
            ParcelPool.Enqueue(new Parcel());
        }
        for (int count = 0; count < 150_000; count++)
        {
            Readings.Enqueue(Buffer[count]);
        }
        for (int count = 0; count < 100; count++)
        {
            Recent.Add(new Indexed());
            Index[count] = count < 60 ? Recent[^1] : new Listed();
        }
        KnownTypes.AddRange([LoadAndUnload(), LoadAndUnload()]);
        LoadAndUnload();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Type LoadAndUnload()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Type type = context.LoadFromAssemblyPath(Path.Combine(AppContext.BaseDirectory, "Plugin.dll")).GetType("Plugin.Keeper")!;
        context.Unload();
        return type;
    }
}
