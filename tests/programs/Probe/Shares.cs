using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Each case splits its time between parts, and prints the CPU seconds of each by the kernel's clock.
public static unsafe class Shares
{
    private static readonly Dictionary<string, double> Spent = [];
    private static readonly byte[] Buffer = GC.AllocateArray<byte>(1 << 20, pinned: true);
    private static readonly FileStream Zeros = new("/dev/zero", FileMode.Open, FileAccess.Read, FileShare.Read, 0);

    public static void Run(string name, double seconds)
    {
        (Action Work, double Share)[] parts = name switch
        {
            "loops" => [(LoopA, 0.5), (LoopB, 0.3), (LoopC, 0.2)],
            "leaf" => [(CallerA, 0.7), (CallerB, 0.3)],
            "native" => [(CallsNative, 0.4), (CallsMemset, 0.3), (CallsBack, 0.2), (LoopA, 0.1)],
            "syscalls" => [(Reads, 0.6), (LoopA, 0.4)],
            "deep" => [(Deep, 0.7), (LoopA, 0.3)],
            "sleepers" => [(LoopA, 0.75), (LoopB, 0.25)],
            _ => throw new ArgumentException(name),
        };
        StartSleepers(name == "sleepers" ? 200 : 0);
        const int Turns = 3;
        for (int turn = 0; turn < Turns; turn++)
        {
            foreach (var (work, share) in parts)
            {
                double start = Native.ThreadCpuSeconds();
                Burn.Repeat(seconds * share / Turns, work);
                string part = $"Probe.Shares.{work.Method.Name}";
                Spent[part] = Spent.GetValueOrDefault(part) + Native.ThreadCpuSeconds() - start;
            }
        }
        Console.WriteLine($"{{{string.Join(",", Spent.Select(part => $"\"{part.Key}\":{part.Value}"))}}}");
    }

    public static void StartSleepers(int count)
    {
        for (int index = 0; index < count; index++)
        {
            Burn.Start("sleeper", () => Thread.Sleep(Timeout.Infinite));
        }
    }

    // Left to the tiers, these pass through unoptimised and on-stack-replaced code.
    [MethodImpl(NoInlining)] private static void LoopA() { long x = 1; for (int i = 0; i < 900_000; i++) { x = x * 31 + i; } Burn.Sink = x; }
    [MethodImpl(NoInlining)] private static void LoopB() { long x = 1; for (int i = 0; i < 900_000; i++) { x = x * 33 + i; } Burn.Sink = x; }
    [MethodImpl(NoInlining)] private static void LoopC() { long x = 1; for (int i = 0; i < 900_000; i++) { x = x * 35 + i; } Burn.Sink = x; }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Leaf(long value) => value * 31 + 7;

    // Nearly all prologue and epilogue.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Middle(long value, long other) => Leaf(value) + Leaf(other) + value;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void CallerA() { long x = 1; for (int i = 0; i < 200_000; i++) { x = Middle(x, i); } Burn.Sink = x; }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void CallerB() { long x = 2; for (int i = 0; i < 200_000; i++) { x = Middle(x, i); } Burn.Sink = x; }

    [MethodImpl(NoInlining)]
    private static void CallsNative() => Burn.Sink = (long)Native.native_spin(900_000);

    [MethodImpl(NoInlining)]
    private static void CallsMemset()
    {
        for (int i = 0; i < 50; i++)
        {
            Native.memset(Unsafe.AsPointer(ref Buffer[0]), i, (nuint)Buffer.Length);
        }
    }

    [MethodImpl(NoInlining)]
    private static void CallsBack() => Burn.Sink = (long)Native.native_call_back(&CalledBack, 900_000);

    [UnmanagedCallersOnly]
    private static ulong CalledBack(ulong rounds) => (ulong)Burn.Spin((long)rounds) + 1;

    [MethodImpl(NoInlining)]
    private static void Reads()
    {
        for (int i = 0; i < 50; i++)
        {
            Zeros.ReadExactly(Buffer);
        }
    }

    [MethodImpl(NoInlining)]
    private static void Deep() => Burn.Sink = Recurse(1000);

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static long Recurse(int depth) => (depth == 1 ? Burn.Spin(900_000) : Recurse(depth - 1)) ^ depth;
}
