namespace Probe;

// Throws through filters while collections keep moving the exceptions, until its input closes.
// A filter or a handler that gets another object than the one that was thrown ends the process.
public static class Filters
{
    public static void Run()
    {
        long rounds = 0;
        bool isOver = false;
        void Throw()
        {
            while (!Volatile.Read(ref isOver))
            {
                Burn.Sink += new string('x', 100).Length;
                Descend(new PlantedException(), 8);
                Interlocked.Increment(ref rounds);
            }
        }
        Burn.Start("thrower", Throw);
        Burn.Start("collector", () =>
        {
            while (true)
            {
                GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
                Thread.Sleep(1);
            }
        });
        Console.WriteLine("ready");
        Burn.Start("reader", () =>
        {
            Console.In.ReadToEnd();
            Burn.Start("late thrower", Throw);
            Thread.Sleep(500);
            Volatile.Write(ref isOver, true);
        });
        Throw();
        Console.WriteLine($"{Interlocked.Read(ref rounds)} {GC.CollectionCount(1)}");
    }

    private static void Descend(Exception thrown, int depth, bool catches = true)
    {
        try
        {
            if (depth == 0)
            {
                throw thrown;
            }
            Descend(thrown, depth - 1, catches: false);
        }
        catch (Exception seen) when (IsSame(seen, thrown) && catches)
        {
            IsSame(seen, thrown);
        }
    }

    private static bool IsSame(Exception seen, Exception thrown)
    {
        if (!ReferenceEquals(seen, thrown))
        {
            Environment.FailFast("an exception has moved");
        }
        return true;
    }
}
