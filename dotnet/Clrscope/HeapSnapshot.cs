using System.Text.Json;
using System.Text.Json.Nodes;

namespace Clrscope;

/// <summary>The objects in a snapshot or a core dump, for LINQ and <c>dynamic</c>.</summary>
/// <example><code>
/// using var heap = HeapSnapshot.Open("app.core");
/// decimal open = heap.Objects("Shop.Order").Where(order => order.Status == "Open").Sum(order => (decimal)order.Total);
/// </code></example>
public sealed class HeapSnapshot : IDisposable
{
    private readonly object gate = new();
    private Executable? reader;

    private HeapSnapshot(Executable reader)
    {
        this.reader = reader;
        JsonElement about = Executable.Parse(reader.Ask(null));
        HasValues = about.Field("has_values")?.GetBoolean() ?? false;
        Problems = [.. about.Gaps()];
    }

    /// <summary>Whether it has the values of strings and fields. Without them, only references can be followed.</summary>
    public bool HasValues { get; }

    /// <summary>What could not be read, as from a truncated dump. Objects may then be missing.</summary>
    public IReadOnlyList<string> Problems { get; }

    /// <summary>Reads a snapshot, a core dump or a .gcdump file.</summary>
    /// <param name="path">The file.</param>
    /// <param name="options">Options of <c>clrscope heap</c>, such as <c>"--runtime", folder</c>.</param>
    /// <exception cref="ClrscopeException">clrscope is missing, or cannot read the file.</exception>
    /// <exception cref="PlatformNotSupportedException">clrscope does not run on this platform.</exception>
    public static HeapSnapshot Open(string path, params string[] options)
    {
        var reader = new Executable(["heap", "batch", Path.GetFullPath(path), .. options]);
        try
        {
            return new HeapSnapshot(reader);
        }
        catch
        {
            reader.Dispose();
            throw;
        }
    }

    /// <summary>The live objects of a type, with those that retain most first. Each is a <see cref="HeapValue"/>.</summary>
    /// <param name="type">As for <c>clrscope heap</c>: <c>Shop.Order</c>, <c>Order</c>, <c>List&lt;int&gt;</c> or <c>Shop.*</c>.</param>
    /// <param name="mayBeAbsent">Whether a type without any object, live or dead, gives an empty list. So does a misspelled one.</param>
    /// <exception cref="ClrscopeException">No object has exactly that type.</exception>
    public IReadOnlyList<dynamic> Objects(string type, bool mayBeAbsent = false) =>
        [.. Ask(new JsonObject { ["objects"] = type, ["may_be_absent"] = mayBeAbsent }).Rows("objects").Select(row => HeapValue.OfObject(this, row))];

    /// <summary>The value of a static field, or of what an address and a path lead to.</summary>
    /// <param name="path">Such as <c>Shop.Store.Prices["apple"]</c> or <c>0x7fa019c13058.Customer</c>.</param>
    /// <exception cref="ClrscopeException">There is no such value.</exception>
    public dynamic? Value(string path) => HeapValue.At(this, path, "");

    /// <summary>Ends the process that holds the heap. Its values cannot be read afterwards.</summary>
    public void Dispose()
    {
        lock (gate)
        {
            reader?.Dispose();
            reader = null;
        }
    }

    internal JsonElement Read(string start, string path, long items = 0) =>
        Ask(new JsonObject { ["value"] = start, ["path"] = path, ["items"] = items });

    private JsonElement Ask(JsonObject question)
    {
        lock (gate)
        {
            ObjectDisposedException.ThrowIf(reader == null, this);
            JsonElement answer = Executable.Parse(reader.Ask(question.ToJsonString()));
            return answer.Field("error") == null ? answer : throw new ClrscopeException(answer.Text("error"));
        }
    }
}
