using System.Diagnostics;
using System.Globalization;
using System.Runtime.Loader;

namespace Shop;

// Work that goes on while the heap is read.
public static class Stress
{
    private static long longestStall = -1;
    private static byte[]? filled;

    public static void Collect()
    {
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.WaitForPendingFinalizers();
    }

    public static void KeepCollecting(string kind)
    {
        var recent = new object[20_000];
        Loop(() =>
        {
            for (int index = 0; index < recent.Length; index += 1 + Random.Shared.Next(3))
            {
                recent[index] = new object[] { new byte[index % 5000 == 0 ? 100_000 : 50] };
            }
            GC.Collect(2, GCCollectionMode.Forced, blocking: kind == "compacting", compacting: kind == "compacting");
            Thread.Sleep(kind == "compacting" ? 2 : 0);
        });
    }

    // Most of its time goes to clearing large arrays, in the place of dead ones that were not blank.
    public static void KeepClearing()
    {
        var recent = new long[3][];
        int turn = 0;
        Loop(() =>
        {
            long[] array = recent[turn++ % recent.Length] = new long[500_000];
            for (int index = 0; index < array.Length; index += 512)
            {
                array[index] = turn;
            }
        });
    }

    public static void KeepUnloading() => Loop(() =>
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type type = context.LoadFromAssemblyPath(typeof(Plugin.Keeper).Assembly.Location).GetType("Plugin.Keeper")!;
        Activator.CreateInstance(type, new object());
        context.Unload();
        GC.Collect();
        GC.WaitForPendingFinalizers();
    });

    // Each page that it writes to is doubled while a forked copy lives.
    public static void KeepRewriting(int megabytes)
    {
        byte[] bytes = new byte[megabytes * 1_000_000];
        void Rewrite()
        {
            for (int index = 0; index < bytes.Length; index += 4096)
            {
                bytes[index]++;
            }
        }
        Rewrite();
        Loop(Rewrite);
    }

    // Writes to all of one array, which the first call makes.
    public static void Fill(int megabytes) => Array.Fill(filled ??= new byte[megabytes * 1_000_000], (byte)1);

    // The longest time in seconds that a thread was kept from running, since the last call.
    public static string LongestStall()
    {
        long longest = Interlocked.Exchange(ref longestStall, 0);
        if (longest < 0)
        {
            long last = Stopwatch.GetTimestamp();
            Loop(() =>
            {
                Thread.Sleep(1);
                long now = Stopwatch.GetTimestamp();
                longestStall = Math.Max(longestStall, now - last);
                last = now;
            });
        }
        return ((double)longest / Stopwatch.Frequency).ToString("F6", CultureInfo.InvariantCulture);
    }

    private static void Loop(Action step) => new Thread(() =>
    {
        while (true)
        {
            step();
        }
    })
    { IsBackground = true }.Start();
}
