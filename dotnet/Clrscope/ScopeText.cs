namespace Clrscope;

/// <summary>The string in which the agent finds regions and labels. src/wire/scope.h describes it.</summary>
internal static class ScopeText
{
    private const string Mark = "\uFDD0clr";
    private const char Separator = '\u001F';
    private const int LongestText = 100;
    private const int LongestLabelName = 60;
    private const int Longest = 1200;

    /// <summary>A region that is open already, as in a recursion, is not added again.</summary>
    public static string WithRegion(string? outer, string name)
    {
        string field = $"{Separator}R{Cleaned(name)}";
        bool isOpen = outer != null && (outer.EndsWith(field, StringComparison.Ordinal)
            || outer.Contains(field + Separator, StringComparison.Ordinal));
        return isOpen ? outer! : Joined(outer, field);
    }

    public static string WithLabel(string? outer, string name, string value)
    {
        string start = $"{Separator}L{LabelName(name)}=";
        if (outer?.IndexOf(start, StringComparison.Ordinal) is int old and >= 0)
        {
            int end = outer.IndexOf(Separator, old + 1);
            outer = outer.Remove(old, (end < 0 ? outer.Length : end) - old);
        }
        return Joined(outer, start + Cleaned(value));
    }

    // What `--label` takes.
    private static string LabelName(string name)
    {
        string plain = string.Concat(name.Take(LongestLabelName).Select(each => char.IsAsciiLetterOrDigit(each) ? each : '_'));
        return plain.Length != 0 && char.IsAsciiLetter(plain[0]) ? plain : "label" + plain;
    }

    private static string Cleaned(string text) =>
        (text.Length > LongestText ? text[..LongestText] : text).Replace(Separator, ' ').Replace('\0', ' ');

    private static string Joined(string? outer, string field) =>
        outer != null && outer.Length + field.Length > Longest ? outer : (outer ?? Mark) + field;
}
