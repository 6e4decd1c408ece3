namespace Probe;

// Throws through filters while collections keep moving the exceptions, until its input closes.
// A filter or a handler that gets another object than the one that was thrown ends the process.
public static class Filters
{
    public static void Run()
    {
        long rounds = 0;
        for (int index = 0; index < 3; index++)
        {
            Burn.Start("thrower", () =>
            {
                while (true)
                {
                    Burn.Sink += new string('x', 100).Length;
                    Descend(new PlantedException(), 8);
                    Interlocked.Increment(ref rounds);
                }
            });
        }
        Burn.Start("collector", () =>
        {
            while (true)
            {
                GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
                Thread.Sleep(1);
            }
        });
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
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
