using System.Text.Json;

namespace Clrscope;

/// <summary>Reads the fields of clrscope's JSON. One that is missing or null is empty.</summary>
internal static class JsonReading
{
    public static JsonElement? Field(this JsonElement json, string name) =>
        json.TryGetProperty(name, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;

    public static string Text(this JsonElement json, string name) => json.Field(name)?.GetString() ?? "";

    public static long Number(this JsonElement json, string name) => json.Field(name)?.GetInt64() ?? 0;

    public static IEnumerable<JsonElement> Rows(this JsonElement json, string name) =>
        json.Field(name) is { } rows ? rows.EnumerateArray() : Enumerable.Empty<JsonElement>();

    /// <summary>Of a site, as in a stack trace, so that editors make a link of it.</summary>
    public static string Place(this JsonElement site) => site.Field("file") == null
        ? $"at {site.Text("function")}"
        : $"at {site.Text("function")} in {site.Text("file")}:line {site.Number("line")}";

    /// <summary>The messages of the findings about the measurement that have one of these kinds, or of all.</summary>
    public static IEnumerable<string> Gaps(this JsonElement json, params string[] kinds) => json.Rows("findings")
        .Where(each => each.Text("about") == "measurement" && (kinds.Length == 0 || kinds.Contains(each.Text("kind"))))
        .Select(each => each.Text("message"));
}
