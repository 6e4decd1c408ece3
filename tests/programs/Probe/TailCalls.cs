using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

namespace Probe;

// C# has no way to ask for a tail call, so this writes an assembly that has one:
// static long Tail.Down(long n) => n == 0 ? 7 : tail. Down(n - 1);
public static class TailCalls
{
    public static Func<long, long> Load()
    {
        var metadata = new MetadataBuilder();
        StringHandle Text(string text) => metadata.GetOrAddString(text);
        metadata.AddModule(0, Text("Tail.dll"), metadata.GetOrAddGuid(Guid.NewGuid()), default, default);
        metadata.AddAssembly(Text("Tail"), new Version(1, 0), default, default, 0, AssemblyHashAlgorithm.None);
        AssemblyReferenceHandle runtime = metadata.AddAssemblyReference(Text("System.Runtime"), new Version(8, 0), default, default, 0, default);

        var signature = new BlobBuilder();
        new BlobEncoder(signature).MethodSignature().Parameters(1, result => result.Type().Int64(), all => all.AddParameter().Type().Int64());
        var bodies = new BlobBuilder();
        MethodDefinitionHandle down = metadata.AddMethodDefinition(MethodAttributes.Public | MethodAttributes.Static, 0, Text("Down"),
            metadata.GetOrAddBlob(signature), new MethodBodyStreamEncoder(bodies).AddMethodBody(Body()), default);
        FieldDefinitionHandle noFields = MetadataTokens.FieldDefinitionHandle(1);
        metadata.AddTypeDefinition(0, default, Text("<Module>"), default, noFields, down);
        metadata.AddTypeDefinition(TypeAttributes.Public, default, Text("Tail"), metadata.AddTypeReference(runtime, Text("System"), Text("Object")), noFields, down);

        var image = new BlobBuilder();
        new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new MetadataRootBuilder(metadata), bodies).Serialize(image);
        return Assembly.Load(image.ToArray()).GetType("Tail")!.GetMethod("Down")!.CreateDelegate<Func<long, long>>();
    }

    private static InstructionEncoder Body()
    {
        var il = new InstructionEncoder(new BlobBuilder(), new ControlFlowBuilder());
        LabelHandle again = il.DefineLabel();
        il.LoadArgument(0);
        il.Branch(ILOpCode.Brtrue_s, again);
        il.LoadConstantI8(7);
        il.OpCode(ILOpCode.Ret);
        il.MarkLabel(again);
        il.LoadArgument(0);
        il.LoadConstantI8(1);
        il.OpCode(ILOpCode.Sub);
        il.OpCode(ILOpCode.Tail);
        il.Call(MetadataTokens.MethodDefinitionHandle(1));
        il.OpCode(ILOpCode.Ret);
        return il;
    }
}
