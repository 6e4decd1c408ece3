using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Probe;

// Spends some time under every kind of method that C# has.
public static class Names
{
    public const string Hostile = "</script><img src=x onerror=document.title='run'>;\u001b[31m\nñ";
    private const double Each = 0.1;

    public static void Run()
    {
        var box = new Box<int>();
        Burn.Sink += box.Size + (box + box);
        Box<int>.Inner<double>.Method<long[]>();
        Box<string>.Inner<string>.Method<DateTime>();
        ((IDisposable)box).Dispose();
        Fetch().Wait();
        Burn.Sink += Items().Count();
        Call(() => { Burn.For(Each); Burn.Sink++; });
        Local();
        Calling(new DynamicMethod("Generated", null, null));
        Calling(new DynamicMethod(Hostile, null, null));
        Emitted();
        Burn.Start("a thread with a long name", () => Burn.For(Each)).Join();
        Burn.Start(Hostile, () => Burn.For(Each)).Join();
        Native.native_spin_on_own_thread(300_000_000);

        static void Local() => Burn.For(Each);
    }

    [MethodImpl(NoInlining)]
    private static void Call(Action action) => action();

    private static async Task Fetch()
    {
        await Task.Yield();
        Burn.For(Each);
    }

    private static IEnumerable<int> Items()
    {
        Burn.For(Each);
        yield return 1;
    }

    private static void Calling(DynamicMethod method)
    {
        EmitBody(method.GetILGenerator());
        method.CreateDelegate<Action>()();
    }

    private static void Emitted()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new("Emitted"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Emitted");
        TypeBuilder outer = module.DefineType("Proxies.Outer", TypeAttributes.Public);
        TypeBuilder inner = outer.DefineNestedType("Inner", TypeAttributes.NestedPublic);
        EmitBody(inner.DefineMethod("Invoke", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator());
        outer.CreateType();
        inner.CreateType().GetMethod("Invoke")!.CreateDelegate<Action>()();
    }

    // The second call keeps the first from being a tail call.
    private static void EmitBody(ILGenerator il)
    {
        foreach (double seconds in new[] { Each, 0 })
        {
            il.Emit(OpCodes.Ldc_R8, seconds);
            il.Emit(OpCodes.Call, typeof(Burn).GetMethod(nameof(Burn.For))!);
        }
        il.Emit(OpCodes.Ret);
    }

    private sealed class Box<T> : IDisposable
    {
        public Box() => Burn.For(Each);

        public int Size { get { Burn.For(Each); return GetHashCode(); } }

        public static int operator +(Box<T> one, Box<T> other) { Burn.For(Each); return one == other ? 1 : 0; }

        void IDisposable.Dispose() => Burn.For(Each);

        public static class Inner<TItem>
        {
            public static void Method<TArg>() => Burn.For(Each);
        }
    }
}
