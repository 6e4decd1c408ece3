using System.Collections;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.ConstrainedExecution;
using System.Runtime.InteropServices;
using static Collected.Garbage;

namespace Collected;

// When objects die, and when they must not. Each check is true on a sound collector.
internal static unsafe class Lifetimes
{
    private static readonly List<string> Finalized = [];
    private static Mortal? revived;

    public static Dictionary<string, bool> All() => new Func<bool>[]
    {
        StrongHandle, PinnedHandle, WeakHandles, Resurrection, SuppressAndRegister, CriticalFinalizersLast,
        FinalizerKeepsItsFields, DependentChain, DependentCycle, YoungInOldHandles, HashAndLock,
        WeakReferenceToMarshalledDelegate, IdleLockBesideDeadDelegate, CountedHandle, ThreadStatics,
    }.ToDictionary(check => check.Method.Name, check =>
    {
        CollectAndFinalize();
        Finalized.Clear();
        return check();
    });

    private sealed class Mortal(string name, bool revives = false)
    {
        private readonly char[] letters = [.. name];
        public bool Revives = revives;

        ~Mortal()
        {
            Finalized.Add(new string(letters));
            revived = Revives ? this : revived;
        }
    }

    private sealed class Critical : CriticalFinalizerObject
    {
        ~Critical() => Finalized.Add("critical");
    }

    private static bool IsAlive(GCHandle handle) => Elsewhere(() => handle.Target is not null);

    private static bool StrongHandle()
    {
        GCHandle strong = Elsewhere(() => GCHandle.Alloc(new Mortal("held")));
        CollectAndFinalize();
        bool wasHeld = Finalized.Count == 0;
        strong.Free();
        CollectAndFinalize();
        return wasHeld && Finalized is ["held"];
    }

    private static bool PinnedHandle()
    {
        GCHandle pin = Elsewhere(() => GCHandle.Alloc(new[] { 1, 2, 3 }, GCHandleType.Pinned));
        nint before = pin.AddrOfPinnedObject();
        Make(1_000_000);
        GC.Collect();
        return pin.AddrOfPinnedObject() == before && ((int*)before)[2] == 3;
    }

    private static bool WeakHandles()
    {
        object kept = new();
        (WeakReference dead, WeakReference alive) = (Elsewhere(() => new WeakReference(new object())), new(kept));
        GC.Collect();
        return !dead.IsAlive && alive.Target == kept;
    }

    private static bool Resurrection()
    {
        (GCHandle brief, GCHandle tracking) = Elsewhere(() =>
        {
            var mortal = new Mortal("phoenix", revives: true);
            return (GCHandle.Alloc(mortal, GCHandleType.Weak), GCHandle.Alloc(mortal, GCHandleType.WeakTrackResurrection));
        });
        CollectAndFinalize();
        bool cameBack = !IsAlive(brief) && Elsewhere(() => revived is not null && tracking.Target == revived);
        Elsewhere(() =>
        {
            revived!.Revives = false;
            GC.ReRegisterForFinalize(revived);
            return revived = null;
        });
        CollectAndFinalize();
        GC.Collect();
        return cameBack && Finalized is ["phoenix", "phoenix"] && !IsAlive(tracking);
    }

    private static bool SuppressAndRegister()
    {
        Elsewhere(() =>
        {
            var (suppressed, again) = (new Mortal("suppressed"), new Mortal("again"));
            GC.SuppressFinalize(suppressed);
            GC.SuppressFinalize(again);
            GC.ReRegisterForFinalize(again);
            return 0;
        });
        CollectAndFinalize();
        return Finalized is ["again"];
    }

    private static bool CriticalFinalizersLast()
    {
        GCHandle all = Elsewhere(() => GCHandle.Alloc(new object[] { new Critical(), new Mortal("plain"), new Critical() }));
        all.Free();
        CollectAndFinalize();
        return Finalized is ["plain", "critical", "critical"];
    }

    private static bool FinalizerKeepsItsFields()
    {
        Elsewhere(() => Enumerable.Range(0, 5000).Count(number => new Mortal($"m{number}") is not null));
        GC.Collect();
        Make(2_000_000);
        CollectAndFinalize();
        return Finalized.Order().SequenceEqual(Enumerable.Range(0, 5000).Select(number => $"m{number}").Order());
    }

    private static bool DependentChain()
    {
        var table = new ConditionalWeakTable<object, object>();
        (GCHandle head, WeakReference tail) = Elsewhere(() =>
        {
            object[] links = [.. Enumerable.Range(0, 300).Select(_ => new object())];
            foreach (int index in Enumerable.Range(1, 299).OrderBy(index => index * 37 % 300))
            {
                table.Add(links[index - 1], links[index]);
            }
            return (GCHandle.Alloc(links[0]), new WeakReference(links[^1]));
        });
        GC.Collect();
        bool wasHeld = Elsewhere(() => tail.IsAlive && table.Count() == 299);
        head.Free();
        GC.Collect();
        return wasHeld && !tail.IsAlive && !table.Any();
    }

    private static bool DependentCycle()
    {
        DependentHandle handle = Elsewhere(() =>
        {
            object key = new();
            return new DependentHandle(key, new[] { key });
        });
        GC.Collect();
        return handle.TargetAndDependent is (null, null);
    }

    private static bool YoungInOldHandles()
    {
        object key = new();
        GCHandle strong = GCHandle.Alloc(null);
        GCHandle weak = GCHandle.Alloc(key, GCHandleType.Weak);
        var dependent = new DependentHandle(key, null);
        GC.Collect();
        Elsewhere(() =>
        {
            (strong.Target, dependent.Dependent, weak.Target) = (new string('s', 9), new string('d', 9), new object());
            return 0;
        });
        GC.Collect(0);
        Make(1_000_000);
        GC.Collect();
        return strong.Target is "sssssssss" && dependent.Dependent is "ddddddddd" && !IsAlive(weak) && dependent.Target == key;
    }

    private static bool HashAndLock()
    {
        var objects = new List<(object Item, int Hash)>();
        for (int round = 0; round < 3000; round++)
        {
            object item = new();
            // Both together need a sync block.
            lock (item)
            {
                objects.Add((item, item.GetHashCode()));
            }
            if (round % 500 == 0)
            {
                objects.RemoveRange(0, objects.Count / 2);
                GC.Collect(round % 3);
            }
        }
        object held = objects[0].Item;
        lock (held)
        {
            GC.Collect();
            return objects.All(each => each.Item.GetHashCode() == each.Hash) && !Elsewhere(() => Monitor.TryEnter(held));
        }
    }

    private static bool WeakReferenceToMarshalledDelegate()
    {
        WeakReference[] weak = Elsewhere(() =>
        {
            int calls = 0;
            Comparer compare = (_, _) => ++calls;
            var before = new WeakReference(compare, trackResurrection: true);
            Marshal.GetFunctionPointerForDelegate(compare);
            return new[] { before, new WeakReference(compare, trackResurrection: true) };
        });
        CollectAndFinalize();
        GC.Collect();
        return weak.All(each => each.Target is null);
    }

    // The collection in which the delegate dies also frees the sync block of a lock.
    private static bool IdleLockBesideDeadDelegate()
    {
        object[] gate = [new()];
        var weak = new WeakReference(gate[0]);
        for (int round = 0; round < 5; round++)
        {
            int calls = 0;
            Elsewhere(() => Marshal.GetFunctionPointerForDelegate<Comparer>((_, _) => ++calls));
            // More than the object's header can count.
            for (int depth = 0; depth < 100; depth++)
            {
                Monitor.Enter(gate[0]);
            }
            for (int depth = 0; depth < 100; depth++)
            {
                Monitor.Exit(gate[0]);
            }
            GC.Collect();
        }
        return weak.Target == gate[0];
    }

    private sealed class Wrappers : ComWrappers
    {
        protected override ComInterfaceEntry* ComputeVtables(object obj, CreateComInterfaceFlags flags, out int count)
        {
            count = 0;
            return null;
        }

        protected override object? CreateObject(nint externalComObject, CreateObjectFlags flags) => null;

        protected override void ReleaseObjects(IEnumerable objects) => throw new NotSupportedException();
    }

    private static bool CountedHandle()
    {
        var wrappers = new Wrappers();
        nint unknown = Elsewhere(() => wrappers.GetOrCreateComInterfaceForObject(new Mortal("wrapped"), default));
        CollectAndFinalize();
        bool wasHeld = Finalized.Count == 0 && Elsewhere(() => ComWrappers.TryGetObject(unknown, out object? held) && held is Mortal);
        Marshal.Release(unknown);
        CollectAndFinalize();
        CollectAndFinalize();
        GC.KeepAlive(wrappers);
        return wasHeld && Finalized is ["wrapped"];
    }

    [ThreadStatic]
    private static string? ofThread;

    private static bool ThreadStatics() => Elsewhere(() =>
    {
        ofThread = new string('t', 9);
        GC.Collect(0);
        Make(1_000_000);
        GC.Collect();
        return ofThread == "ttttttttt";
    });
}
