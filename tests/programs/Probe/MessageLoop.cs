using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Probe;

// A thread that takes messages as that of a window does on Windows. One of them freezes it.
public static class MessageLoop
{
    private const uint Short = 0x401, Long = 0x402;
    private static volatile uint thread;

    public static Action Prepare()
    {
        Burn.Start("window", Loop);
        Planted.SleepUntil(() => thread != 0);
        return () =>
        {
            for (int index = 0; index < 20; index++)
            {
                _ = PostThreadMessageW(thread, index == 5 ? Long : Short, 0, 0);
                Thread.Sleep(80);
            }
        };
    }

    private static void Loop()
    {
        uint[] message = new uint[12];
        // This gives the thread its queue.
        _ = PeekMessageW(message, 0, 0, 0, 0);
        thread = GetCurrentThreadId();
        while (GetMessageW(message, 0, 0, 0) > 0)
        {
            if (message[2] == Long)
            {
                Planted.Time("frozen", Freezes);
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Freezes() => Thread.Sleep(500);

    [DllImport("kernel32")]
    private static extern uint GetCurrentThreadId();

    [DllImport("user32")]
    private static extern int GetMessageW([Out] uint[] message, nint window, uint first, uint last);

    [DllImport("user32")]
    private static extern int PeekMessageW([Out] uint[] message, nint window, uint first, uint last, uint flags);

    [DllImport("user32")]
    private static extern int PostThreadMessageW(uint thread, uint message, nint first, nint second);
}
