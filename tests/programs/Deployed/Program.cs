// Holds 1,234 parcels, and keeps a thread busy until its input ends.
using System.Runtime.CompilerServices;

namespace Deployed;

internal sealed class Parcel;

internal static class Program
{
    private static Parcel[] parcels = [];
    private static long calls;

    private static int Main()
    {
        parcels = [.. Enumerable.Range(0, 1234).Select(_ => new Parcel())];
        new Thread(Work) { Name = "busy", IsBackground = true }.Start();
        // By work and not by time, so that a busy machine too has samples of it.
        while (Volatile.Read(ref calls) < 400_000)
        {
            Thread.Sleep(10);
        }
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        return parcels.Length == 1234 ? 0 : 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Work()
    {
        for (long value = 0; value != 1; calls++)
        {
            value = Spin(value) * 2; // the call
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Spin(long value)
    {
        for (int round = 0; round < 900; round++)
        {
            value = value * 31 + round;
        }
        return value;
    }
}
