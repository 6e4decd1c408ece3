using System.Runtime.CompilerServices;

namespace Clrscope.Assertions;

/// <summary>The agent learns some things only when it first meets them, which must not be in a block.</summary>
internal static class AgentPreparation
{
    /// <summary>A context with more than four async locals has a map of another class.</summary>
    public static void LoadClassesOfAsyncLocals()
    {
        AsyncLocal<string?>[] locals = [new(), new(), new(), new(), new()];
        Array.ForEach(locals, local => local.Value = "");
        Array.ForEach(locals, local => local.Value = null);
    }

    /// <summary>It finds the allocator by the first few of the runtime's allocation ticks.</summary>
    [MethodImpl(MethodImplOptions.NoOptimization)]
    public static void ShowAllocator()
    {
        for (int count = 0; count < 1000; count++)
        {
            GC.KeepAlive(new Filler[3000]);
        }
    }
}

/// <summary>The item of the arrays that the library allocates only for the agent's sake.</summary>
internal readonly struct Filler;
