namespace Shop;

public sealed class Ticker
{
    public event EventHandler? Ticked;
    public event EventHandler? Stopped;

    public void Raise() => (Ticked + Stopped)?.Invoke(this, EventArgs.Empty);
}

public sealed class Widget
{
    private readonly byte[] state = new byte[1000];

    public void OnTick(object? sender, EventArgs arguments) => state[0]++;
}

public sealed class Poller
{
    private readonly Timer timer;

    public Poller() => timer = new Timer(Poll, null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));

    private void Poll(object? state) => GC.KeepAlive(timer);
}

public sealed class Stuck
{
    public static readonly ManualResetEventSlim Entered = new();

    ~Stuck()
    {
        Entered.Set();
        Thread.Sleep(Timeout.Infinite);
    }
}

// One case of each finding.
public static class Leaks
{
    private static readonly Ticker Ticker = new();
    private static readonly Ticker Healthy = new();
    private static readonly List<Widget> InUse = [];
    private static readonly List<string> Countries = [];
    private static readonly List<object> Reserved = new(500_000) { "one" };
    private static readonly long[] Counters = new long[500_000];
    private static readonly byte[]?[] Buffers = new byte[600][];

    public static void Plant()
    {
        var thread = new Thread(PlantAll);
        thread.Start();
        thread.Join();
        GC.Collect();
        Stuck.Entered.Wait();
        // Time to get from there into its sleep.
        Thread.Sleep(50);
    }

    private static void PlantAll()
    {
        for (int count = 0; count < 2000; count++)
        {
            var widget = new Widget();
            Ticker.Ticked += widget.OnTick;
            Ticker.Stopped += widget.OnTick;
        }
        for (int count = 0; count < 200; count++)
        {
            InUse.Add(new Widget());
            Healthy.Ticked += InUse[^1].OnTick;
            _ = new Poller();
            _ = new Stuck();
        }
        Countries.AddRange(Enumerable.Range(0, 50_000).Select(_ => new string("Kingdom of the Netherlands".AsSpan())));
        Counters[7] = Reserved.Count;
        for (int index = 0; index < Buffers.Length; index++)
        {
            Buffers[index] = new byte[index % 2 == 0 ? 200_000 : 90_000];
            Random.Shared.NextBytes(Buffers[index]!);
        }
        for (int index = 0; index < Buffers.Length; index += 2)
        {
            Buffers[index] = null;
        }
    }
}
