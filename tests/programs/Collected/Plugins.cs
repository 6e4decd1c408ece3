using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using static Collected.Garbage;

namespace Collected;

// A collectible assembly lives as long as any object of its types, and no longer.
internal static class Plugins
{
    public static object LoadAndUnload(int rounds)
    {
        int held = 0, unloaded = 0, counted = 0;
        for (int round = 0; round < rounds; round++)
        {
            (WeakReference context, StrongBox<object?> keeper) = Elsewhere(Load);
            Settle(context, 3);
            held += Elsewhere(() => context.IsAlive && keeper.Value!.GetType().GetProperty("Kept")!.GetValue(null) is "kept") ? 1 : 0;
            keeper.Value = null;
            Settle(context, 30);
            unloaded += context.IsAlive ? 0 : 1;
            counted += Elsewhere(CountInEmittedStatic);
        }
        return new { held, unloaded, counted };
    }

    private static void Settle(WeakReference context, int most)
    {
        for (int round = 0; round < most && Elsewhere(() => context.IsAlive); round++)
        {
            CollectAndFinalize();
            Make(100_000);
        }
    }

    private static (WeakReference, StrongBox<object?>) Load()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Assembly assembly = context.LoadFromAssemblyPath(Path.Combine(AppContext.BaseDirectory, "Plugin.dll"));
        object? keeper = Activator.CreateInstance(assembly.GetType("Plugin.Keeper")!, new string("kept".AsSpan()));
        context.Unload();
        return (new WeakReference(context, trackResurrection: true), new(keeper));
    }

    // From .NET 9 on, such a field lies in an object that moves, and the runtime points into that.
    private static int CountInEmittedStatic()
    {
        TypeBuilder builder = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Emitted").DefineType("Counter");
        builder.DefineField("Count", typeof(int), FieldAttributes.Public | FieldAttributes.Static);
        FieldInfo count = builder.CreateType().GetField("Count")!;
        for (int round = 0; round < 3; round++)
        {
            count.SetValue(null, (int)count.GetValue(null)! + 1);
            GC.Collect(round);
        }
        return (int)count.GetValue(null)!;
    }
}
