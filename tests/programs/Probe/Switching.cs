using System.Runtime.InteropServices;

namespace Probe;

// Threads that pass a byte round through pipes, or that compute. Each line of input changes over.
public static unsafe class Switching
{
    private static volatile bool computes;

    [DllImport("libc")] private static extern int pipe(int[] ends);
    [DllImport("libc")] private static extern nint read(int file, byte* bytes, nint size);
    [DllImport("libc")] private static extern nint write(int file, byte* bytes, nint size);

    public static void Run(int threads)
    {
        int[][] pipes = [.. Enumerable.Range(0, threads).Select(_ => new int[2])];
        Array.ForEach(pipes, ends => _ = pipe(ends));
        for (int index = 0; index < threads; index++)
        {
            (int from, int to) = (pipes[index][0], pipes[(index + 1) % threads][1]);
            Burn.Start("ring", () => Pass(from, to));
        }
        byte token = 0;
        _ = write(pipes[0][1], &token, 1);
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            computes = !computes;
            Console.WriteLine("done");
        }
    }

    private static void Pass(int from, int to)
    {
        for (byte token; read(from, &token, 1) == 1; _ = write(to, &token, 1))
        {
            if (computes)
            {
                Burn.For(0.02);
            }
        }
    }
}
