using System.Reflection;
using System.Reflection.Emit;

namespace CallOracle;

public static class Calls
{
    private static readonly Dictionary<short, OpCode> Codes = typeof(OpCodes).GetFields()
        .Select(field => (OpCode)field.GetValue(null)!).ToDictionary(code => code.Value);

    // The JIT calls methods of these for casts, boxes, static fields, block copies and the like.
    private static readonly string[] Helpers = ["CastHelpers", "StaticsHelpers", "InitHelpers", "GenericsHelpers",
        "VirtualDispatchHelpers", "RuntimeHelpers", "ThrowHelpers", "StubHelpers", "EH", "Buffer", "SpanHelpers",
        "RuntimeTypeHandle", "RuntimeFieldInfoStub", "RuntimeMethodInfoStub"];

    public static string Judge(MethodBase caller, MethodBase callee)
    {
        if (caller.GetMethodBody() is not MethodBody body)
        {
            return "unchecked";
        }
        // A `finally` block is a frame of its own.
        if ((IsSame(caller, callee) && body.ExceptionHandlingClauses.Count != 0) ||
            Targets(caller, body.GetILAsByteArray()!).Any(call => call.Target is null || Reaches(call.Target, call.IsVirtual, callee)))
        {
            return "possible";
        }
        bool isHelper = callee.Module == typeof(object).Module &&
            (Helpers.Contains(callee.DeclaringType!.Name) ||
             callee.Name is "PollGC" or "PollGCWorker" or "CreateInstanceMDArray" or "Ctor" or "StrCns");
        return isHelper ? "helper" : "impossible";
    }

    // The target of a call through a pointer is null.
    private static IEnumerable<(MethodBase? Target, bool IsVirtual)> Targets(MethodBase method, byte[] il)
    {
        OpCode previous = OpCodes.Nop;
        for (int at = 0; at < il.Length;)
        {
            OpCode code = Codes[il[at] == 0xFE ? (short)(0xFE00 | il[at + 1]) : il[at]];
            at += code.Size;
            if (code == OpCodes.Calli)
            {
                yield return (null, false);
            }
            else if (code.FlowControl == FlowControl.Call)
            {
                yield return (method.Module.ResolveMethod(BitConverter.ToInt32(il, at), method.DeclaringType?.GetGenericArguments(),
                                                          method.IsGenericMethod ? method.GetGenericArguments() : null),
                              code == OpCodes.Callvirt || previous == OpCodes.Constrained);
            }
            at += code.OperandType switch
            {
                OperandType.InlineNone => 0,
                OperandType.ShortInlineBrTarget or OperandType.ShortInlineI or OperandType.ShortInlineVar => 1,
                OperandType.InlineVar => 2,
                OperandType.InlineI8 or OperandType.InlineR => 8,
                OperandType.InlineSwitch => 4 + (4 * BitConverter.ToInt32(il, at)),
                _ => 4,
            };
            previous = code;
        }
    }

    private static bool Reaches(MethodBase target, bool isVirtual, MethodBase callee)
    {
        if (IsSame(target, callee) || (target.IsConstructor && target.DeclaringType == typeof(string) && callee.Name == "Ctor"))
        {
            return true;
        }
        int extra = callee.GetParameters().Length - target.GetParameters().Length;
        if (target.Name == "Invoke" && target.DeclaringType!.IsSubclassOf(typeof(Delegate)))
        {
            return extra + (callee.IsStatic ? 0 : 1) is 0 or 1;
        }
        if (!isVirtual || !target.IsVirtual || extra != 0 || callee is not MethodInfo method)
        {
            return false;
        }
        // Any derived class can make an inherited method the implementation of an interface.
        return target.DeclaringType!.IsInterface
            ? callee.Name.Split('.', '-')[^1] == target.Name
            : IsSame(method.GetBaseDefinition(), ((MethodInfo)target).GetBaseDefinition());
    }

    private static bool IsSame(MethodBase one, MethodBase other) => one.HasSameMetadataDefinitionAs(other);
}
