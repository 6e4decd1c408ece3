using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Frozen;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.Globalization;
using System.Net;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text;
using System.Text.Json;
using System.Threading.Channels;

namespace Shop;

public enum Grade : sbyte { Poor = -1, Fair, Good = 7 }

[Flags]
public enum Rights : ulong { None = 0, Read = 1, Write = 2, Both = 3, Audit = 1UL << 63 }

[InlineArray(3)]
public struct Three<T>
{
    private T first;
}

public sealed class Shelf
{
    public Grade Grade = Grade.Good;
    public Grade? Maybe = Grade.Poor;
    public Three<(byte, string)> Pairs;
    public Three<short> Numbers;
    public Shelf? Next;
    public Dictionary<string, Grade> Marks = new() { ["a.b"] = Grade.Good };

    public static int Twice(int number) => 2 * number;

    public void Dust() => Next = null;
}

public static class Untouched
{
    public static readonly int Number = Environment.ProcessId;

    static Untouched() => Console.Error.WriteLine(Number);
}

public static class PerType<T>
{
    public static int Size = Unsafe.SizeOf<T>();
}

// It tells what each of its static fields holds, by the class library's own ToString and enumerators.
public static class Values
{
    private static readonly int[] Many = [.. Enumerable.Range(0, 150).Select(number => number * 37 % 151)];
    private static readonly Dictionary<string, int> ByName = Many.ToDictionary(number => $"k{number}");

    public static readonly Grade Negative = Grade.Poor, Unnamed = (Grade)5;
    public static readonly Rights Flags = Rights.Both | Rights.Audit, NoFlags = 0, OddFlags = (Rights)9;
    public static readonly object Boxed = Rights.Write;
    public static readonly int? Some = -5;
    public static readonly Grade? None = null;
    public static readonly long Long = long.MinValue;
    public static readonly double Real = 0.1;
    public static readonly decimal Money = -12345678901234567.890m;
    public static readonly Int128 Wide = Int128.MinValue + 1;
    public static readonly Guid Key = Guid.NewGuid();
    public static readonly TimeSpan Wait = TimeSpan.FromSeconds(-90_061);
    public static readonly Version Version = new(1, 2, 3);
    public static readonly IPAddress Four = IPAddress.Parse("192.0.2.7"), Six = IPAddress.Parse("2001:db8::1:2");
    public static readonly (int, Grade, int, int, int, int, int, int, int) Tuple = (1, Grade.Good, 3, 4, 5, 6, 7, 8, 9);
    public static readonly KeyValuePair<int, Grade> Pair = new(1, Grade.Fair);
    public static readonly Uri Link = new("http://example.invalid/a?b=1");
    public static readonly StringBuilder Builder = new StringBuilder(2).Append("abc").Append('x', 40).Insert(1, "-");
    public static readonly ReadOnlyMemory<char> Word = "one two three".AsMemory(4, 3);
    public static readonly DateTimeOffset Moment = new(2024, 5, 6, 1, 8, 9, TimeSpan.FromMinutes(-210));
    public static readonly DateOnly Day = new(2024, 2, 29);
    public static readonly Type Kind = typeof(List<Shelf>);
    public static readonly Task Done = Task.FromResult(Grade.Good), Pending = new TaskCompletionSource().Task;
    public static readonly Task Failed = Task.FromException(new TimeoutException("late"));
    public static readonly Func<int, int> Function = Shelf.Twice;
    public static readonly Shelf Shelf = new() { Next = new() { Grade = Grade.Fair } };
    public static readonly Action Method = Shelf.Dust, Event = Method + Method + Method;

    public static readonly IEnumerable Memory = new ArraySegment<int>(Many, 3, 20);
    public static readonly IEnumerable Stack = new Stack<int>(Many), Linked = new LinkedList<int>(Many);
    public static readonly IEnumerable Ring = Turned(new Queue<int>(Many), queue => queue.Enqueue(queue.Dequeue()));
    public static readonly IEnumerable Set = Turned(new HashSet<int>(Many), set => set.Remove(set.First()));
    public static readonly IEnumerable Table = Turned(new Hashtable(ByName), table => table.Remove($"k{table.Count}"));
    public static readonly IEnumerable Grades = Many.ToDictionary(number => (Grade)number, number => (Rights)number);
    public static readonly IEnumerable SortedSet = new SortedSet<int>(Many), SortedList = new SortedList<string, int>(ByName);
    public static readonly IEnumerable Sorted = new SortedDictionary<string, int>(ByName);
    public static readonly IEnumerable Wrapped = new ObservableCollection<int>(Many), Closed = ByName.AsReadOnly();
    public static readonly IEnumerable Concurrent = new ConcurrentDictionary<string, int>(ByName);
    public static readonly IEnumerable Queue = Turned(new ConcurrentQueue<int>(), queue =>
    {
        Array.ForEach(Many[..4], queue.Enqueue);
        queue.TryDequeue(out _);
    });
    public static readonly IEnumerable Pile = new ConcurrentStack<int>(Many), Bag = new ConcurrentBag<int>(Many);
    public static readonly IEnumerable Blocking = new BlockingCollection<int>(new ConcurrentQueue<int>(Many));
    public static readonly ImmutableArray<int> FixedArray = [.. Many];
    public static readonly IEnumerable FixedList = Many.ToImmutableList(), FixedMap = ByName.ToImmutableDictionary();
    public static readonly IEnumerable FixedSet = Many.Select(number => (long)number << 32 | 1).Append(0).Append((1L << 32) + 1).ToImmutableHashSet();
    public static readonly IEnumerable FixedSorted = ByName.ToImmutableSortedDictionary(), FixedOrder = Many.ToImmutableSortedSet();
    public static readonly IEnumerable FixedStack = ImmutableStack.Create(Many);
    public static readonly IEnumerable FixedQueue = ImmutableQueue.Create(1, 2).Enqueue(3).Enqueue(4);
    public static readonly IEnumerable FrozenMap = ByName.ToFrozenDictionary(), FrozenNames = ByName.Keys.ToFrozenSet();
    public static readonly IEnumerable FrozenByNumber = Many.ToFrozenDictionary(number => number * 1000), FrozenSet = Many.ToFrozenSet();
    public static readonly IEnumerable FrozenDense = Many.ToFrozenDictionary(number => number), FrozenFew = Many[..3].ToFrozenSet();
    public static readonly IEnumerable FrozenNone = FrozenDictionary<string, int>.Empty;
    public static readonly Channel<int> Unbounded = Filled(Channel.CreateUnbounded<int>()), Bounded = Filled(Channel.CreateBounded<int>(200));
    public static readonly Channel<int> OfOneReader = Filled(Channel.CreateUnbounded<int>(new() { SingleReader = true }));

    [ThreadStatic]
    public static int Depth;
    [ThreadStatic]
    public static string? Name;
    [ThreadStatic]
    public static DateOnly Since;

    public static string Describe()
    {
        (Depth, Name, Since) = (9, "first", Day);
        (Shelf.Pairs[2], Shelf.Numbers[1]) = ((7, "seven"), -2);
        PerType<decimal>.Size++;
        PerType<string>.Size++;
        GC.KeepAlive(typeof(Untouched));
        var all = typeof(Values).GetFields(BindingFlags.Public | BindingFlags.Static).ToDictionary(field => field.Name, field =>
            field.GetValue(null) switch
            {
                Channel<int> => Many.Skip(1).Select(number => Text(number)).ToList(),
                IEnumerable items and not string => items.Cast<object>().Select(Text).ToList(),
                var other => (object)Text(other),
            });
        return JsonSerializer.Serialize(all);
    }

    private static string Text(object? value) => value switch
    {
        null => "null",
        DictionaryEntry entry => $"[{entry.Key}, {entry.Value}]",
        _ => Convert.ToString(value, CultureInfo.InvariantCulture)!,
    };

    private static T Turned<T>(T collection, Action<T> turn)
    {
        for (int count = 0; count < 40; count++)
        {
            turn(collection);
        }
        return collection;
    }

    private static Channel<int> Filled(Channel<int> channel)
    {
        Array.ForEach(Many, number => channel.Writer.TryWrite(number));
        channel.Reader.TryRead(out _);
        return channel;
    }
}
