using System.Runtime.CompilerServices;

namespace Bank;

public static class Errors
{
    private static readonly List<Exception> Kept = [];

    public static void Plant()
    {
        for (int index = 0; index < 5; index++)
        {
            Kept.Add(Catch(() => Refuse("kept")));
        }
        Kept.Add(Catch(() => throw new AggregateException("both", Catch(() => Refuse("one")), new TimeoutException("two"))));
        Threads.Park("Handler", () =>
        {
            try
            {
                Refuse("in hand");
            }
            catch (OverdraftException)
            {
                Threads.Rest();
            }
        });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Refuse(string message) => throw new OverdraftException(message); // line of the throw

    private static Exception Catch(Action work)
    {
        try
        {
            work();
        }
        catch (Exception error)
        {
            return error;
        }
        throw new InvalidOperationException("nothing was thrown");
    }
}
