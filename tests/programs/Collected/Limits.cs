using System.Runtime.InteropServices;

namespace Collected;

internal sealed class Parcel(Parcel? next)
{
    public Parcel? Next { get; } = next;
}

internal static class Limits
{
    public static object GiveBack()
    {
        long before = Environment.WorkingSet;
        long full = Garbage.Elsewhere(() =>
        {
            byte[][] all = [.. Enumerable.Range(0, 20_000).Select(index => new byte[index % 200 == 0 ? 1_000_000 : 5000])];
            Array.ForEach(all, bytes => bytes.AsSpan().Fill(1));
            long size = Environment.WorkingSet;
            GC.KeepAlive(all);
            return size;
        });
        GC.Collect();
        return new { grown = full - before, left = Environment.WorkingSet - before };
    }

    // How much could be held, before and after letting it all go.
    public static object Hoard(int size)
    {
        long Fill()
        {
            var all = new List<byte[]>(1_000_000);
            try
            {
                while (true)
                {
                    all.Add(new byte[size]);
                }
            }
            catch (OutOfMemoryException)
            {
                return all.Count * (size + 24L);
            }
        }

        long first = Fill();
        if (GC.CollectionCount(0) == 0)
        {
            // There is no room to print it.
            Environment.Exit((int)(first / 1_000_000));
        }
        return new[] { first, Fill() };
    }

    // Each on a page of its own, with closed pages in between.
    public static unsafe object PinMany(int count)
    {
        var pins = new GCHandle[count];
        for (int index = 0; index < count; index++)
        {
            pins[index] = GCHandle.Alloc(new[] { index }, GCHandleType.Pinned);
            Garbage.Last = new byte[1900];
            Garbage.Make(8000);
        }
        GC.Collect();
        return pins.Index().Count(each => *(int*)each.Item.AddrOfPinnedObject() == each.Index);
    }

    public static object HoldAndWait(int count)
    {
        Parcel? parcels = null;
        for (int index = 0; index < count; index++)
        {
            parcels = new Parcel(parcels);
        }
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            Garbage.Make(50_000_000);
            Console.WriteLine(GC.CollectionCount(0));
        }
        GC.KeepAlive(parcels);
        return "done";
    }

    private static IEnumerable<(int Index, T Item)> Index<T>(this T[] items) => items.Select((item, index) => (index, item));
}
