using System.ComponentModel;
using System.Runtime.CompilerServices;
using Clrscope.Assertions;

namespace Clrscope;

/// <summary>
/// Assertions about leaks, allocations and queries, for any test framework. A block includes the tasks and threads
/// that it starts, and nothing that other tests do meanwhile.
/// </summary>
public static class ClrAssert
{
    private const string UseAsync = "The block is asynchronous. Await the method whose name ends in Async.";

    /// <summary>
    /// Asserts that after a full GC the process has no instance of a type, or of one that is derived from it.
    /// A failure shows the paths that keep them alive.
    /// </summary>
    /// <typeparam name="T">A class or an interface.</typeparam>
    /// <remarks>The instances of other tests count too. Give a block to leave those out.</remarks>
    /// <exception cref="ClrAssertException">The assertion does not hold.</exception>
    /// <exception cref="ClrscopeException">clrscope is missing, cannot attach, or could not measure all.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static void NoneAlive<T>() => Leaks.CheckNoneAlive(typeof(T), null);

    /// <summary>Runs a block, and asserts that after a full GC no instance of a type that it has made is alive.</summary>
    /// <typeparam name="T">A class or an interface.</typeparam>
    /// <param name="block">The code that should leave none behind.</param>
    /// <inheritdoc cref="NoneAlive{T}()" path="/exception"/>
    public static void NoneAlive<T>(Action block) =>
        Check(SharedRecording.OfObjects, block, recorded => Leaks.CheckNoneAlive(typeof(T), recorded));

    /// <inheritdoc cref="NoneAlive{T}(Action)"/>
    public static Task NoneAliveAsync<T>(Func<Task> block) =>
        CheckAsync(SharedRecording.OfObjects, block, recorded => Leaks.CheckNoneAlive(typeof(T), recorded));

    /// <summary>Asserts that full GCs collect an object. A failure shows the paths that keep it alive.</summary>
    /// <param name="reference">Make it in a method of its own: in a Debug build, a local variable keeps its object.</param>
    /// <inheritdoc cref="NoneAlive{T}()" path="/exception"/>
    public static void Collected(WeakReference reference) => Leaks.CheckCollected(reference);

    /// <summary>Runs a block, and asserts that full GCs collect the object that it returns.</summary>
    /// <param name="block">Makes the object, uses it, and returns it.</param>
    /// <inheritdoc cref="NoneAlive{T}()" path="/exception"/>
    public static void Collected(Func<object> block) => Leaks.CheckCollected(WeakResultOf(block));

    /// <summary>
    /// Runs a block, and asserts that it allocates at most so many bytes on the managed heap. The count is exact.
    /// A failure shows the lines that allocated.
    /// </summary>
    /// <param name="bytes">The limit, which may be zero.</param>
    /// <param name="block">Run it once before, if what only a first call allocates should not count.</param>
    /// <inheritdoc cref="NoneAlive{T}()" path="/exception"/>
    public static void AllocatesAtMost(long bytes, Action block) =>
        Check(SharedRecording.OfObjects, block, recorded => Budgets.CheckBytes(recorded, bytes));

    /// <inheritdoc cref="AllocatesAtMost(long, Action)"/>
    public static Task AllocatesAtMostAsync(long bytes, Func<Task> block) =>
        CheckAsync(SharedRecording.OfObjects, block, recorded => Budgets.CheckBytes(recorded, bytes));

    /// <summary>
    /// Runs a block, and asserts that it runs at most so many SQL commands. A failure shows them, with their lines.
    /// </summary>
    /// <param name="count">The limit, which may be zero.</param>
    /// <param name="block">The code that uses the database.</param>
    /// <inheritdoc cref="NoneAlive{T}()" path="/exception"/>
    public static void QueriesAtMost(int count, Action block) =>
        Check(SharedRecording.OfOperations, block, recorded => Budgets.CheckQueries(recorded, count));

    /// <inheritdoc cref="QueriesAtMost(int, Action)"/>
    public static Task QueriesAtMostAsync(int count, Func<Task> block) =>
        CheckAsync(SharedRecording.OfOperations, block, recorded => Budgets.CheckQueries(recorded, count));

    /// <summary>Keeps an async lambda from becoming an Action, whose end would not be waited for.</summary>
    [Obsolete(UseAsync, error: true)]
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static void NoneAlive<T>(Func<Task> block) => throw new NotSupportedException(UseAsync);

    /// <summary>Keeps an async lambda from becoming an Action, whose end would not be waited for.</summary>
    [Obsolete(UseAsync, error: true)]
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static void AllocatesAtMost(long bytes, Func<Task> block) => throw new NotSupportedException(UseAsync);

    /// <summary>Keeps an async lambda from becoming an Action, whose end would not be waited for.</summary>
    [Obsolete(UseAsync, error: true)]
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static void QueriesAtMost(int count, Func<Task> block) => throw new NotSupportedException(UseAsync);

    /// <summary>Keeps a task from being taken for the object.</summary>
    [Obsolete("The block is asynchronous. Await it, and pass a WeakReference.", error: true)]
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static void Collected<T>(Func<Task<T>> block) => throw new NotSupportedException(UseAsync);

    private static void Check(SharedRecording recording, Action block, Action<RecordedBlock> judge)
    {
        ArgumentNullException.ThrowIfNull(block);
        using var recorded = new RecordedBlock(recording);
        recorded.Run(block);
        judge(recorded);
    }

    private static async Task CheckAsync(SharedRecording recording, Func<Task> block, Action<RecordedBlock> judge)
    {
        ArgumentNullException.ThrowIfNull(block);
        using var recorded = new RecordedBlock(recording);
        await recorded.RunAsync(block).ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
        judge(recorded);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static WeakReference WeakResultOf(Func<object> block) =>
        new(block() ?? throw new ArgumentException("The block has returned null, and no object to check.", nameof(block)));
}
