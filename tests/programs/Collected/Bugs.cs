using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Collected;

internal record struct Pixel(int Colour);

internal sealed class Account
{
    public string Owner = "owner";
    public long Balance;
}

// It frees its memory when it is finalized, which may be while `Fill` runs.
internal sealed unsafe class Canvas
{
    private const int Size = 1 << 20;
    private readonly void* memory = Native.mmap(null, Size, 3, 0x22, -1, 0);

    ~Canvas() => _ = Native.munmap(memory, Size);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Fill(bool keepAlive)
    {
        Canvas? kept = keepAlive ? this : null;
        void* start = memory;
        _ = Native.usleep(100_000);
        Native.memset(start, 1, Size);
        GC.KeepAlive(kept);
    }
}

// Each passes on the stock collector, since too little is allocated for that to run.
internal static unsafe class Bugs
{
    private const int Little = 300_000;

    public static string Plant(string kind)
    {
        Action bug = kind switch
        {
            "stale-write" => () => StaleWrite(Little),
            "stale-read" => StaleRead,
            "stale-native" => StaleNative,
            "stale-field" => StaleField,
            "stale-large" => StaleLarge,
            "stale-late" => () => StaleWrite(300_000_000),
            "stale-beside-pin" => StaleBesidePin,
            "dead-pinned" => DeadPinned,
            "delegate" => DeadDelegate,
            "overrun" => () => Overrun(64, 8, 0x41),
            "overrun-by-one" => () => Overrun(13, 1, 0),
            "overrun-far" => () => Overrun(64, 200, 0x41),
            "overrun-past-the-page" => OverrunPastThePage,
            "overrun-string" => OverrunString,
            "overrun-at-exit" => () => Overrun(64, 1, 0x41, thenAllocate: 0),
            "underrun" => Underrun,
            "keep-alive" => () => new Canvas().Fill(keepAlive: false),
            "forged-reference" => ForgedReference,
            "throw" => () => throw new InvalidOperationException("planted"),
            "none" => Sound,
            _ => throw new ArgumentException(kind),
        };
        bug();
        return "passed";
    }

    private static T* Leak<T>(T[] items) where T : unmanaged
    {
        fixed (T* start = items)
        {
            return start;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleWrite(long allocated)
    {
        var pixels = new Pixel[100];
        Pixel* start = Leak(pixels);
        Garbage.Make(allocated);
        start[10].Colour = 7; // the stale write
        GC.KeepAlive(pixels);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleRead()
    {
        string text = new('x', 100);
        char* start;
        fixed (char* pinned = text)
        {
            start = pinned;
        }
        Garbage.Make(Little);
        Garbage.Last = start[3];
        GC.KeepAlive(text);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleNative()
    {
        var pixels = new Pixel[100];
        Pixel* start = Leak(pixels);
        Garbage.Make(Little);
        Native.memset(start, 0, 4);
        GC.KeepAlive(pixels);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleField()
    {
        var account = new Account();
        Garbage.Last = account;
        long* balance = (long*)Unsafe.AsPointer(ref account.Balance);
        Garbage.Make(Little);
        *balance += 1;
        GC.KeepAlive(account);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleLarge()
    {
        var pixels = new Pixel[100_000];
        Pixel* start = Leak(pixels);
        Garbage.Make(Little);
        start[50_000].Colour = 7;
        GC.KeepAlive(pixels);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void StaleBesidePin()
    {
        Pixel[] pixels;
        GCHandle pin;
        Pixel* start;
        do
        {
            pin = GCHandle.Alloc(new byte[8], GCHandleType.Pinned);
            pixels = new Pixel[4];
            start = Leak(pixels);
        }
        while ((long)start / 4096 != pin.AddrOfPinnedObject() / 4096);
        Garbage.Make(Little);
        start->Colour = 7;
        Garbage.Make(Little);
        GC.KeepAlive(pixels);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void DeadPinned()
    {
        var start = (Pixel*)Garbage.Elsewhere(() => (nint)Leak(GC.AllocateArray<Pixel>(10_000, pinned: true)));
        Garbage.Make(Little);
        start->Colour = 7;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void DeadDelegate()
    {
        int calls = 0;
        nint compare = Garbage.Elsewhere(() => Marshal.GetFunctionPointerForDelegate<Comparer>((_, _) => ++calls));
        Garbage.Make(Little);
        int* items = stackalloc int[2];
        Native.qsort(items, 2, sizeof(int), compare);
    }

    private static void Overrun(int length, int beyond, int value, int thenAllocate = Little)
    {
        // What the stock collector lets it hit.
        var buffers = new[] { new byte[length], new byte[1000] };
        buffers[1] = null!;
        fixed (byte* start = buffers[0])
        {
            Native.memset(start, value, (nuint)(length + beyond));
        }
        Garbage.Make(thenAllocate);
    }

    // After a collection only the page of a pinned buffer stays open.
    private static void OverrunPastThePage()
    {
        fixed (byte* start = new byte[64])
        {
            GC.Collect();
            Native.memset(start, 0x41, 1 << 20);
        }
    }

    private static void OverrunString()
    {
        fixed (char* start = new string('x', 10))
        {
            start[11] = 'x';
        }
        Garbage.Make(Little);
    }

    private static void Underrun()
    {
        fixed (int* start = new int[10])
        {
            start[-2] = 1000;
        }
        Garbage.Make(Little);
    }

    private static void ForgedReference()
    {
        var account = new Account();
        Garbage.Last = account;
        Unsafe.As<string, nint>(ref account.Owner) = 0x1234_5678;
        Garbage.Make(Little);
        account.Owner = "";
    }

    // The same things, done right.
    private static void Sound()
    {
        var pixels = new Pixel[100];
        fixed (Pixel* start = pixels)
        {
            Garbage.Make(Little);
            Native.memset(start, 1, 400);
        }
        Overrun(13, 0, 0x41);
        new Canvas().Fill(keepAlive: true);
        // More dead ones than the collector keeps traps for.
        int* items = stackalloc int[2];
        for (int round = 0; round < 40_000; round++)
        {
            int calls = 0;
            Comparer compare = (_, _) => ++calls;
            Native.qsort(items, 2, sizeof(int), Marshal.GetFunctionPointerForDelegate(compare));
            GC.KeepAlive(compare);
            Environment.ExitCode |= calls - 1;
        }
        try
        {
            Garbage.Last = ((Account?)(Garbage.Last as Account))!.Balance;
            Environment.ExitCode = 1;
        }
        catch (NullReferenceException)
        {
        }
    }
}
