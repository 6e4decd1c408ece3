using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Probe;

// Runs code, unloads it, and runs other code that is likely to get the same addresses.
public static unsafe class Unloading
{
    private const double Each = 0.2;

    public static void Run()
    {
        foreach (string name in new[] { "One", "Two", "Three" })
        {
            WithDynamicMethod(name, work => Burn.Repeat(Each, () => work(200_000)));
            Collect();
        }
        foreach (bool fromMemory in new[] { false, true })
        {
            WeakReference context = WithPlugin(fromMemory, work => Burn.Repeat(Each, () => work(200_000)));
            for (int attempt = 0; context.IsAlive && attempt < 100; attempt++)
            {
                Collect();
            }
            Console.WriteLine(context.IsAlive ? "still loaded" : "unloaded");
        }
        foreach (string name in new[] { "first", "other", "first", "other" })
        {
            WithLibrary(name, work => Burn.Repeat(name == "first" ? Each : Each / 2, () => work(200_000)));
        }
    }

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    // The method counts its argument down to zero.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WithDynamicMethod(string name, Action<Func<long, long>> use)
    {
        var method = new DynamicMethod(name, typeof(long), [typeof(long)]);
        ILGenerator il = method.GetILGenerator();
        Label again = il.DefineLabel();
        il.MarkLabel(again);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I8, 1L);
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Starg_S, (byte)0);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Brtrue_S, again);
        il.Emit(OpCodes.Ldc_I8, 7L);
        il.Emit(OpCodes.Ret);
        use(method.CreateDelegate<Func<long, long>>());
    }

    public static void DynamicMethodsForever()
    {
        while (true)
        {
            WithDynamicMethod("Brief", method => method(1));
            GC.Collect();
            Thread.Sleep(1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static WeakReference WithPlugin(bool fromMemory, Action<Func<long, long>> use)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        string path = Path.Combine(AppContext.BaseDirectory, "Plugin.dll");
        Assembly plugin = fromMemory
            ? context.LoadFromStream(new MemoryStream(File.ReadAllBytes(path)))
            : context.LoadFromAssemblyPath(path);
        use(plugin.GetType("Plugin.Work")!.GetMethod("Run")!.CreateDelegate<Func<long, long>>());
        context.Unload();
        return new WeakReference(context);
    }

    public static void WithLibrary(string name, Action<Func<long, long>> use)
    {
        nint library = NativeLibrary.Load(Path.Combine(AppContext.BaseDirectory, $"libprobe_{name}.so"));
        nint spin = NativeLibrary.GetExport(library, "native_spin");
        use(rounds => ((delegate* unmanaged<long, long>)spin)(rounds));
        NativeLibrary.Free(library);
    }
}
