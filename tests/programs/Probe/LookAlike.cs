using System.Runtime.InteropServices;

namespace Probe;

// Works with a word on its stack that leads to what looks like an object, of what looks like a class.
public static unsafe class LookAlike
{
    public static void Run()
    {
        const int IsGeneric = 0x10, SharedTable = 5;
        Thread.CurrentThread.Name = "known"; // the heap is found through an object of a thread
        var table = (nint*)NativeMemory.AllocZeroed(256);
        table[0] = IsGeneric;
        table[SharedTable] = typeof(object).TypeHandle.Value | 2;
        fixed (nint* item = new nint[] { (nint)table })
        {
            nint** word = stackalloc nint*[] { item };
            Burn.For(0.5);
            Burn.Sink += **word;
        }
    }
}
