using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static Collected.Garbage;

namespace Collected;

// Every way in which an object can hold a reference, and a stack an object.
internal static unsafe class Shapes
{
    private record struct Mixed(long Before, string First, int Between, string Second, string Third, double After);

    private class Base
    {
        public string? First;
        public long Number;
    }

    private sealed class Derived : Base
    {
        public Mixed Inner;
    }

    public static Dictionary<string, bool> All() => new Func<bool>[]
    {
        ArraysOfStructs, ArraysOfMoreDimensions, InheritedFields, CopiedReferences, InteriorPointers,
        PointerPastTheEnd, PinnedHeap, FrozenObjects, DeepList, NewMemoryIsZero,
    }.ToDictionary(check => check.Method.Name, check => check());

    private static string Text(int number) => $"text {number}";

    private static Mixed MixedOf(int number) => new(number, Text(number), number, Text(-number), Text(number + 1), number);

    // What only an old object refers to must outlive a young collection, and the reuse of its memory.
    private static bool Survives<T>(T holder, Action<T> store, Func<T, bool> isIntact)
    {
        GC.Collect();
        store(holder);
        GC.Collect(0);
        Make(2_000_000);
        bool afterYoung = isIntact(holder);
        GC.Collect();
        Make(2_000_000);
        return afterYoung && isIntact(holder);
    }

    private static bool ArraysOfStructs() => new[] { 1, 7, 300, 20_000 }.All(length => Survives(
        new Mixed[length],
        items =>
        {
            for (int index = 0; index < length; index += 3)
            {
                items[index] = MixedOf(index);
            }
        },
        items => Enumerable.Range(0, length).All(index => items[index] == (index % 3 == 0 ? MixedOf(index) : default))));

    private static bool ArraysOfMoreDimensions() => Survives(
        (Plain: new string[40, 50], Structs: new Mixed[9, 11]),
        both => (both.Plain[39, 49], both.Plain[0, 0], both.Structs[8, 10]) = (Text(1), Text(2), MixedOf(3)),
        both => both.Plain[39, 49] == Text(1) && both.Plain[0, 0] == Text(2) && both.Structs[8, 10] == MixedOf(3));

    private static bool InheritedFields() => Survives(
        new Derived(),
        own => (own.First, own.Number, own.Inner) = (Text(1), 2, MixedOf(3)),
        own => own.First == Text(1) && own.Number == 2 && own.Inner == MixedOf(3));

    private static bool CopiedReferences() => Survives(
        new string[50_000],
        items => Enumerable.Range(0, 1000).Select(Text).ToArray().CopyTo(items, 48_999),
        items => items[48_999..^1].SequenceEqual(Enumerable.Range(0, 1000).Select(Text)));

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Span<int> MiddleOf(int length) => Enumerable.Range(0, length).ToArray().AsSpan(length / 2);

    private static bool InteriorPointers()
    {
        Span<int> small = MiddleOf(10), medium = MiddleOf(2000), large = MiddleOf(3_000_000);
        for (int generation = 0; generation <= 2; generation++)
        {
            GC.Collect(generation);
            Make(2_000_000);
        }
        return small[4] == 9 && medium[0] == 1000 && large[^1] == 2_999_999;
    }

    private static bool PointerPastTheEnd()
    {
        ref int end = ref Unsafe.Add(ref MemoryMarshal.GetReference(MiddleOf(8)), 4);
        GC.Collect();
        Make(2_000_000);
        return Unsafe.Add(ref end, -1) == 7;
    }

    private static bool PinnedHeap()
    {
        string[] items = GC.AllocateArray<string>(100, pinned: true);
        void* before = Unsafe.AsPointer(ref items[0]);
        return Survives(items, own => own[99] = Text(5), own => own[99] == Text(5) && Unsafe.AsPointer(ref own[0]) == before);
    }

    private static bool FrozenObjects()
    {
        const string Literal = "a literal";
        var weak = new WeakReference(Literal);
        GC.Collect();
        return GC.GetGeneration(Literal) == int.MaxValue && ReferenceEquals(weak.Target, Literal);
    }

    private static bool DeepList()
    {
        var list = new LinkedList<int>(Enumerable.Range(0, 300_000));
        GC.Collect();
        return list.SequenceEqual(Enumerable.Range(0, 300_000));
    }

    private static bool NewMemoryIsZero()
    {
        var random = new Random(1);
        for (int round = 0; round < 600; round++)
        {
            int length = random.Next(1 << random.Next(22));
            byte[] bytes = round % 5 == 0 ? GC.AllocateUninitializedArray<byte>(length) : new byte[length];
            if (round % 5 != 0 && bytes.AsSpan().ContainsAnyExcept((byte)0))
            {
                return false;
            }
            bytes.AsSpan().Fill(0xFF);
        }
        return true;
    }
}
