using System.Reflection;
using System.Reflection.Emit;

namespace Shop;

internal static class Compiler
{
    // Each method takes the JIT some hundred milliseconds.
    public static void Run()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Slow"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Slow");
        for (int round = 0; ; round++)
        {
            TypeBuilder type = module.DefineType($"Slow{round}", TypeAttributes.Public);
            ILGenerator il = type.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
            for (int call = 0; call < 50_000; call++)
            {
                il.Emit(OpCodes.Call, typeof(Environment).GetProperty(nameof(Environment.TickCount))!.GetMethod!);
                il.Emit(OpCodes.Pop);
            }
            il.Emit(OpCodes.Ret);
            type.CreateType().GetMethod("Run")!.Invoke(null, null);
        }
    }
}
