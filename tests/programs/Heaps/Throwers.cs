using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

public sealed class ByCatch;
public sealed class ByFinally;
public sealed class ByFilter;
public sealed class ByRethrow;

// So many threads throw that each look finds some at every step of an exception's way.
public static class Throwers
{
    private const int OfEachKind = 16;
    private static readonly CountdownEvent Planted = new(4 * OfEachKind);
    private static volatile bool never;

    public static void Start()
    {
        for (int count = 0; count < OfEachKind; count++)
        {
            foreach (ThreadStart work in new ThreadStart[] { Catch, Finally, Filter, Rethrow })
            {
                new Thread(work) { IsBackground = true }.Start();
            }
        }
        Planted.Wait();
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Catch()
    {
        var held = new ByCatch();
        Planted.Signal();
        Planted.Wait();
        while (!never)
        {
            try { throw new FormatException(""); }
            catch (FormatException) { Use(held); }
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Finally()
    {
        var held = new ByFinally();
        Planted.Signal();
        Planted.Wait();
        while (!never)
        {
            try
            {
                try { Fail(); }
                finally { Use(held); }
            }
            catch (FormatException) { }
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Filter()
    {
        var held = new ByFilter();
        Planted.Signal();
        Planted.Wait();
        while (!never)
        {
            try { Fail(); }
            catch (FormatException) when (Use(held)) { }
        }
    }

    [MethodImpl(NoInlining | AggressiveOptimization)]
    private static void Rethrow()
    {
        var held = new ByRethrow();
        Planted.Signal();
        Planted.Wait();
        while (!never)
        {
            try
            {
                try { Fail(); }
                catch (FormatException) { throw; }
            }
            catch (FormatException) { Use(held); }
        }
    }

    [MethodImpl(NoInlining)]
    private static void Fail() => throw new FormatException("");

    [MethodImpl(NoInlining)]
    private static bool Use(object held) => !(never = held is null);
}
