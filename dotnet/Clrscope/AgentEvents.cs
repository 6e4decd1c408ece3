using System.Diagnostics.Tracing;

namespace Clrscope;

/// <summary>The agent turns this on while it records the process. src/wire/scope.h has its side.</summary>
[EventSource(Name = "Clrscope")]
internal sealed class AgentEvents : EventSource
{
    public static readonly AgentEvents Log = new();

    [Event(1)]
    public void MissedRegion(string name) => WriteEvent(1, name);

    [Event(2)]
    public void WantsEveryObject(int isWanted) => WriteEvent(2, isWanted);
}
