using System.Text.Json;
using static System.FormattableString;

namespace Clrscope.Assertions;

/// <summary>Judges a block that has run by what it has allocated, or by its queries.</summary>
internal static class Budgets
{
    private const int MostRows = 10;

    public static void CheckBytes(RecordedBlock block, long limit)
    {
        block.WaitForThreads();
        bool isWhole = block.Meter!.IsWhole;
        long counted = block.Meter.Bytes;
        if (isWhole && counted <= limit)
        {
            return;
        }
        JsonElement[] sites = SitesIn(block.OwnReport(block.WholeReport("alloc")));
        long seen = sites.Sum(site => site.Number("total"));
        if (counted <= limit && seen <= limit)
        {
            throw new ClrscopeException(
                "A thread that the block has started is still running, so its allocations cannot be counted. "
                + "Wait for it in the block, or start it before.");
        }
        string amount = isWhole ? Invariant($"{counted:N0}") : Invariant($"at least {Math.Max(counted, seen):N0}");
        IEnumerable<string> rows = sites.Select(site => Invariant(
            $"{site.Number("total"),12:N0} B  {site.Field("objects")?.GetDouble():N0} x {site.Text("what")}  {site.Place()}"));
        throw new ClrAssertException(Message(
            Invariant($"The block allocated {amount} bytes, and at most {limit:N0} are allowed.")
            + (seen == counted || sites.Length == 0 ? "" : " The figures of its lines are estimates."),
            rows)
            + (sites.Length > MostRows ? Invariant($", with {sites.Skip(MostRows).Sum(site => site.Number("total")):N0} B") : ""));
    }

    /// <summary>Without those of the library.</summary>
    public static JsonElement[] SitesIn(JsonElement? report) =>
        [.. report?.Rows("sites").Where(site => !IsLibrarys(site)) ?? []];

    public static void CheckQueries(RecordedBlock block, int limit)
    {
        JsonElement whole = block.WholeReport("io");
        JsonElement[] statements = [.. (block.OwnReport(whole)?.Rows("operations") ?? [])
            .Where(each => each.Text("kind") == "sql" && !each.GetProperty("opens_connection").GetBoolean()
                && each.Text("text") is not ("COMMIT" or "ROLLBACK"))
            .OrderByDescending(each => each.Number("count"))];
        long count = statements.Sum(each => each.Number("count"));
        if (count > limit)
        {
            throw new ClrAssertException(Message(
                Invariant($"The block ran {count:N0} {(count == 1 ? "query" : "queries")}, and at most {limit:N0} are allowed."),
                statements.Select(each => Invariant($"{each.Number("count"),6:N0} x {each.Text("text")}\n         {each.Place()}"))));
        }
        string? gap = whole.Gaps("unrecorded-io", "lost-operations").FirstOrDefault()
            ?? (whole.Number("unread_regions") != 0 ? "For some operations, the block that ran them could not be read." : null);
        if (gap != null)
        {
            throw new ClrscopeException($"The queries of the block cannot be counted. {gap}");
        }
    }

    private static bool IsLibrarys(JsonElement site) =>
        site.Text("what").StartsWith(typeof(Filler).FullName!, StringComparison.Ordinal)
        || site.Text("function") == "[clrscope]";

    private static string Message(string head, IEnumerable<string> rows)
    {
        string[] all = [.. rows];
        string[] rest = all.Length > MostRows ? [Invariant($"and {all.Length - MostRows:N0} more")] : [];
        return string.Join('\n', [head, .. all.Take(MostRows), .. rest]);
    }
}
