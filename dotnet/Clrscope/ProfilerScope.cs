namespace Clrscope;

/// <summary>A region or a label. It lasts until this is disposed of, in the method that began it.</summary>
public readonly struct ProfilerScope : IDisposable
{
    private static readonly AsyncLocal<string?> Current = new();

    private readonly string? name;
    private readonly string? outer;
    private readonly bool isRecorded;

    private ProfilerScope(string name, string? outer, bool isRecorded)
    {
        this.name = name;
        this.outer = outer;
        this.isRecorded = isRecorded;
    }

    /// <summary>Ends the region or the label. Work that was started in it keeps it.</summary>
    public void Dispose()
    {
        if (isRecorded || AgentEvents.Log.IsEnabled())
        {
            End(name, outer, isRecorded);
        }
    }

    // A label has a value.
    internal static ProfilerScope Begin(string name, string? value) =>
        AgentEvents.Log.IsEnabled() ? new(name, Enter(name, value), true) : new(name, null, false);

    private static string? Enter(string name, string? value)
    {
        string? outer = Current.Value;
        Current.Value = value == null ? ScopeText.WithRegion(outer, name) : ScopeText.WithLabel(outer, name, value);
        return outer;
    }

    private static void End(string? name, string? outer, bool isRecorded)
    {
        if (isRecorded)
        {
            Current.Value = outer;
        }
        else if (name != null)
        {
            AgentEvents.Log.MissedRegion(name);
        }
    }
}
