using System.Runtime.CompilerServices;
using Clrscope;
using Microsoft.Data.Sqlite;
using Suite;

namespace Marked;

public interface IView;

public class View : IView
{
    public void OnTick() => GC.KeepAlive(this);
}

public sealed class SpecialView : View;

// Each case gives "passed", or the type and the message of its exception.
public static class Assertions
{
    public static event Action? Tick;

    private static object? sink;

    private static readonly Dictionary<string, Func<Task>> Cases = new()
    {
        ["leak"] = Leaving(() => { Subscribe(); ClrAssert.NoneAlive<IView>(); }),
        ["no leak"] = Leaving(() => { Subscribe(); Tick = null; ClrAssert.NoneAlive<IView>(); }),
        ["leak in block"] = Leaving(() => ClrAssert.NoneAlive<View>(() => Subscribe())),
        ["leak of others"] = Leaving(() => { Subscribe(); ClrAssert.NoneAlive<View>(() => GC.KeepAlive(new SpecialView())); }),
        ["leak after await"] = () => ClrAssert.NoneAliveAsync<View>(async () => { await Task.Delay(5); Subscribe(); }),
        ["no leak after await"] = () => ClrAssert.NoneAliveAsync<View>(async () => { var view = new View(); await Task.Delay(5); view.OnTick(); }),
        ["kept"] = Leaving(() => ClrAssert.Collected(Subscribe)),
        ["collected"] = Leaving(() => ClrAssert.Collected(() => new View())),
        ["nothing"] = Leaving(() => ClrAssert.AllocatesAtMost(0, () => sink = null)),
        ["one box"] = Leaving(() => ClrAssert.AllocatesAtMost(0, Box)),
        ["at the limit"] = Leaving(() => ClrAssert.AllocatesAtMost(24, Box)),
        ["much"] = Leaving(() => ClrAssert.AllocatesAtMost(1000, () => Burn.Bytes(300))),
        ["on other threads"] = () => ClrAssert.AllocatesAtMostAsync(1_000_000, async () =>
        {
            await Task.Delay(5);
            await Task.WhenAll(Task.Run(() => Burn.Bytes(1)), Task.Run(() => Burn.Bytes(2)));
        }),
        ["nested"] = Leaving(() => ClrAssert.AllocatesAtMost(long.MaxValue, () => ClrAssert.AllocatesAtMost(0, Box))),
        ["block throws"] = Leaving(() => ClrAssert.AllocatesAtMost(0, new Action(() => throw new FormatException("its own")))),
        ["few queries"] = Leaving(() => ClrAssert.QueriesAtMost(3, () => Query(3))),
        ["many queries"] = () => ClrAssert.QueriesAtMostAsync(3, async () => { await Task.Yield(); Query(4); }),
        ["parallel"] = Parallel,
    };

    public static void Raise() => Tick?.Invoke();

    public static async Task<object> Run(string[] names)
    {
        var results = new Dictionary<string, string>();
        foreach (string name in names.Length != 0 ? names : [.. Cases.Keys])
        {
            Tick = null;
            try
            {
                await Cases[name]();
                results[name] = "passed";
            }
            catch (Exception error)
            {
                results[name] = $"{error.GetType().Name}: {error.Message}";
            }
        }
        return results;
    }

    private static Func<Task> Leaving(Action check) => () =>
    {
        check();
        return Task.CompletedTask;
    };

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static View Subscribe()
    {
        var view = new SpecialView(); // line: view
        Tick += view.OnTick;
        return view;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Box()
    {
        sink = Environment.ProcessId; // line: box
    }

    private static void Query(int count)
    {
        using var connection = new SqliteConnection("Data Source=:memory:");
        connection.Open();
        for (int index = 0; index < count; index++)
        {
            using var command = new SqliteCommand($"select {index} + 1", connection);
            sink = command.ExecuteScalar(); // line: query
        }
    }

    // All blocks are open at once, beside a thread that allocates, queries and holds a view.
    private static async Task Parallel()
    {
        const int Each = 3;
        using var stop = new CancellationTokenSource();
        using var all = new Barrier(3 * Each);
        void Meet() => _ = all.SignalAndWait(TimeSpan.FromMinutes(2)) ? 0 : throw new TimeoutException();
        Task Start(Action work) => Task.Factory.StartNew(work, TaskCreationOptions.LongRunning);
        Task noise = Start(() =>
        {
            for (var view = new View(); !stop.IsCancellationRequested; view.OnTick())
            {
                Burn.Bytes(2);
                Query(1);
                Thread.Sleep(1);
            }
        });
        Task checks = Task.WhenAll(Enumerable.Range(0, Each).SelectMany(_ => (Task[])[
            // The first wait allocates some kB. Any other block, or one round of the noise, would add 1 MB.
            Start(() => ClrAssert.AllocatesAtMost(1_500_000, () => { Meet(); Burn.Bytes(1); })),
            Start(() => ClrAssert.QueriesAtMost(50, () => { Meet(); Query(50); })),
            Start(() => ClrAssert.NoneAlive<View>(() => { Meet(); GC.KeepAlive(new View()); })),
        ]));
        await Task.WhenAny(checks);
        await stop.CancelAsync();
        await Task.WhenAll(checks, noise);
    }
}
