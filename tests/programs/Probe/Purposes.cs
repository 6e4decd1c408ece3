using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace Probe;

// Each of these keeps one part of the runtime busy.
public static class Purposes
{
    private static readonly object Gate = new();
    private static readonly byte[] Source = new byte[100_000];
    private static readonly byte[] Target = new byte[100_000];
    private static readonly object[] Boxes = [1, 2L, "three", new List<string>(), new string[1]];
    private static readonly IShape[] Shapes = [new Circle(), new Square(), new Line(), new Dot()];
    private static Type[]? arguments;
    private static int loaded;

    public static object? Kept { get; set; }

    public static void Run(string kind, double seconds)
    {
        Action step = kind switch
        {
            "allocation" => Allocate,
            "cast" => Cast,
            "reflection" => Reflect,
            "throwing" => Throw,
            "locks" => Lock,
            "copy" => Copy,
            "types" => LoadTypes,
            "threads" => StartThread,
            "dispatch" => Dispatch,
            "stores" => Store,
            "regex" => CompileRegex,
            "spin" => static () => Burn.Sink += Count(200_000),
            "overloads" => Overloads.Run,
            _ => throw new ArgumentException(kind),
        };
        step();
        Measured(seconds, step);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Measured(double seconds, Action step)
    {
        Burn.Repeat(seconds, step);
        Kept = null;
    }

    private static void Allocate()
    {
        for (int round = 0; round < 10_000; round++)
        {
            Kept = new Circle();
            Kept = new int[round % 32];
            Kept = new object[round % 8];
            Kept = round;
        }
    }

    private static void Cast()
    {
        for (int round = 0; round < 10_000; round++)
        {
            Burn.Sink += (int?)Boxes[0] ?? 0;
            Burn.Sink += Boxes[round % Boxes.Length] is IEnumerable<object> ? 1 : 0;
        }
    }

    private static void Reflect()
    {
        foreach (MethodInfo method in typeof(string).GetMethods())
        {
            Burn.Sink += method.IsDefined(typeof(ObsoleteAttribute)) ? method.MetadataToken : 0;
        }
    }

    private static void Throw()
    {
        var error = new InvalidOperationException();
        for (int round = 0; round < 20; round++)
        {
            try
            {
                throw error;
            }
            catch (InvalidOperationException)
            {
                Burn.Sink++;
            }
        }
    }

    private static void Lock()
    {
        for (int round = 0; round < 10_000; round++)
        {
            lock (Gate)
            {
                Monitor.Pulse(Gate);
            }
        }
    }

    private static void Copy()
    {
        for (int round = 0; round < 100; round++)
        {
            Source.CopyTo(Target.AsSpan());
        }
    }

    private static void LoadTypes()
    {
        arguments ??= [.. typeof(object).Assembly.GetExportedTypes().Where(type => type.IsEnum && !type.IsNested)];
        int count = arguments.Length;
        for (int round = 0; round < 20; round++, loaded++)
        {
            Kept = typeof(Tuple<,,>).MakeGenericType(
                arguments[loaded % count], arguments[loaded / count % count], arguments[loaded / count / count]);
        }
    }

    private static void StartThread() => Burn.Start(null, static () => { }).Join();

    private static void Dispatch()
    {
        int corners = 0;
        for (int round = 0; round < 100_000; round++)
        {
            corners += Shapes[round % 4].Corners();
        }
        Burn.Sink += corners;
    }

    // The barrier goes on to the card table only for a young object in an old one. Its other ways are so short that a
    // processor may take no interrupt there.
    private static void Store()
    {
        var holder = (StrongBox<object>)(Kept ??= new StrongBox<object>());
        while (GC.GetGeneration(holder) < GC.MaxGeneration)
        {
            GC.Collect();
        }
        object young = new();
        for (int round = 0; round < 100_000; round++)
        {
            holder.Value = young;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Count(int rounds)
    {
        long odd = 0;
        for (int round = 0; round < rounds; round++)
        {
            if (round % 3 == 1)
            {
                odd += round;
            }
        }
        return odd;
    }

    private static void CompileRegex() => Burn.Sink += new Regex(@"^\d+-[a-z]+$", RegexOptions.Compiled).Count("12-ab");

    private interface IShape
    {
        int Corners();
    }

    private sealed class Circle : IShape
    {
        public int Corners() => 0;
    }

    private sealed class Square : IShape
    {
        public int Corners() => 4;
    }

    private sealed class Line : IShape
    {
        public int Corners() => 2;
    }

    private sealed class Dot : IShape
    {
        public int Corners() => 1;
    }
}

// They take one, two and three parts of the time.
public static class Overloads
{
    public static void Run()
    {
        Add(100_000);
        Add("200000", []);
        Add(300_000L).Wait();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Add(int rounds) => Burn.Sink += Burn.Spin(rounds);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Add(string rounds, List<int?> more) => Burn.Sink += Burn.Spin(long.Parse(rounds, null)) + more.Count;

    private static async Task Add(long rounds)
    {
        Burn.Sink += Burn.Spin(rounds);
        await Task.CompletedTask;
    }
}
