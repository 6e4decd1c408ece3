using System.Runtime.InteropServices;

namespace Collected;

internal static unsafe class Native
{
    [DllImport("libc")]
    public static extern void* memset(void* start, int value, nuint size);

    [DllImport("libc")]
    public static extern void qsort(void* items, nuint count, nuint size, nint compare);

    [DllImport("libc")]
    public static extern int usleep(uint microseconds);

    [DllImport("libc")]
    public static extern void* mmap(void* start, nuint size, int access, int flags, int file, nint offset);

    [DllImport("libc")]
    public static extern int munmap(void* start, nuint size);
}

internal unsafe delegate int Comparer(int* left, int* right);

internal static class Garbage
{
    public static object? Last { get; set; }

    public static void Make(long bytes)
    {
        for (; bytes > 0; bytes -= 128)
        {
            Last = new long[13];
        }
    }

    public static void CollectAndFinalize()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    // No register or stack slot of the caller's can then hold what `make` has dropped.
    public static T Elsewhere<T>(Func<T> make)
    {
        T result = default!;
        var thread = new Thread(() => result = make());
        thread.Start();
        thread.Join();
        return result;
    }
}
