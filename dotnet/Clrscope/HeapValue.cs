using System.Collections;
using System.Dynamic;
using System.Globalization;
using System.Text.Json;

namespace Clrscope;

/// <summary>
/// An object, a struct or an enum in a <see cref="HeapSnapshot"/>. Through <c>dynamic</c> it has the fields and the
/// items of the original. Numbers, strings, dates and GUIDs are not of this class, but of their own types.
/// </summary>
/// <remarks>What it has besides are methods, so that they hide no field.</remarks>
public sealed class HeapValue : DynamicObject, IEnumerable<object?>
{
    private readonly HeapSnapshot heap;
    private readonly JsonElement json;
    // An address or a static field, and the way from there.
    private readonly string start;
    private readonly string path;

    private HeapValue(HeapSnapshot heap, JsonElement json, string start, string path)
    {
        this.heap = heap;
        this.json = json;
        bool isObject = json.Field("address") != null;
        this.start = isObject ? json.Text("address") : start;
        this.path = isObject ? "" : path;
    }

    private long? EnumNumber => json.Text("form") != "scalar" ? null
        : json.GetProperty("value").TryGetInt64(out long signed) ? signed : (long)json.GetProperty("value").GetUInt64();

    /// <summary>As <see cref="Equals"/>.</summary>
    /// <param name="one">A value.</param>
    /// <param name="other">The other value.</param>
    public static bool operator ==(HeapValue? one, HeapValue? other) => Equals(one, other);

    /// <inheritdoc cref="op_Equality"/>
    public static bool operator !=(HeapValue? one, HeapValue? other) => !Equals(one, other);

    /// <summary>The name of its type, as C# spells it.</summary>
    public string GetTypeName() => json.Text("type");

    /// <summary>The address of an object. Zero for a struct or an enum.</summary>
    public ulong GetAddress() => json.Field("address") != null ? Convert.ToUInt64(start, 16) : 0;

    /// <summary>The size of an object in bytes, without what it refers to.</summary>
    public long GetSize() => json.Number("size");

    /// <summary>The value of a field, or at a path such as <c>Customer.Orders[2]</c>.</summary>
    /// <param name="name"><c>Name</c> also finds <c>_name</c>, and the field behind a property. No code is run.</param>
    /// <exception cref="ClrscopeException">There is no such field, or the snapshot lacks its value.</exception>
    public dynamic? GetField(string name) =>
        json.Rows("fields").Where(field => field.Text("name") == name).Cast<JsonElement?>().FirstOrDefault() is { } own
            ? Of(heap, own, start, PathTo(name))
            : At(heap, start, PathTo(name));

    /// <summary>The items of an array or a collection. Those of a dictionary have a Key and a Value.</summary>
    /// <exception cref="ClrscopeException">It is no collection that clrscope knows.</exception>
    public IEnumerator<object?> GetEnumerator()
    {
        JsonElement opened = heap.Read(start, path, int.MaxValue);
        if (opened.Field("items") == null)
        {
            throw new ClrscopeException($"{GetTypeName()} is no collection that clrscope knows. Follow its fields.");
        }
        return opened.Rows("items").Select(item =>
        {
            object? value = Of(heap, item, start, PathTo(item.Text("name")));
            return item.Field("key") is { } key ? new KeyValuePair<dynamic?, dynamic?>(Of(heap, key, "", ""), value) : value;
        }).GetEnumerator();
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <inheritdoc/>
    public override bool TryGetMember(GetMemberBinder binder, out object? result)
    {
        result = GetField(binder.Name);
        return true;
    }

    /// <inheritdoc/>
    public override bool TryGetIndex(GetIndexBinder binder, object[] indexes, out object? result)
    {
        result = GetField(indexes is [string key] ? $"[\"{key}\"]"
            : $"[{string.Join(',', indexes.Select(each => each is bool flag ? (flag ? "true" : "false") : Convert.ToString(each, CultureInfo.InvariantCulture)))}]");
        return true;
    }

    /// <summary>An enum becomes any number or enum. A cast to string gives the text that clrscope shows.</summary>
    /// <inheritdoc/>
    public override bool TryConvert(ConvertBinder binder, out object? result)
    {
        result = binder.Type == typeof(string) ? ToString()
            : EnumNumber is not { } number ? null
            : binder.Type.IsEnum ? Enum.ToObject(binder.Type, number)
            : binder.Type.IsPrimitive ? Convert.ChangeType(number, binder.Type, CultureInfo.InvariantCulture)
            : null;
        return result != null;
    }

    /// <summary>== and != are as <see cref="Equals"/>.</summary>
    /// <inheritdoc/>
    public override bool TryBinaryOperation(BinaryOperationBinder binder, object arg, out object? result)
    {
        bool isEqual = binder.Operation == System.Linq.Expressions.ExpressionType.Equal;
        result = Equals(arg) == isEqual;
        return isEqual || binder.Operation == System.Linq.Expressions.ExpressionType.NotEqual;
    }

    /// <summary>
    /// Objects are equal if they are the same one, and structs if their fields are. An enum also equals its name, its
    /// number, and an enum of this program with that number.
    /// </summary>
    /// <param name="obj">The other value.</param>
    public override bool Equals(object? obj) => obj switch
    {
        HeapValue other => heap == other.heap && Identity(json) == Identity(other.json),
        string name => EnumNumber != null && name == ToString(),
        Enum or int or long => EnumNumber == Convert.ToInt64(obj, CultureInfo.InvariantCulture),
        _ => false,
    };

    /// <inheritdoc/>
    public override int GetHashCode() => Identity(json).GetHashCode(StringComparison.Ordinal);

    /// <summary>The text that <c>clrscope heap inspect</c> shows.</summary>
    public override string ToString() => json.Text("display") is { Length: > 0 } text ? text : $"{start} {GetTypeName()}";

    internal static HeapValue OfObject(HeapSnapshot heap, JsonElement row) => new(heap, row, "", "");

    internal static object? At(HeapSnapshot heap, string start, string path) =>
        Converted(heap, heap.Read(start, path), start, path);

    // Only where it is asked for by itself, a Nullable or a box gives its value.
    private static object? Of(HeapSnapshot heap, JsonElement json, string start, string path) =>
        json.Text("form") == "object" && json.Field("value") == null && ScalarTypes.Has(json.Text("type"))
            ? At(heap, json.Text("address"), "")
            : json.Text("form") == "struct" && ScalarTypes.IsNullable(json.Text("type"))
            ? At(heap, start, path)
            : Converted(heap, json, start, path);

    private static object? Converted(HeapSnapshot heap, JsonElement json, string start, string path) => json.Text("form") switch
    {
        "null" => null,
        "object" when json.Field("value") is { } text => text.GetString(),
        "scalar" when ScalarTypes.Has(json.Text("type")) => ScalarTypes.Convert(json.Text("type"), json.GetProperty("value")),
        "object" or "struct" or "scalar" when json.Text("type") != "System.String" => new HeapValue(heap, json, start, path),
        _ => throw new ClrscopeException($"The value of {start} {path} is not known."
            + (heap.HasValues ? "" : " Take the snapshot with its values.")),
    };

    private static string Identity(JsonElement json) => json.Field("address") != null && json.Field("value") == null
        ? json.Text("address")
        : $"{json.Text("type")}({json.Field("value")?.GetRawText()}{string.Join(',', json.Rows("fields").Select(Identity))})";

    private string PathTo(string step) => path.Length == 0 || step.StartsWith('[') ? path + step : $"{path}.{step}";
}
