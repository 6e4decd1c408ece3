using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Bank;

public static unsafe class Code
{
    private static readonly List<object> Kept = [];
    private static long total;

    // Gives the IL of Fee as reflection has it, and the address of some known bytes.
    public static string Plant()
    {
        Fee(3);
        var greet = new DynamicMethod("Greet", typeof(string), [typeof(string)]);
        ILGenerator il = greet.GetILGenerator();
        il.DeclareLocal(typeof(Account));
        il.Emit(OpCodes.Newobj, typeof(Account).GetConstructor([])!);
        il.Emit(OpCodes.Stloc_0);
        il.Emit(OpCodes.Ldsfld, typeof(string).GetField("Empty")!);
        il.Emit(OpCodes.Castclass, typeof(string));
        il.Emit(OpCodes.Ldstr, "Hello ");
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(string).GetMethod("Concat", [typeof(string), typeof(string), typeof(string)])!);
        il.Emit(OpCodes.Ret);
        var greeter = greet.CreateDelegate<Func<string, string>>();
        Kept.AddRange([greeter, greeter("you"), Broken(), Emitted()]);

        var bytes = (byte*)NativeMemory.AllocZeroed(32);
        "clrscope"u8.CopyTo(new Span<byte>(bytes, 8));
        byte[] pinned = GC.AllocateArray<byte>(5, pinned: true);
        Kept.Add(pinned);
        ((nint*)bytes)[1] = Unsafe.As<byte[], nint>(ref pinned);
        ((nint*)bytes)[2] = NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "getppid");
        MethodInfo fee = typeof(Code).GetMethod(nameof(Fee))!;
        return JsonSerializer.Serialize(new { size = fee.GetMethodBody()!.GetILAsByteArray()!.Length, bytes = $"0x{(nint)bytes:x}" });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Fee(int count)
    {
        try
        {
            total += new List<string> { "fee" }.Count * count;
        }
        finally
        {
            total += 1_234_567;
        }
        return total;
    }

    private static DynamicMethod Broken()
    {
        var broken = new DynamicMethod("Broken", typeof(int), []);
        ILGenerator il = broken.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        try
        {
            broken.CreateDelegate<Func<int>>()();
        }
        catch (InvalidProgramException)
        {
            return broken;
        }
        throw new InvalidOperationException("the runtime took it");
    }

    private static Type Emitted()
    {
        TypeBuilder type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Emitted").DefineType("Proxy", TypeAttributes.Public);
        ILGenerator il = type.DefineMethod("Pass", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
        il.Emit(OpCodes.Call, typeof(Threads).GetMethod(nameof(Threads.Rest))!);
        il.Emit(OpCodes.Ret);
        Type made = type.CreateType();
        Threads.Park("Proxy", made.GetMethod("Pass")!.CreateDelegate<ThreadStart>());
        return made;
    }
}
