using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.RegularExpressions;
using static System.FormattableString;

namespace Clrscope.Assertions;

/// <summary>Looks for objects in a snapshot of this process, after full GCs.</summary>
internal sealed partial class Leaks : IDisposable
{
    private const int MostTypes = 3;

    // The executable with which a snapshot has worked.
    private static volatile string? proved;

    private readonly TemporaryFolder folder = new();

    private string Snapshot => folder.PathOf("heap.clrheap");

    public static void CheckCollected(WeakReference reference)
    {
        // An unloading AssemblyLoadContext takes several rounds.
        for (int round = 0; round < 10 && reference.IsAlive; round++)
        {
            Collect();
        }
        if (!reference.IsAlive && proved == Executable.Find())
        {
            return;
        }
        GCHandle handle = WeakHandleOf(reference);
        try
        {
            using var leaks = new Leaks();
            leaks.Take();
            if (!reference.IsAlive)
            {
                return;
            }
            // The runtime keeps flags in the lowest bits.
            long place = GCHandle.ToIntPtr(handle) & ~3L;
            string? address = Executable.RunForJson("heap", "sql", leaks.Snapshot, $"select address from handles where handle = '0x{place:x}'")
                .EnumerateArray().Select(row => row.Text("address")).FirstOrDefault();
            throw new ClrAssertException($"The object has not been collected.\n\n{(address != null ? leaks.Why(address) : "")}".Trim());
        }
        finally
        {
            handle.Free();
        }
    }

    /// <summary>With a block, only the instances count that it has made.</summary>
    public static void CheckNoneAlive(Type type, RecordedBlock? block)
    {
        block?.WaitForThreads();
        using var leaks = new Leaks();
        JsonElement[] alive = leaks.InstancesOf(type);
        if (alive.Length == 0)
        {
            return;
        }
        JsonElement[]? sites = block != null ? SitesOfSurvivors(block, alive) : null;
        if (sites is [])
        {
            return;
        }
        long count = alive.Sum(row => row.Number("count"));
        string head = Invariant($"{count:N0} {(count == 1 ? "instance" : "instances")} of {type} {(count == 1 ? "is" : "are")} still alive.");
        string whose = sites != null
            ? "\nThe block made " + string.Join("\nand ", sites.Take(MostTypes).Select(site => Invariant($"{site.Field("objects")?.GetDouble():N0} {site.Place()}")))
            : block != null ? "\nNot every object of the block could be followed, so those of other code count too." : "";
        throw new ClrAssertException(string.Join("\n\n", [head + whose, .. alive.Take(MostTypes).Select(row => leaks.Why(row.Text("name")))]));
    }

    public void Dispose() => folder.Dispose();

    // Null if it cannot be told.
    private static JsonElement[]? SitesOfSurvivors(RecordedBlock block, JsonElement[] alive)
    {
        JsonElement whole = block.WholeReport("alloc");
        JsonElement[] made = Budgets.SitesIn(block.OwnReport(whole));
        bool isExact = block.Meter!.IsWhole && whole.Number("lost") == 0 && !whole.Gaps("unfollowed-objects").Any()
            && made.All(site => site.Field("error")?.GetDouble() == 0)
            && made.Sum(site => site.Number("total")) >= block.Meter.Bytes;
        HashSet<string> names = [.. alive.Select(row => PlainName(row.Text("name")))];
        return isExact
            ? [.. Budgets.SitesIn(block.OwnReport(block.WholeReport("live"))).Where(site => names.Contains(PlainName(site.Text("what"))))]
            : null;
    }

    // A recording and a snapshot each spell a name out only as far as they need to tell their types apart.
    private static string PlainName(string name) => Qualifiers().Replace(name, "");

    [GeneratedRegex(@"<.*>| \(.*\)$")]
    private static partial Regex Qualifiers();

    private static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    // No frame of this thread may keep the object.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static GCHandle WeakHandleOf(WeakReference reference) =>
        GCHandle.Alloc(reference.Target, GCHandleType.WeakTrackResurrection);

    // The method table of a collectible type may be gone by now, so it is only compared with those that are loaded.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static JsonElement[] RowsOf(Type type, JsonElement[] rows)
    {
        HashSet<nint> collectible = [type.TypeHandle.Value];
        if (rows.Any(IsCollectible))
        {
            collectible.UnionWith(AppDomain.CurrentDomain.GetAssemblies().Where(assembly => assembly.IsCollectible)
                .SelectMany(TypesOf).Where(type.IsAssignableFrom).Select(each => each.TypeHandle.Value));
        }
        return [.. rows.Where(row => row.Rows("method_tables").Select(text => (nint)Convert.ToInt64(text.GetString(), 16)).Any(
            table => IsCollectible(row) ? collectible.Contains(table) : type.IsAssignableFrom(Type.GetTypeFromHandle(RuntimeTypeHandle.FromIntPtr(table)))))];
    }

    private static bool IsCollectible(JsonElement row) => row.Field("collectible")?.GetBoolean() ?? true;

    private static IEnumerable<Type> TypesOf(Assembly assembly)
    {
        try
        {
            return assembly.GetTypes();
        }
        catch (ReflectionTypeLoadException error)
        {
            return error.Types.OfType<Type>();
        }
    }

    // What a finalizer has kept can need another round.
    private JsonElement[] InstancesOf(Type type)
    {
        Collect();
        Collect();
        Take();
        JsonElement stats = Executable.RunForJson("heap", "stats", Snapshot, "--reachable");
        JsonElement[] rows = RowsOf(type, [.. stats.Rows("types")]);
        return rows.Length == 0 && stats.Gaps("missing-roots", "corrupt-heap", "missing-memory", "missing-regions", "during-collection").FirstOrDefault() is { } gap
            ? throw new ClrscopeException($"The heap could not be read in full. {gap}")
            : rows;
    }

    private void Take()
    {
        Profiler.TakeSnapshot(Snapshot);
        proved = Executable.Find();
    }

    // Without the line about the process.
    private string Why(string subject) => Executable.Run("heap", "why", Snapshot, subject).Split('\n', 2)[^1].Trim();
}
