using System.Runtime.CompilerServices;

namespace Shop;

public sealed class Victim
{
    public object? Target;
}

public sealed class Bystander;

// Damage as unsafe code does it. No collection may run afterwards.
public static unsafe class Corruption
{
    private static object[] row = [];

    // Returns the address of the damaged object.
    public static string Plant(string kind)
    {
        GC.TryStartNoGCRegion(10_000_000);
        row = [new short[4], kind == "size" ? new int[2] : new Victim { Target = "" }, new Bystander(), new Bystander(), new Bystander()];
        nint* victim = (nint*)Unsafe.As<object, nint>(ref row[1]);
        victim[kind == "method-table" ? 0 : 1] = kind == "size" ? int.MaxValue : 0x41414140;
        return $"0x{(nint)victim:x}";
    }
}
