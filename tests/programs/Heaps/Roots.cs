using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

// Each "By" type has objects that only one kind of root or edge holds. No "Dead" one is held.
public sealed class ByStatic;
public sealed class ByGenericStatic;
public sealed class ByStaticStruct;
public sealed class ByThreadStatic;
public sealed class ByGenericThreadStatic;
public sealed class ByStack;
public sealed class BySpinner;
public sealed class ByThrower;
public sealed class ByInterior { public long Inside; }
public sealed class ByHandle;
public sealed class ByDependent;
public sealed class ByStructArray;
public sealed class ByPlugin;
public struct ByPin { public long Value; }
public sealed class DeadPlain;
public sealed class DeadWeak;
public sealed class DeadDependent;

public static class Cache<T>
{
    public static object? Item;
    [ThreadStatic] public static object? OnThread;
}

public static class Roots
{
    private static readonly ConditionalWeakTable<object, object> Attached = new();
    private static readonly List<WeakReference> Watched = [];
    private static readonly CountdownEvent Planted = new(1);
    private static ByStatic? plain;
    private static (long, ByStaticStruct?) inStruct;
    private static (int, ByStructArray?, long, ByStructArray?)[] inItems = [];
    private static object? fromPlugin;
    [ThreadStatic] private static ByThreadStatic? onThread;
    private static volatile bool never;

    public static void Plant()
    {
        plain = new ByStatic();
        inStruct = (1, new ByStaticStruct());
        inItems = [.. Enumerable.Range(0, 5).Select(index => (index, (ByStructArray?)new(), 0L, (ByStructArray?)new()))];
        Cache<Order>.Item = new ByGenericStatic();
        Attached.Add(plain, new ByDependent());
        GCHandle.Alloc(new ByPin[3], GCHandleType.Pinned);
        // From several threads, so that the handles are in the tables of several processors.
        for (int count = 0; count < 8; count++)
        {
            RunToEnd(() => Enumerable.Range(0, 100).ToList().ForEach(_ => GCHandle.Alloc(new ByHandle())));
        }
        RunToEnd(LoadPlugin);
        Start(HoldOnThread);
        Start(HoldInside);
        Planted.Signal();
        Planted.Wait();
    }

    // On a thread of its own, so that no stale local holds any.
    public static void MakeGarbage() => RunToEnd(() =>
    {
        for (int count = 0; count < 100; count++)
        {
            Watched.Add(new WeakReference(new DeadWeak()));
            Attached.Add(new DeadPlain(), new DeadDependent());
        }
    });

    public static void KeepBusy()
    {
        Planted.Reset(1);
        Start(Spin);
        Start(Throw);
        Planted.Signal();
        Planted.Wait();
    }

    private static void RunToEnd(ThreadStart work)
    {
        var thread = new Thread(work);
        thread.Start();
        thread.Join();
    }

    private static void Start(ThreadStart work)
    {
        Planted.AddCount();
        new Thread(work) { IsBackground = true }.Start();
    }

    // The context has been told to unload, and one object of one of its types keeps it.
    private static void LoadPlugin()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Type type = context.LoadFromAssemblyPath(typeof(Plugin.Keeper).Assembly.Location).GetType("Plugin.Keeper")!;
        fromPlugin = Activator.CreateInstance(type, new ByPlugin());
        context.Unload();
    }

    [MethodImpl(NoInlining)]
    private static void SetThreadStatics()
    {
        onThread = new ByThreadStatic();
        Cache<Order>.OnThread = new ByGenericThreadStatic();
    }

    [MethodImpl(NoInlining)]
    private static void HoldOnThread()
    {
        SetThreadStatics();
        var held = new ByStack();
        Escape(held);
        Planted.Signal();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(held);
    }

    [MethodImpl(NoInlining)]
    private static ref long Inside() => ref new ByInterior().Inside;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void HoldInside()
    {
        ref long inside = ref Inside();
        Planted.Signal();
        Thread.Sleep(Timeout.Infinite);
        inside++;
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Spin()
    {
        var held = new BySpinner();
        Escape(held);
        Planted.Signal();
        while (!never)
        {
            Escape(held);
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Throw()
    {
        var held = new ByThrower();
        Planted.Signal();
        while (!never)
        {
            try
            {
                throw new FormatException();
            }
            catch (FormatException)
            {
                Escape(held);
            }
        }
    }

    [MethodImpl(NoInlining)]
    private static void Escape(object held) => never = held is null && (fromPlugin ?? onThread ?? (object?)inStruct.Item2) is null;
}
