using System.Globalization;
using System.Text.Json;

namespace Clrscope;

/// <summary>Turns the values in clrscope's JSON into those of their own types.</summary>
internal static class ScalarTypes
{
    private static readonly CultureInfo Plain = CultureInfo.InvariantCulture;

    // By the name of a field's type, and by that of a box.
    private static readonly Dictionary<string, Func<string, object>> Parsers = new (string Name, Type Type, Func<string, object> Parse)[]
    {
        ("bool", typeof(bool), text => bool.Parse(text)),
        ("char", typeof(char), text => text[0]),
        ("sbyte", typeof(sbyte), text => sbyte.Parse(text, Plain)),
        ("byte", typeof(byte), text => byte.Parse(text, Plain)),
        ("short", typeof(short), text => short.Parse(text, Plain)),
        ("ushort", typeof(ushort), text => ushort.Parse(text, Plain)),
        ("int", typeof(int), text => int.Parse(text, Plain)),
        ("uint", typeof(uint), text => uint.Parse(text, Plain)),
        ("long", typeof(long), text => long.Parse(text, Plain)),
        ("ulong", typeof(ulong), text => ulong.Parse(text, Plain)),
        ("float", typeof(float), text => (float)Real(text)),
        ("double", typeof(double), text => Real(text)),
        ("decimal", typeof(decimal), text => decimal.Parse(text, Plain)),
        ("nint", typeof(nint), text => (nint)System.Convert.ToInt64(text, 16)),
        ("DateTime", typeof(DateTime), text => DateTime.Parse(text, Plain, DateTimeStyles.RoundtripKind)),
        ("TimeSpan", typeof(TimeSpan), text => TimeSpan.Parse(text, Plain)),
        ("Guid", typeof(Guid), text => Guid.Parse(text)),
    }.SelectMany(each => (string[])[each.Name, each.Type.FullName!], (each, name) => (name, each.Parse)).ToDictionary();

    public static bool Has(string type) => Parsers.ContainsKey(type);

    public static bool IsNullable(string type) => type.EndsWith('?') || type.StartsWith("System.Nullable<", StringComparison.Ordinal);

    public static object Convert(string type, JsonElement value) =>
        Parsers[type](value.ValueKind == JsonValueKind.String ? value.GetString()! : value.GetRawText());

    private static double Real(string text) => text switch
    {
        "inf" => double.PositiveInfinity,
        "-inf" => double.NegativeInfinity,
        "nan" or "-nan" => double.NaN,
        _ => double.Parse(text, Plain),
    };
}
