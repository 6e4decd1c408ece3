using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Native memory, got and given back in every way.
public static unsafe class NativeBlocks
{
    private const int Megabyte = 1 << 20;

    [DllImport("libc")] private static extern void* malloc(nuint size);
    [DllImport("libc")] private static extern void free(void* block);
    [DllImport("libc")] private static extern byte* mmap(void* start, nuint size, int access, int flags, int file, long offset);
    [DllImport("libc")] private static extern int munmap(void* start, nuint size);

    // Each method keeps the megabytes in its name.
    public static void Run()
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        foreach (Action action in new[] { Alloc1, Zeroed2, Aligned3, Realloc4, Global5, Direct6, Mapped7, Library8, Freed0 })
        {
            RuntimeHelpers.PrepareMethod(action.Method.MethodHandle);
            action();
        }
        Console.WriteLine("done");
        Console.ReadLine();
    }

    private static void Repeat(int count, Action action) => Enumerable.Range(0, count).ToList().ForEach(_ => action());

    [MethodImpl(NoInlining | NoOptimization)] private static void Alloc1() => Repeat(4, () => NativeMemory.Alloc(Megabyte / 4));
    [MethodImpl(NoInlining | NoOptimization)] private static void Zeroed2() => NativeMemory.AllocZeroed(2048, 1024);
    [MethodImpl(NoInlining | NoOptimization)] private static void Aligned3() => NativeMemory.AlignedAlloc(3 * Megabyte, 4096);
    [MethodImpl(NoInlining | NoOptimization)] private static void Realloc4() => NativeMemory.Realloc(NativeMemory.Alloc(Megabyte), 4 * Megabyte);
    [MethodImpl(NoInlining | NoOptimization)] private static void Global5() => Marshal.AllocHGlobal(5 * Megabyte);
    [MethodImpl(NoInlining | NoOptimization)] private static void Direct6() => malloc(6 * Megabyte);
    [MethodImpl(NoInlining | NoOptimization)] private static void Library8() => Native.native_leak(8 * Megabyte);

    [MethodImpl(NoInlining | NoOptimization)]
    private static void Mapped7()
    {
        byte* start = Map(10 * Megabyte);
        _ = munmap(start + Megabyte, 2 * Megabyte);
        _ = munmap(start + 9 * Megabyte, Megabyte);
    }

    [MethodImpl(NoInlining | NoOptimization)]
    private static void Freed0()
    {
        free(NativeMemory.Alloc(Megabyte));
        NativeMemory.Free(malloc(Megabyte));
        _ = munmap(Map(Megabyte), Megabyte);
        void* block = NativeMemory.Alloc(Megabyte);
        Burn.Start("freeing", () => NativeMemory.Free(block)).Join();
    }

    private static byte* Map(int size) => mmap(null, (nuint)size, 3, 0x22, -1, 0);

    // Far more blocks than can each be followed. One in ten is kept: 64 bytes, `count` times.
    [MethodImpl(NoInlining | NoOptimization)]
    public static void Storm(int count)
    {
        for (long index = 0; index < count * 10L; index++)
        {
            void* block = NativeMemory.Alloc(64);
            NativeMemory.Free(index % 10 == 0 ? null : block);
        }
    }

    // Resident until its input closes, in megabytes: 100 of objects, 60 in malloc's large blocks,
    // 40 in its arenas, 120 freed there, 30 of stacks and 50 of its own mapping.
    public static void Resident()
    {
        byte[][] objects = [.. Enumerable.Range(0, 2000).Select(_ => Enumerable.Repeat((byte)1, 50_000).ToArray())];
        NativeMemory.Fill(NativeMemory.Alloc(60_000_000), 60_000_000, 1);
        nint[] blocks = [.. Enumerable.Range(0, 16_000).Select(_ => (nint)NativeMemory.Alloc(10_000))];
        foreach (int index in Enumerable.Range(0, blocks.Length))
        {
            NativeMemory.Fill((void*)blocks[index], 10_000, 1);
            NativeMemory.Free(index % 4 == 3 ? null : (void*)blocks[index]);
        }
        NativeMemory.Fill(Map(50_000_000), 50_000_000, 1);
        using var filled = new CountdownEvent(10);
        Repeat(10, () => Burn.Start("deep", () => FillStack(filled)));
        filled.Wait();
        GC.Collect();
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        GC.KeepAlive(objects);
    }

    // Its size has nothing in the low 32 bits. 200 MB of it are resident.
    public static void HugeBlock()
    {
        NativeMemory.Fill(NativeMemory.Alloc((nuint)1 << 32), 200_000_000, 1);
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
    }

    [MethodImpl(NoInlining | NoOptimization)]
    private static void FillStack(CountdownEvent filled)
    {
        Span<byte> space = stackalloc byte[3_000_000];
        space.Fill(1);
        filled.Signal();
        Thread.Sleep(Timeout.Infinite);
    }
}
