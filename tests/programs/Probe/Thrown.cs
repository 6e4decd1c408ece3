using System.Globalization;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Exceptions of known number, type, message, thrower and catcher.
public static class Thrown
{
    public static void OfEveryKind()
    {
        Repeat(7, () => Catches(() => Throws("password=hunter2 \u001b[2J é")));
        Repeat(5, () => Catches(Parses));
        Repeat(4, () => Runtime.CatchFault());
        Repeat(3, () => Catches(Rethrows));
        Repeat(2, () => Catches(Filters));
        Repeat(6, () => Awaits().Wait());
    }

    public static void InAStorm()
    {
        const int Each = 40_000;
        Enumerable.Range(0, 2).Select(_ => Burn.Start("thrower", () =>
        {
            for (int index = 0; index < Each; index++)
            {
                Catches(index % 4 == 0 ? Parses : () => Throws($"number {index}"));
            }
        })).ToList().ForEach(thread => thread.Join());
        Planted.Add("count", 2 * Each);
    }

    private static void Repeat(int count, Action step) => Enumerable.Range(0, count).ToList().ForEach(_ => step());

    [MethodImpl(NoInlining)] private static void Throws(string message) => throw new InvalidOperationException(message);
    [MethodImpl(NoInlining)] private static void Parses() => Burn.Sink += int.Parse("seven", CultureInfo.InvariantCulture);

    [MethodImpl(NoInlining)]
    private static void Catches(Action work)
    {
        try
        {
            work();
        }
        catch (Exception error) when (error is not OutOfMemoryException)
        {
            Burn.Sink++;
        }
    }

    [MethodImpl(NoInlining)]
    private static void Rethrows()
    {
        try
        {
            throw new PlantedException();
        }
        catch (PlantedException)
        {
            Burn.Sink++;
            throw;
        }
    }

    // The first exception passes a filter that declines it, and a finally block that throws and catches another.
    [MethodImpl(NoInlining)]
    private static void Filters()
    {
        try
        {
            throw new TimeoutException();
        }
        catch (TimeoutException) when (Burn.Sink == long.MinValue)
        {
            Burn.Sink++;
        }
        finally
        {
            Runtime.CatchFault();
        }
    }

    private static async Task Awaits()
    {
        try
        {
            await FailsLater();
        }
        catch (NotSupportedException)
        {
            Burn.Sink++;
        }
    }

    private static async Task FailsLater()
    {
        await Task.Yield();
        throw new NotSupportedException();
    }
}
